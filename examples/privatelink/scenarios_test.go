package privatelink_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/examples/privatelink"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
)

var (
	// Without a garbage collector, members outlive their parent and show what was done to them.
	server = testenv.Shared{Options: func() (testenv.Options, error) {
		opts, err := harness.Install()
		opts.Controllers = false
		return opts, err
	}}
	fullServer = testenv.Shared{Options: harness.Install}
)

func TestMain(m *testing.M) { testenv.Main(m, &server, &fullServer) }

type world struct {
	*testenv.Kube
	cloud  *memcloud.Cloud
	parent *infrav1.HostedControlPlane
}

func on(s *testenv.Server) func(*testing.T) *world {
	return func(t *testing.T) *world { return newWorld(t, s) }
}

func newWorld(t *testing.T, s *testenv.Server) *world {
	w := &world{Kube: s.Kube(t, harness.Scheme()), cloud: &memcloud.Cloud{}}
	w.parent = &infrav1.HostedControlPlane{ObjectMeta: w.Meta("hcp")}
	w.Add(w.parent)
	w.cloud.Linger("endpoint", 1)
	return w
}

func (w *world) reconciler() *privatelink.Reconciler {
	return &privatelink.Reconciler{API: w.cloud.Project("p"), Poll: 50 * time.Millisecond}
}

func (w *world) start() (stop func()) { return w.Manage(w.reconciler().SetupWithManager) }

func (w *world) direct(views ...client.Object) *privatelink.Reconciler {
	r := w.reconciler()
	r.Client, r.APIReader = harness.Stale{Client: w.Client, Views: views}, w.Client
	testenv.Must(w.T, r.Init())
	return r
}

func (w *world) member(name string) *infrav1.PrivateEndpoint {
	e := &infrav1.PrivateEndpoint{ObjectMeta: w.Meta(name)}
	e.OwnerReferences = w.OwnerRef(w.parent)
	w.Add(e)
	return e
}

// provisioned adds members and provisions them, without a manager.
func (w *world) provisioned(names ...string) (members []client.Object) {
	for _, name := range names {
		members = append(members, w.member(name))
	}
	harness.Settle(w.T, w.direct(), members...)
	return members
}

func (w *world) inventory() (short []string) {
	for _, item := range w.cloud.Inventory() {
		short = append(short, strings.Replace(item, w.Namespace+"/", "", 1))
	}
	return short
}

func (w *world) held(want bool, objects ...client.Object) {
	w.T.Helper()
	for _, obj := range objects {
		testenv.Equal(w.T, obj.GetName()+" has the finalizer", want, slices.Contains(testenv.Live(w.Kube, obj).GetFinalizers(), privatelink.Finalizer))
	}
}

func (w *world) awaitDeleting(want string) {
	w.T.Helper()
	testenv.Eventually(w.T, "the parent's condition", want, func() string {
		return harness.Condition(testenv.Live(w.Kube, w.parent).Status.Conditions, "Deleting")
	})
}

// finishes waits for the parent to go. From then on, the cloud must be empty.
func (w *world) finishes() {
	w.T.Helper()
	w.AwaitGone(w.parent)
	testenv.Equal(w.T, "the cloud", nil, w.inventory())
}

func TestTeardown(t *testing.T) {
	harness.Run(t, on(server.Get(t)), map[string]func(*testing.T, *world){
		"all-siblings-cleaned": func(t *testing.T, w *world) {
			members := w.provisioned("a", "b")
			testenv.Equal(t, "the cloud", []string{"endpoint a", "endpoint b", "record a", "record b", "zone hcp"}, w.inventory())
			w.start()
			w.Remove(w.parent)
			w.finishes()
			w.held(false, members...)
		},
		"shared-zone-deleted": func(t *testing.T, _ *world) {
			for _, names := range [][]string{{"a"}, {"a", "b"}} {
				w := newWorld(t, server.Get(t))
				w.provisioned(names...)
				w.Remove(w.parent)
				w.start()
				w.finishes()
				deletes := slices.DeleteFunc(w.cloud.Calls(), func(c memcloud.Call) bool { return c.Op != memcloud.Delete })
				testenv.Equal(t, "place of the zone among the deletes", 2*len(names),
					slices.IndexFunc(deletes, func(c memcloud.Call) bool { return c.Kind == "zone" }))
			}
		},
		"one-sibling-fails": func(t *testing.T, w *world) {
			members := w.provisioned("a", "b")
			w.cloud.Linger("endpoint", 0)
			w.cloud.Fail(memcloud.Call{Op: memcloud.Delete, Name: w.Namespace + "/a"}, http.StatusServiceUnavailable)
			w.Remove(w.parent)
			_, err := harness.Pass(t, w.direct().Siblings, w.parent)
			testenv.ErrorContains(t, err, `a: step "DNS record"`, "503")
			testenv.Equal(t, "the cloud", []string{"endpoint a", "record a", "zone hcp"}, w.inventory())
			w.held(true, append(members, w.parent)...)
		},
		"zone-failure-holds-parent": func(_ *testing.T, w *world) {
			members := w.provisioned("a", "b")
			w.cloud.Fail(memcloud.Call{Op: memcloud.Delete, Kind: "zone"}, http.StatusForbidden)
			w.Remove(w.parent)
			w.start()
			w.awaitDeleting(`True StepFailed: step "DNS zone": Denied (Forbidden)`)
			w.held(true, append(members, w.parent)...)
			w.cloud.Intercept(nil)
			w.finishes()
		},
		"no-readd-during-teardown": func(t *testing.T, w *world) {
			a := w.provisioned("a")[0]
			w.Merge(w.parent, `{"metadata":{"finalizers":["example.com/other","`+privatelink.Finalizer+`"]}}`)
			before := []client.Object{testenv.Live(w.Kube, w.parent), testenv.Live(w.Kube, a)}
			w.Remove(w.parent)
			harness.Settle(t, w.direct().Siblings, w.parent)
			for _, views := range [][]client.Object{nil, before[:1], before} {
				_, err := harness.Pass(t, w.direct(views...), a)
				testenv.Must(t, err)
			}
			w.held(false, a, w.parent)
			testenv.Equal(t, "the cloud", nil, w.inventory())
		},
		"late-sibling": func(t *testing.T, w *world) {
			unseen := w.provisioned("unseen")[0]
			r := w.direct(testenv.Live(w.Kube, w.parent)) // The members' cache never sees the deletion.
			w.Remove(w.parent)
			late := w.member("late")
			_, err := harness.Pass(t, r, late)
			testenv.Must(t, err)

			blind := w.reconciler() // The parents' cache sees no member.
			blind.APIReader, blind.Client = w.Client, harness.Stale{Client: w.Client, Lists: fake.NewClientBuilder().WithScheme(w.Scheme()).Build()}
			testenv.Must(t, blind.Init())
			harness.Settle(t, blind.Siblings, w.parent)
			w.finishes()
			w.held(false, unseen, late)
		},
		"create-in-flight": func(_ *testing.T, w *world) {
			entered, resume := make(chan struct{}), make(chan struct{})
			enter := sync.OnceFunc(func() { close(entered) })
			w.cloud.Intercept(func(call memcloud.Call, do func() error) error {
				if call.Op == memcloud.Create && call.Kind == "endpoint" {
					enter()
					select {
					case <-resume:
					case <-w.T.Context().Done():
					}
				}
				return do()
			})
			w.start()
			w.member("a")
			<-entered
			w.Remove(w.parent)
			w.awaitDeleting("True Waiting: waiting for the pass of a member to end")
			close(resume)
			w.finishes()
		},
		"last-member-cleans-shared": func(t *testing.T, w *world) {
			members := w.provisioned("a", "b", "c")
			w.start()
			w.Remove(members[0])
			w.AwaitGone(members[0])
			testenv.Equal(t, "the cloud", []string{"endpoint b", "endpoint c", "record b", "record c", "zone hcp"}, w.inventory())
			w.Remove(members[1:]...)
			w.AwaitGone(members[1:]...)
			testenv.Equal(t, "the cloud", nil, w.inventory())
			testenv.Eventually(t, "the parent's finalizers", nil, func() []string { return testenv.Live(w.Kube, w.parent).Finalizers })

			leaversMeet(t, newWorld(t, server.Get(t)))
		},
		"parent-without-members": func(_ *testing.T, w *world) {
			a := w.provisioned("a")[0]
			w.Remove(a)
			harness.Settle(w.T, w.direct(), a)
			// As after a crash between the last member's release and the parent's.
			w.Merge(w.parent, `{"metadata":{"finalizers":["`+privatelink.Finalizer+`"]}}`)
			w.Remove(w.parent)
			w.start()
			w.finishes()
		},
		"orphaned-member": func(t *testing.T, w *world) {
			members := w.provisioned("a", "b")
			w.Merge(w.parent, `{"metadata":{"finalizers":null}}`)
			w.Remove(w.parent)
			w.start()
			for _, e := range members {
				testenv.Eventually(t, "it says so", true, func() bool {
					return meta.IsStatusConditionTrue(testenv.Live(w.Kube, e).(*infrav1.PrivateEndpoint).Status.Conditions, finalize.ConditionOrphaned)
				})
			}
			testenv.Equal(t, "the cloud", []string{"endpoint a", "endpoint b", "record a", "record b", "zone hcp"}, w.inventory())
			w.Remove(members...)
			w.AwaitGone(members...)
			w.finishes()
		},
		"paused-sibling-holds-parent": func(t *testing.T, w *world) {
			a := w.provisioned("a", "b")[0]
			w.Annotate(a, clusterv1.PausedAnnotation, "")
			w.Remove(w.parent)
			w.start()
			w.awaitDeleting("True Paused: held by 1 of 2 members: a: the cluster.x-k8s.io/paused annotation is set")
			testenv.Equal(t, "the cloud", []string{"endpoint a", "record a", "zone hcp"}, w.inventory())
			w.Unannotate(a, clusterv1.PausedAnnotation)
			w.finishes()
		},
	})
}

func TestWithKubernetesControllers(t *testing.T) {
	s := fullServer.Get(t)
	s.NeedControllers(t)
	harness.Run(t, on(s), map[string]func(*testing.T, *world){
		"foreground-cascade": func(t *testing.T, w *world) {
			members := w.provisioned("a", "b")
			testenv.Must(t, w.Delete(t.Context(), w.parent, client.PropagationPolicy(metav1.DeletePropagationForeground)))
			testenv.Eventually(t, "the collector to reach a member", true, func() bool {
				return testenv.Live(w.Kube, members[0]).GetDeletionTimestamp() != nil
			})
			w.start()
			w.finishes()
			w.AwaitGone(members...)
		},
		"namespace-deletion": func(_ *testing.T, w *world) {
			w.provisioned("a", "b")
			w.start()
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.Namespace}}
			w.Remove(namespace)
			w.finishes()
			w.AwaitGone(namespace)
		},
	})
}
