package machine_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/examples/machine"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

var server = testenv.Shared{Options: harness.Install}

func TestMain(m *testing.M) { testenv.Main(m, &server) }

// world is one CloudMachine, with all that it needs.
type world struct {
	*testenv.Kube
	cloud   *memcloud.Cloud
	cluster *clusterv1.Cluster
	secret  *corev1.Secret
	owner   *clusterv1.Machine
	m       *infrav1.CloudMachine
	// window is too short to matter, unless a test is about it.
	window time.Duration
}

func newWorld(t *testing.T) *world {
	k := server.Get(t).Kube(t, harness.Scheme())
	w := &world{Kube: k, window: time.Millisecond, cloud: &memcloud.Cloud{}, cluster: harness.Cluster(k.Namespace), secret: harness.Credentials(k.Namespace)}
	k.Add(w.cluster, w.secret)
	w.owner, w.m = w.addMachine("web")
	return w
}

func (w *world) addMachine(name string) (*clusterv1.Machine, *infrav1.CloudMachine) {
	owner, m := harness.Machines(w.Namespace, name)
	w.Add(owner)
	m.OwnerReferences[0].UID = owner.UID
	w.Add(m)
	return owner, m
}

func (w *world) reconciler() *machine.Reconciler {
	return &machine.Reconciler{Cloud: w.cloud, Poll: 50 * time.Millisecond, Recheck: 200 * time.Millisecond, CreateWindow: w.window}
}

// start runs the controller in a manager, and waits for the machine.
func (w *world) start() (stop func()) {
	stop = w.Manage(w.reconciler().SetupWithManager)
	w.await("Ready", "True Ready")
	return stop
}

// direct returns a reconciler for the test to call. Its cache shows the given views.
func (w *world) direct(views ...client.Object) *machine.Reconciler {
	r := w.reconciler()
	r.Client, r.APIReader = harness.Stale{Client: w.Client, Views: views}, w.Client
	testenv.Must(w.T, r.Init())
	return r
}

func (w *world) live() *infrav1.CloudMachine { return testenv.Live(w.Kube, w.m) }

func (w *world) condition(conditionType string) string {
	return harness.Condition(w.live().Status.Conditions, conditionType)
}

func (w *world) await(conditionType, want string) {
	w.T.Helper()
	testenv.Eventually(w.T, conditionType, want, func() string { return w.condition(conditionType) })
}

// awaitPasses waits until the controller has called the cloud a few more times.
func (w *world) awaitPasses() {
	w.T.Helper()
	target := len(w.cloud.Calls()) + 5
	testenv.Eventually(w.T, "more cloud calls", true, func() bool { return len(w.cloud.Calls()) >= target })
}

func (w *world) has(kinds ...string) {
	w.T.Helper()
	var want []string
	for _, kind := range kinds {
		want = append(want, kind+" "+w.Namespace+"/web")
	}
	testenv.Equal(w.T, "the cloud", want, w.cloud.Inventory())
}

// finishes waits for the machine to go, and checks that nothing is left.
func (w *world) finishes() {
	w.T.Helper()
	w.AwaitGone(w.m)
	w.has()
}

// events lists those with a reason. A repeat is marked.
func (w *world) events(reason string) (found []string) {
	list := &eventsv1.EventList{}
	testenv.Must(w.T, w.List(w.T.Context(), list, client.InNamespace(w.Namespace)))
	for _, e := range list.Items {
		if e.Reason == reason {
			found = append(found, e.Type+" "+e.Note)
			if e.Series != nil {
				found = append(found, "(repeated)")
			}
		}
	}
	return found
}
