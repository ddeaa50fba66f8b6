package machine_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/cluster-api/util/patch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/examples/machine"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
)

const lost = "instance server-1 was provisioned and is gone: NotFound (NotFound)"

func TestTerminal(t *testing.T) {
	vanish := func(w *world) {
		w.start()
		w.cloud.Vanish("server-1")
		w.Annotate(w.m, "wake", "up")
		w.await("Ready", "False InstanceNotFound: "+lost)
	}
	harness.Run(t, newWorld, map[string]func(*testing.T, *world){
		"missing-server-is-terminal": func(t *testing.T, w *world) {
			vanish(w)
			w.awaitPasses()
			testenv.Eventually(t, "one event", []string{"Warning " + lost}, func() []string { return w.events("InstanceNotFound") })
			_, err := harness.Pass(t, w.direct(), w.m)
			testenv.Must(t, err)
			testenv.Equal(t, "providerID", "memcloud://server-1", w.live().Spec.ProviderID)
			w.has("target")
		},
		"false-terminal-heals": func(_ *testing.T, w *world) {
			w.start()
			w.cloud.Fail(memcloud.Call{Op: memcloud.Read, Kind: "server"}, http.StatusNotFound)
			w.Annotate(w.m, "wake", "up")
			w.await("Ready", "False InstanceNotFound: "+lost)
			w.awaitPasses() // By now only the recheck starts a pass.
			w.cloud.Intercept(nil)
			w.await("Terminal", "")
			w.await("Ready", "True Ready")
			w.has("server", "target")
		},
		"terminal-machine-deletes": func(_ *testing.T, w *world) {
			vanish(w)
			w.Remove(w.m)
			w.finishes()
		},
		"a move drops the status, and nothing is replaced": func(t *testing.T, w *world) {
			w.Merge(w.m, `{"spec":{"providerID":"memcloud://server-1"}}`)
			w.Manage(w.reconciler().SetupWithManager)
			w.await("Ready", "False InstanceNotFound: "+lost)
			testenv.Equal(t, "creates", 0, w.cloud.Count(memcloud.Create, "server"))
		},
	})
}

func TestDeletion(t *testing.T) {
	harness.Run(t, newWorld, map[string]func(*testing.T, *world){
		"delete-error-keeps-finalizer": func(t *testing.T, w *world) {
			r := w.direct()
			harness.Settle(t, r, w.m)
			w.cloud.Fail(memcloud.Call{Op: memcloud.Delete, Kind: "server"}, http.StatusServiceUnavailable)
			w.Remove(w.m)
			_, err := harness.Pass(t, r, w.m)
			var cause *memcloud.Error
			testenv.Equal(t, "returns the 503", true, errors.As(err, &cause) && cause.Status == http.StatusServiceUnavailable)
			testenv.Equal(t, "finalizers", []string{machine.Finalizer}, w.live().Finalizers)
			w.has("server")
			w.cloud.Intercept(nil)
			harness.Settle(t, r, w.m)
			w.finishes()
		},
		"accepted-delete-is-not-done": func(t *testing.T, w *world) {
			w.cloud.Linger("server", 1<<30)
			w.start()
			w.Remove(w.m)
			w.await("Deleting", `True Waiting: step "server": server-1: waiting for the resource to go`)
			w.awaitPasses()
			w.has("server")
			w.cloud.Linger("server", 1)
			w.finishes()
			testenv.Equal(t, "deletes", 1, w.cloud.Count(memcloud.Delete, "server"))
		},
		"missing-secret-is-not-gone": func(t *testing.T, w *world) {
			r := w.direct()
			harness.Settle(t, r, w.m)
			w.Merge(w.secret, `{"metadata":{"finalizers":null}}`)
			w.Remove(w.secret, w.m)
			w.Manage(w.reconciler().SetupWithManager)
			w.await("Deleting", `True PlanFailed: finding the account: NotFound (Secret "credentials")`)
			w.has("server", "target")
			w.Add(harness.Credentials(w.Namespace))
			w.finishes()
		},
		"paused-deletion-waits": func(t *testing.T, w *world) {
			w.start()
			w.Merge(w.cluster, `{"spec":{"paused":true}}`)
			w.await("Paused", "True Paused: the Cluster is paused")
			calls := len(w.cloud.Calls())
			w.Remove(w.m)
			w.await("Deleting", "True Paused: the Cluster is paused")
			w.await("Paused", "True Paused: deletion is held: the Cluster is paused")
			testenv.Equal(t, "cloud calls", calls, len(w.cloud.Calls()))
			w.Merge(w.cluster, `{"spec":{"paused":false}}`)
			w.finishes()
		},
		"deletes-without-owner": func(_ *testing.T, w *world) {
			w.start()()
			w.Remove(w.m, w.owner, w.cluster)
			w.AwaitGone(w.owner, w.cluster)
			w.Manage(w.reconciler().SetupWithManager)
			w.finishes()
		},
		"repeated-failure-is-quiet": func(t *testing.T, w *world) {
			w.start()()
			failures := &harness.Stopwatch{}
			w.cloud.Intercept(func(call memcloud.Call, do func() error) error {
				if call.Op != memcloud.Delete {
					return do()
				}
				failures.Mark()
				return memcloud.NewError(http.StatusServiceUnavailable)
			})
			w.Remove(w.m)
			requests := &testenv.Requests{}
			w.Config = requests.Wrap(w.Config)
			stop := w.Manage(w.reconciler().SetupWithManager)
			testenv.Eventually(t, "six failures", true, func() bool { return w.cloud.Count(memcloud.Delete, "target") >= 6 })
			awaitBackoff(t, failures)
			stop()
			testenv.Equal(t, "status writes", 1, count(requests.Take(), func(r testenv.Request) bool { return strings.HasSuffix(r.Path, "/status") }))
			testenv.Equal(t, "Deleting", `True StepFailed: step "load balancer target": target-2: Transient (ServiceUnavailable)`, w.condition("Deleting"))
		},
	})
}

func TestRaces(t *testing.T) {
	harness.Run(t, newWorld, map[string]func(*testing.T, *world){
		"finalizer-before-create": func(t *testing.T, w *world) {
			// Deleted between the read and the finalizer: nothing is created.
			owner, early := w.addMachine("early")
			w.Remove(early, owner)
			harness.Settle(t, w.direct(early, owner), early)
			testenv.Equal(t, "cloud calls", nil, w.cloud.Calls())

			// Deleted in the middle of the create: the finalizer is there already.
			w.cloud.Intercept(func(call memcloud.Call, do func() error) error {
				if call.Op == memcloud.Create && call.Kind == "server" {
					if err := w.Delete(t.Context(), w.m); err != nil {
						t.Error(err)
					}
				}
				return do()
			})
			w.Manage(w.reconciler().SetupWithManager)
			w.finishes()
			testenv.Equal(t, "creates", 1, w.cloud.Count(memcloud.Create, "server"))
		},
		"stale-status-does-not-leak": func(t *testing.T, w *world) {
			w.Merge(w.m, `{"metadata":{"finalizers":["`+machine.Finalizer+`"]}}`)
			w.Remove(w.m)
			stale := w.live()
			created, err := w.cloud.Project("blue").Create(t.Context(), memcloud.Resource{Kind: "server", Name: "only its ID finds it", Tag: string(w.m.UID)})
			testenv.Must(t, err)
			w.Merge(w.m, `{"spec":{"providerID":"memcloud://`+created.ID+`"}}`)
			harness.Settle(t, w.direct(stale), w.m)
			w.finishes()
		},
		"foreign-finalizer-survives": func(t *testing.T, w *world) {
			w.Merge(w.m, `{"metadata":{"finalizers":["example.com/other"]}}`)
			_, err := harness.Pass(t, w.direct(w.m), w.m)
			testenv.Must(t, err)
			testenv.Equal(t, "finalizers", []string{"example.com/other", machine.Finalizer}, w.live().Finalizers)
		},
		"same-name-new-uid": func(t *testing.T, w *world) {
			r := w.direct()
			harness.Settle(t, r, w.m)
			w.Remove(w.m)
			old := w.live()
			stop := w.Manage(w.reconciler().SetupWithManager)
			w.finishes()
			w.Remove(w.owner)
			w.owner, w.m = w.addMachine("web")
			w.await("Ready", "True Ready")
			stop()

			before := w.live()
			harness.Settle(t, w.direct(old), w.m)
			testenv.Equal(t, "the new object", before, w.live())
			w.has("server", "target")
		},
		"patch-helper-coexists": func(t *testing.T, w *world) {
			for _, before := range []bool{true, false} {
				for _, samePass := range []bool{true, false} {
					helperLifecycle(t, w, before, samePass)
					helperWithConditions(t, before, samePass)
				}
			}
		},
	})
}

// awaitBackoff fails the test unless one of the first ten retries is delayed by
// 1.5 seconds. The rate limiter gets there at the sixth. The rest is room for
// passes that watch events start, and a slow machine only lengthens the delays.
func awaitBackoff(t *testing.T, failures *harness.Stopwatch) {
	t.Helper()
	const retries, delay = 10, 1500 * time.Millisecond
	var gaps []time.Duration
	backedOff := func() bool {
		return slices.ContainsFunc(gaps, func(gap time.Duration) bool { return gap >= delay })
	}
	testenv.Eventually(t, "a long delay, or too many retries", true, func() bool {
		gaps = failures.Gaps()
		gaps = gaps[:min(len(gaps), retries)]
		return backedOff() || len(gaps) == retries
	})
	if !backedOff() {
		t.Errorf("retried after %v, want one of these delays to reach %v", gaps, delay)
	}
}

func helperLifecycle(t *testing.T, w *world, helperFirst, samePass bool) {
	f, err := finalize.New(finalize.Config[*infrav1.CloudMachine]{
		Name: machine.Finalizer, Client: w.Client, APIReader: w.Client, SamePass: samePass,
		Plan: func(context.Context, *infrav1.CloudMachine) ([]finalize.Step, error) { return nil, nil },
	})
	testenv.Must(t, err)
	owner, m := w.addMachine("helped")
	pass := func() {
		m = testenv.Live(w.Kube, m)
		helper, err := patch.NewHelper(m, w.Client)
		testenv.Must(t, err)
		out := f.Guard(t.Context(), m)
		if !helperFirst {
			helper, err = patch.NewHelper(m, w.Client)
			testenv.Must(t, err)
		}
		if out.Proceed() {
			m.Spec.ProviderID, m.Status.ServerID = "id", "id"
		}
		testenv.Must(t, helper.Patch(t.Context(), m))
	}
	if pass(); !samePass {
		pass()
	}
	m = testenv.Live(w.Kube, m)
	testenv.Equal(t, "saved", []string{"id", "id", machine.Finalizer}, append([]string{m.Spec.ProviderID, m.Status.ServerID}, m.Finalizers...))
	w.Remove(m)
	pass()
	testenv.Equal(t, "exists", false, w.Exists(m))
	testenv.Must(t, client.IgnoreNotFound(w.Delete(t.Context(), owner)))
}

func count(requests []testenv.Request, match func(testenv.Request) bool) (n int) {
	for _, r := range requests {
		if match(r) {
			n++
		}
	}
	return n
}
