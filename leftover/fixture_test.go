package leftover_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
	"github.com/safedelete/safedelete/leftover"
)

type (
	widget  = testkind.Widget
	parent  = testkind.Parent
	widgets = testkind.List[widget]
)

var (
	server    = testenv.Shared{Options: testkind.Install}
	scheme    = testkind.Scheme("v1beta2")
	errOutage = errors.New("503")
)

func TestMain(m *testing.M) { testenv.Main(m, &server) }

// cloud has resources by the tag of their scope.
type cloud struct {
	mu      sync.Mutex
	byScope map[string][]leftover.Resource
	failure error
}

func (c *cloud) add(scope string, resources ...leftover.Resource) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byScope[scope] = append(c.byScope[scope], resources...)
}

func (c *cloud) remove(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for scope, resources := range c.byScope {
		c.byScope[scope] = slices.DeleteFunc(resources, func(r leftover.Resource) bool { return r.ID == id })
	}
}

func (c *cloud) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failure = err
}

// list returns a failure beside the resources, as a list whose last page has failed may.
func (c *cloud) list(scope string) ([]leftover.Resource, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.byScope[scope]), c.failure
}

// world is a namespace with a Cluster and a parent, whose widgets have a server each.
type world struct {
	*testenv.Kube
	cloud   *cloud
	cluster *testkind.Cluster
	parent  *parent
	// config takes effect at the next scan.
	config leftover.Config

	guard   *finalize.Finalizer[*widget]
	servers *finalize.Declared[*widget, leftover.Resource]
}

func newWorld(t *testing.T) *world {
	w := &world{Kube: server.Get(t).Kube(t, scheme), cloud: &cloud{byScope: map[string][]leftover.Resource{}}}
	w.cluster = &testkind.Cluster{ObjectMeta: w.Meta("cluster")}
	w.parent = &parent{ObjectMeta: w.Meta("network"), Spec: testkind.Spec{ClusterName: "cluster"}}
	w.Add(w.cluster, w.parent)
	w.guardParent(nil)
	w.config = leftover.Config{
		Name: w.Namespace, Client: w.Client, Namespace: w.Namespace,
		Owners: []leftover.Owner{leftover.Kind(&widget{}, func(obj *widget) []string { return []string{obj.Status.ID} })},
		Scope: leftover.InParent(&parent{}, func(_ context.Context, p *parent) ([]leftover.Resource, error) {
			intent, err := finalize.IntentOf(p)
			if err != nil {
				return nil, err
			}
			return w.cloud.list(intent.Token)
		}),
	}
	w.declareServers()
	return w
}

// guardParent gives the parent a finalizer and a record, and returns the Finalizer.
func (w *world) guardParent(plan func(*parent) []finalize.Step) *finalize.Finalizer[*parent] {
	parents, err := finalize.New(finalize.Config[*parent]{
		Name: "example.com/network", Client: w.Client, APIReader: w.Client,
		Plan: func(_ context.Context, p *parent) ([]finalize.Step, error) { return plan(p), nil },
	})
	testenv.Must(w.T, err)
	parents.Guard(w.T.Context(), testenv.Live(w.Kube, w.parent))
	return parents
}

func (w *world) scope() string { return string(w.parent.UID) }

// asInstallation makes the scope one that has no parent.
func (w *world) asInstallation() {
	w.config.Scope = leftover.InInstallation(func(context.Context) ([]leftover.Resource, error) { return w.cloud.list(w.scope()) })
}

func (w *world) declareServers() {
	var err error
	w.guard, err = finalize.New(finalize.Config[*widget]{
		Name: "example.com/server", Client: w.Client, APIReader: w.Client,
		Conditions: func(obj *widget) *[]metav1.Condition { return &obj.Status.Conditions },
		Plan:       func(context.Context, *widget) ([]finalize.Step, error) { return []finalize.Step{w.servers.Step()}, nil },
	})
	testenv.Must(w.T, err)
	w.servers, err = finalize.Declare(w.guard, finalize.Resource[*widget, leftover.Resource]{
		Name:     "server",
		Describe: func(r leftover.Resource) finalize.Description { return finalize.Description{ID: r.ID, Token: r.Token} },
		Find: func(_ context.Context, _ *widget, entry finalize.Entry) ([]leftover.Resource, error) {
			all, err := w.cloud.list(w.scope())
			return slices.DeleteFunc(all, func(r leftover.Resource) bool { return r.Token != entry.Token }), err
		},
		Create: func(_ context.Context, obj *widget, entry finalize.Entry) (leftover.Resource, error) {
			made := leftover.Resource{ID: "i-" + obj.Name, Token: entry.Token}
			w.cloud.add(w.scope(), made)
			return made, nil
		},
		Delete: func(_ context.Context, _ *widget, r leftover.Resource) error {
			w.cloud.remove(r.ID)
			return nil
		},
	})
	testenv.Must(w.T, err)
}

// reconcile runs enough passes for a widget to get its server and its backup, or to go.
func (w *world) reconcile(obj *widget) {
	w.T.Helper()
	for i := 0; i < 3 && w.Exists(obj); i++ {
		live := testenv.Live(w.Kube, obj)
		if w.guard.Guard(w.T.Context(), live).Proceed() {
			_, err := w.servers.Ensure(w.T.Context(), live)
			testenv.Must(w.T, err)
		}
	}
}

func (w *world) provisioned(name string) *widget {
	w.T.Helper()
	obj := &widget{ObjectMeta: w.Meta(name)}
	w.Add(obj)
	w.reconcile(obj)
	return testenv.Live(w.Kube, obj)
}

// strip removes an object with no cleanup.
func (w *world) strip(obj client.Object) {
	w.T.Helper()
	w.Merge(obj, `{"metadata":{"finalizers":null}}`)
	w.Remove(obj)
}

// restore creates what a backup of obj holds, under the given name.
func (w *world) restore(backup *widget, name string) *widget {
	restored := &widget{ObjectMeta: w.Meta(name)}
	restored.Annotations = backup.Annotations
	w.Add(restored)
	return restored
}

// waiter is a clock that runs a function in place of each wait.
type waiter func(time.Duration)

func (waiter) Now() time.Time          { return time.Now() }
func (w waiter) Sleep(d time.Duration) { w(d) }

// scan returns the IDs of the findings. The function runs between the two looks.
func (w *world) scan(between func()) (ids []string, _ error) {
	w.T.Helper()
	scanner, err := leftover.New(w.config)
	testenv.Must(w.T, err)
	findings, err := scanner.Scan(clock.With(w.T.Context(), waiter(func(d time.Duration) {
		testenv.Equal(w.T, "the wait between two looks", time.Minute, d)
		if between != nil {
			between()
		}
	})))
	for _, finding := range findings {
		ids = append(ids, finding.ID)
	}
	return ids, err
}

func (w *world) finds(ids ...string) {
	w.T.Helper()
	found, err := w.scan(nil)
	testenv.Must(w.T, err)
	testenv.Equal(w.T, "the findings", ids, found)
}

func (w *world) awaitMetric(state string, want float64) {
	w.T.Helper()
	testenv.Eventually(w.T, "the "+state+" resources", []float64{want}, func() []float64 {
		return testenv.Series(w.T, "safedelete_leftover_resources", map[string]string{"scanner": w.config.Name, "state": state})
	})
}

// awaitScans waits until a whole scan has had that result.
func (w *world) awaitScans(result string) {
	w.T.Helper()
	count := func() float64 {
		return testenv.Metric(w.T, "safedelete_leftover_scans_total", map[string]string{"scanner": w.config.Name, "result": result})
	}
	target := count() + 2
	testenv.Eventually(w.T, "scans that are "+result, true, func() bool { return count() >= target })
}

// events has each as often as it was sent.
func (w *world) events() (lines []string) {
	list := &corev1.EventList{}
	testenv.Must(w.T, w.List(w.T.Context(), list, client.InNamespace(w.Namespace)))
	for _, e := range list.Items {
		lines = append(lines, slices.Repeat([]string{e.InvolvedObject.Name + ": " + e.Reason + ": " + e.Message}, int(e.Count))...)
	}
	return lines
}
