package baremetal_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/baremetal"
	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/retry"
)

var server = testenv.Shared{Options: harness.Install}

func TestMain(m *testing.M) { testenv.Main(m, &server) }

type world struct {
	*testenv.Kube
	cloud *memcloud.Cloud
	m     *infrav1.MetalMachine
	r     *baremetal.Reconciler
}

func newWorld(t *testing.T) *world {
	w := &world{Kube: server.Get(t).Kube(t, harness.Scheme()), cloud: &memcloud.Cloud{}}
	w.m = &infrav1.MetalMachine{ObjectMeta: w.Meta("metal"), Spec: infrav1.MetalMachineSpec{Image: "linux"}}
	w.Add(w.m)
	w.r = &baremetal.Reconciler{Client: w.Client, APIReader: w.Client, API: w.cloud.Project("p"), Retry: retry.Policy{Interval: time.Millisecond}}
	testenv.Must(t, w.r.Init())
	return w
}

// deletedWorld has a machine that was provisioned and then deleted.
func deletedWorld(t *testing.T) *world {
	w := newWorld(t)
	harness.Settle(t, w.r, w.m)
	w.has("ip", "machine")
	w.Remove(w.m)
	return w
}

func (w *world) has(kinds ...string) {
	w.T.Helper()
	testenv.Equal(w.T, "the cloud", kinds, harness.Kinds(w.cloud))
}

func (w *world) condition(conditionType string) string {
	return harness.Condition(testenv.Live(w.Kube, w.m).Status.Conditions, conditionType)
}

// finishes checks that one more pass removes everything.
func (w *world) finishes() {
	w.T.Helper()
	_, err := harness.Pass(w.T, w.r, w.m)
	testenv.Must(w.T, err)
	testenv.Equal(w.T, "the object exists", false, w.Exists(w.m))
	w.has()
}

// onRelease intercepts the release of the machine.
func (w *world) onRelease(intercept func(do func() error) error) {
	w.cloud.Intercept(func(call memcloud.Call, do func() error) error {
		if call.Op == memcloud.Delete && call.Kind == "machine" {
			return intercept(do)
		}
		return do()
	})
}

func (w *world) releases() int { return w.cloud.Count(memcloud.Delete, "machine") }

func TestRelease(t *testing.T) {
	harness.Run(t, deletedWorld, map[string]func(*testing.T, *world){
		"gone-machine-frees-ip": func(_ *testing.T, w *world) {
			w.cloud.Vanish("machine-1")
			w.finishes()
		},
		"lookup-error-keeps-ip": func(t *testing.T, w *world) {
			w.cloud.Intercept(func(call memcloud.Call, do func() error) error {
				if call.Kind == "machine" {
					return &memcloud.Error{Status: http.StatusServiceUnavailable, RequestID: "status: 404, message: not found"}
				}
				return do()
			})
			_, err := harness.Pass(t, w.r, w.m)
			testenv.ErrorContains(t, err, "404")
			w.has("ip", "machine")
			w.cloud.Intercept(nil)
			w.finishes()
		},
		"release-retries-transient": func(t *testing.T, w *world) {
			w.cloud.Fail(memcloud.Call{Op: memcloud.Delete}, http.StatusForbidden)
			_, err := harness.Pass(t, w.r, w.m)
			testenv.ErrorContains(t, err, "403")
			testenv.Equal(t, "releases after a refusal", 1, w.releases())

			w.onRelease(func(do func() error) error {
				if w.releases() <= 3 {
					return memcloud.NewError(http.StatusServiceUnavailable)
				}
				return do()
			})
			w.finishes()
			testenv.Equal(t, "releases after two outages", 4, w.releases())
		},
		"release-not-found-is-done": func(t *testing.T, w *world) {
			w.onRelease(func(do func() error) error { w.cloud.Vanish("machine-1"); return do() })
			w.finishes()
			testenv.Equal(t, "releases", 1, w.releases())
		},
		"shutdown-interrupts-retry": func(t *testing.T, w *world) {
			ctx, shutDown := context.WithCancel(t.Context())
			defer shutDown()
			w.r.Retry.Interval, w.r.Retry.Budget = 2*time.Minute, time.Hour
			w.onRelease(func(func() error) error {
				time.AfterFunc(10*time.Millisecond, shutDown)
				return memcloud.NewError(http.StatusServiceUnavailable)
			})
			returned := make(chan error, 1)
			go func() {
				_, err := w.r.Reconcile(ctx, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(w.m)})
				returned <- err
			}()
			testenv.Eventually(t, "the pass to end before its backoff would", 1, func() int { return len(returned) })
			testenv.Equal(t, "cancelled", true, errors.Is(<-returned, context.Canceled))
			testenv.Equal(t, "finalizers", []string{baremetal.Finalizer}, testenv.Live(w.Kube, w.m).Finalizers)
			w.has("ip", "machine")
		},
	})
}

func TestLifecycle(t *testing.T) {
	harness.Run(t, newWorld, map[string]func(*testing.T, *world){
		"failed-deploy-rolls-back": func(t *testing.T, w *world) {
			ids := func() []string {
				status := testenv.Live(w.Kube, w.m).Status
				return []string{status.SystemID, status.IPID}
			}
			w.cloud.Fail(memcloud.Call{Op: memcloud.Update}, http.StatusBadRequest)
			_, err := harness.Pass(t, w.r, w.m)
			testenv.Must(t, err)

			w.cloud.Fail(memcloud.Call{Op: memcloud.Delete, Kind: "ip"}, http.StatusServiceUnavailable)
			_, err = harness.Pass(t, w.r, w.m)
			testenv.ErrorContains(t, err, "503")
			w.has("ip")
			testenv.Equal(t, "IDs while the rollback fails", []string{"machine-1", "ip-2"}, ids())

			w.cloud.Intercept(nil)
			_, err = harness.Pass(t, w.r, w.m)
			testenv.Must(t, err)
			w.has()
			testenv.Equal(t, "IDs", []string{"", ""}, ids())
			testenv.Equal(t, "Ready", `False DeployFailed: MAAS refused to deploy "linux"`, w.condition("Ready"))

			w.Merge(w.m, `{"spec":{"image":"fixed"}}`)
			harness.Settle(t, w.r, w.m)
			testenv.Equal(t, "Ready after a new spec", "True Deployed", w.condition("Ready"))
		},
		"waits-for-evacuation": func(t *testing.T, w *world) {
			w.Merge(w.m, `{"metadata":{"finalizers":["`+baremetal.EvacuationFinalizer+`"]}}`)
			w.Manage(w.r.SetupWithManager)
			testenv.Eventually(t, "Ready", "True Deployed", func() string { return w.condition("Ready") })
			w.Remove(w.m)
			testenv.Eventually(t, "Deleting", `True Waiting: step "evacuation": waiting for the finalizer `+baremetal.EvacuationFinalizer,
				func() string { return w.condition("Deleting") })
			w.has("ip", "machine")
			w.Merge(w.m, `{"metadata":{"finalizers":["`+baremetal.Finalizer+`"]}}`)
			w.AwaitGone(w.m)
			w.has()
		},
	})
}
