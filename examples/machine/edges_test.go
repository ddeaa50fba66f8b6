package machine_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/examples/machine"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/testenv"
)

// ahead is a clock that is fast.
type ahead time.Duration

func (a ahead) Now() time.Time    { return time.Now().Add(time.Duration(a)) }
func (ahead) Sleep(time.Duration) {}

// passes runs a few passes at a time from now, whatever they return.
func (w *world) passes(fromNow time.Duration) { w.passesOf(w.direct(), fromNow) }

func (w *world) passesOf(r reconcile.Reconciler, fromNow time.Duration) {
	for range 3 {
		_, _ = r.Reconcile(clock.With(w.T.Context(), ahead(fromNow)), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(w.m)})
	}
}

// loseCreateReply also hides the server from reads, until the returned flag is cleared.
func (w *world) loseCreateReply() *atomic.Bool {
	w.window = time.Minute
	lagging := &atomic.Bool{}
	lagging.Store(true)
	w.cloud.Intercept(func(call memcloud.Call, do func() error) error {
		switch {
		case call.Kind == "server" && call.Op == memcloud.Read && lagging.Load():
			return memcloud.NewError(http.StatusNotFound)
		case call.Kind == "server" && call.Op == memcloud.Create:
			return errors.Join(do(), memcloud.NewError(http.StatusServiceUnavailable))
		}
		return do()
	})
	w.passes(0)
	w.has("server")
	return lagging
}

func (w *world) awaitPart(conditionType, part string) {
	w.T.Helper()
	testenv.Eventually(w.T, conditionType, part, func() string {
		if got := w.condition(conditionType); !strings.Contains(got, part) {
			return got
		}
		return part
	})
}

func (w *world) awaitAbandoned(left string) {
	w.T.Helper()
	intent, err := finalize.IntentOf(w.m)
	testenv.Must(w.T, err)
	w.AwaitGone(w.m)
	testenv.Eventually(w.T, "the event", []string{"Warning left behind: " + left + "; ownership token " + intent.Token +
		", with which a new object takes them back, as its annotation safedelete/token"},
		func() []string { return w.events("ResourcesAbandoned") })
}

func TestCreateWindow(t *testing.T) {
	harness.Run(t, newWorld, map[string]func(*testing.T, *world){
		"lost-create-reply": func(t *testing.T, w *world) {
			w.loseCreateReply().Store(false)
			w.passes(0)
			testenv.Equal(t, "adopted", "memcloud://server-1", w.live().Spec.ProviderID)

			// Now the ID is lost as well, as if its write had failed.
			w.Merge(w.m, `{"spec":{"providerID":null}}`)
			w.MergeStatus(w.m, `{"serverID":null}`)
			w.Remove(w.m)
			w.passes(time.Minute)
			w.finishes()
			testenv.Equal(t, "creates", 1, w.cloud.Count(memcloud.Create, "server"))
		},
		"never-created-deletes": func(t *testing.T, w *world) {
			w.window = time.Hour
			w.cloud.Fail(memcloud.Call{Op: memcloud.Create}, http.StatusForbidden)
			r := w.direct()
			w.passesOf(r, 0)
			w.awaitPart("Synced", "Denied")
			w.passesOf(r, time.Minute)
			testenv.Equal(t, "creates", 1, w.cloud.Count(memcloud.Create, "server"))
			w.cloud.Fail(memcloud.Call{}, http.StatusForbidden)
			w.Remove(w.m)
			w.passesOf(r, time.Minute)
			w.finishes()
		},
		"not-found-just-after-create": func(_ *testing.T, w *world) {
			lagging := w.loseCreateReply()
			w.Remove(w.m)
			w.passes(30 * time.Second)
			w.awaitPart("Deleting", `True CreateWindow: step "server": a resource was created, or may have been`)
			w.has("server")
			lagging.Store(false)
			w.passes(time.Minute)
			w.finishes()
		},
		"in the example/operation-is-awaited": func(t *testing.T, w *world) {
			w.cloud.CreateSlowly("server", 1<<30)
			w.passes(0)
			w.awaitPart("Synced", "being created")
			w.Remove(w.m)
			w.passes(20 * time.Minute)
			w.awaitPart("Deleting", `step "server": the resource is being created`)
			w.has("server")
			w.cloud.CreateSlowly("server", 0)
			w.passes(21 * time.Minute)
			w.finishes()
			testenv.Equal(t, "creates", 1, w.cloud.Count(memcloud.Create, "server"))
		},
		"in the example/found-is-not-owned": func(t *testing.T, w *world) {
			strangers, err := w.cloud.Project("blue").Create(t.Context(), memcloud.Resource{Kind: "server", Name: w.Namespace + "/web"})
			testenv.Must(t, err)
			w.Merge(w.m, `{"spec":{"providerID":"memcloud://`+strangers.ID+`"}}`)
			w.passes(0)
			w.awaitPart("Synced", "is not this object's")
			w.Remove(w.m)
			w.passes(0)
			w.AwaitGone(w.m)
			w.has("server")
		},
		"an existing fleet has no annotations": func(t *testing.T, w *world) {
			_, err := w.cloud.Project("blue").Create(t.Context(), memcloud.Resource{Kind: "server", Name: w.Namespace + "/web", Creator: machine.Creator})
			testenv.Must(t, err)
			w.Merge(w.m, `{"metadata":{"finalizers":["`+machine.Finalizer+`"]}}`)
			w.start()
			testenv.Equal(t, "the ID", "memcloud://server-1", w.live().Spec.ProviderID)
			w.has("server", "target")
			w.Remove(w.m)
			w.finishes()
		},
	})
}

func TestCredentials(t *testing.T) {
	server.Get(t).NeedControllers(t)
	harness.Run(t, newWorld, map[string]func(*testing.T, *world){
		"wrong-account-is-not-gone": func(t *testing.T, w *world) {
			w.passes(0)
			w.Merge(w.secret, `{"stringData":{"project":"red"}}`)
			w.passes(0)
			w.awaitPart("Synced", "another account")
			testenv.Equal(t, "Ready, Terminal", []string{"True Ready", ""}, []string{w.condition("Ready"), w.condition("Terminal")})
			w.Remove(w.m)
			w.passes(0)
			w.awaitPart("Deleting", "True WrongAccount: the credentials are for another account")
			w.has("server", "target")
			w.Merge(w.secret, `{"stringData":{"project":"blue","key":"rotated"}}`)
			w.passes(0)
			w.finishes()
		},
		"credentials-outlive-users": func(t *testing.T, w *world) {
			_, second := w.addMachine("second")
			w.cloud.Linger("server", 1<<30)
			w.start()
			testenv.Eventually(t, "both servers", 4, func() int { return len(w.cloud.Inventory()) })
			w.Remove(w.secret, w.m, second)
			w.awaitPart("Deleting", "waiting for the resource to go")
			testenv.Eventually(t, "the Secret to say why", true, func() bool {
				return slices.Contains(w.events("Waiting"), "Normal in use by CloudMachine second, web")
			})
			testenv.Equal(t, "the Secret's finalizers", 1, len(testenv.Live(w.Kube, w.secret).Finalizers))
			w.cloud.Linger("server", 0)
			w.AwaitGone(w.secret)
			testenv.Equal(t, "machines after the Secret", []bool{false, false}, []bool{w.Exists(w.m), w.Exists(second)})
			w.has()
		},
		"the namespace is deleted": func(_ *testing.T, w *world) {
			w.cloud.Linger("server", 20)
			w.start()
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.Namespace}}
			w.Remove(namespace)
			w.AwaitGone(namespace)
			w.has()
		},
	})
}

func TestGivingUp(t *testing.T) {
	harness.Run(t, newWorld, map[string]func(*testing.T, *world){
		"retain-policy": func(t *testing.T, w *world) {
			w.start()
			w.m = w.live()
			w.Annotate(w.m, "safedelete/deletion-policy", "retian")
			w.Remove(w.m)
			w.await("Deleting", `True InvalidValue: the annotation safedelete/deletion-policy is "retian": want "retain", "delete" or "destroy"`)
			calls := len(w.cloud.Calls())
			w.Annotate(w.m, "safedelete/deletion-policy", " Retain ")
			w.awaitAbandoned("load balancer target (retain), server (retain)")
			w.has("server", "target")
			testenv.Equal(t, "cloud calls", calls, len(w.cloud.Calls()))
		},
		"abandon-names-leftovers": func(_ *testing.T, w *world) {
			w.start()
			w.m = w.live()
			w.cloud.Fail(memcloud.Call{Op: memcloud.Delete, Kind: "target"}, http.StatusForbidden)
			w.Remove(w.m)
			w.awaitPart("Deleting", "Denied")
			w.Annotate(w.m, "safedelete/abandon", "Load Balancer Target")
			w.awaitAbandoned("load balancer target (abandon)")
			w.has("target")
		},
	})
}

// It runs alone, since the registry is the whole process's.
func TestMetrics(t *testing.T) {
	t.Run("stuck-deletion-is-visible", func(t *testing.T) {
		labels := map[string]string{"kind": "CloudMachine", "step": "server", "reason": "StepFailed"}
		metric := func(name string) float64 { return testenv.Metric(t, "safedelete_"+name, labels) }
		before := metric("deletions_in_progress") // Other tests leave held machines behind.
		for _, end := range []func(*world){
			func(w *world) { w.cloud.Intercept(nil) },
			func(w *world) { w.Merge(w.m, `{"metadata":{"finalizers":null}}`) },
		} {
			w := newWorld(t)
			w.start()
			w.cloud.Fail(memcloud.Call{Op: memcloud.Delete, Kind: "server"}, http.StatusServiceUnavailable)
			w.Remove(w.m)
			testenv.Eventually(t, "the count", before+1, func() float64 { return metric("deletions_in_progress") })
			age := metric("oldest_deletion_age_seconds")
			testenv.Eventually(t, "the age to grow", true, func() bool { return metric("oldest_deletion_age_seconds") > age+1 })
			end(w)
			testenv.Eventually(t, "the count", before, func() float64 { return metric("deletions_in_progress") })
		}
		seriesComeAndGo(t)
	})
}
