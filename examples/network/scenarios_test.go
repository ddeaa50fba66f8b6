package network_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/examples/network"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestLifecycleUnderAManager(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Manage((&network.Reconciler{Cloud: w.cloud}).SetupWithManager)
	testenv.Eventually(t, "Ready", "True", func() string { return w.condition("Ready") })
	w.has(wholeNetwork...)

	w.Remove(w.cluster)
	w.AwaitGone(w.cluster)
	w.has()
}

func TestProvisioning(t *testing.T) {
	harness.Run(t, newWorld, map[string]func(*testing.T, *world){
		"mistyped secret/late-finalizer": func(t *testing.T, w *world) {
			w.Merge(w.cluster, `{"spec":{"credentialsSecret":"no-such-secret"}}`)
			_, err := w.pass()
			testenv.ErrorContains(t, err, "no-such-secret")
			testenv.Equal(t, "the finalizers", nil, w.live().Finalizers)

			w.Remove(w.cluster)
			w.isGone()
			testenv.Equal(t, "the calls to the cloud", nil, w.cloud.Calls())
		},
		"good credentials/late-finalizer": func(t *testing.T, w *world) {
			var unprotected []memcloud.Call
			w.cloud.Intercept(func(call memcloud.Call, do func() error) error {
				if call.Op == memcloud.Create && !w.hasFinalizer() {
					unprotected = append(unprotected, call)
				}
				return do()
			})
			harness.Settle(t, w.r, w.cluster)
			w.has(wholeNetwork...)
			testenv.Equal(t, "the creates before the finalizer", nil, unprotected)
		},
	})
}

func TestDeletion(t *testing.T) {
	harness.Run(t, deletedWorld, map[string]func(*testing.T, *world){
		"steps-see-this-pass": func(t *testing.T, w *world) {
			// The stored pool lacks an IP, which the controller puts back before the steps.
			pool := w.live().Status.PublicIPs
			w.MergeStatus(w.cluster, fmt.Sprintf(`{"publicIPs":[%q,%q]}`, pool[0], pool[1]))
			var storedAtFirstStep []string
			w.cloud.Intercept(func(call memcloud.Call, do func() error) error {
				if call.Op == memcloud.Delete && call.Kind == "dns-record" {
					storedAtFirstStep = w.live().Status.PublicIPs
				}
				return do()
			})
			w.finishesInOnePass()
			testenv.Equal(t, "the stored pool when the steps began", pool[:2], storedAtFirstStep)
		},
		"future-in-status": func(t *testing.T, w *world) {
			w.cloud.Linger("load-balancer", 100)
			_, err := w.pass()
			testenv.Must(t, err)
			operation := w.live().Status.DeleteOperation
			testenv.Contains(t, "the stored operation", operation, "load-balancer")

			w.restart()
			callsBefore := len(w.cloud.Calls())
			result, err := w.pass()
			testenv.Must(t, err)
			poll := memcloud.Call{Op: memcloud.Read, Kind: "operation", Name: operation}
			testenv.Equal(t, "the stored operation is polled", true, slices.Contains(w.cloud.Calls()[callsBefore:], poll))
			testenv.Equal(t, "the pass requeues", true, result.RequeueAfter > 0)
			testenv.Equal(t, "the deletes of the next step", 0, w.cloud.Count(memcloud.Delete, "security-group"))
			w.isHeld("load-balancer")

			w.cloud.Linger("load-balancer", 0)
			w.finishes()
			testenv.Equal(t, "the deletes of the load balancer", 1, w.cloud.Count(memcloud.Delete, "load-balancer"))
		},
		"each-id-is-its-own": func(t *testing.T, w *world) {
			pool, names := w.live().Status.PublicIPs, w.ips()
			w.cloud.Vanish(pool[0])
			w.cloud.Fail(memcloud.Call{Op: memcloud.Delete, Kind: "ip", Name: names[1]}, http.StatusServiceUnavailable)
			_, err := w.pass()
			testenv.ErrorContains(t, err, "503")
			testenv.Equal(t, "the IPs", names[1:2], w.ips())
			w.isHeld("public-ips")
			message := w.condition(finalize.ConditionDeleting)
			named := slices.DeleteFunc(slices.Clone(pool), func(id string) bool { return !strings.Contains(message, id) })
			testenv.Equal(t, "the IDs in the condition", pool[1:2], named)

			w.cloud.Intercept(nil)
			w.finishes()
		},
		"saving services run once": func(t *testing.T, w *world) {
			lookups := w.cloud.Count(memcloud.Read, "vpc")
			w.finishesInOnePass()
			testenv.Equal(t, "the lookups of the last step, before its delete and after", 2, w.cloud.Count(memcloud.Read, "vpc")-lookups)
		},
	})
}

func TestCarelessFunctions(t *testing.T) {
	harness.Run(t, poolWorld, map[string]func(*testing.T, *world){
		"loop-step-survives-one-404": func(t *testing.T, w *world) {
			w.around(func(ctx context.Context, cluster *infrav1.CloudCluster, pass *finalize.Pass) (reconcile.Result, error) {
				return pass.CleanUp(ctx, finalize.Func("ips", func(ctx context.Context) error {
					for _, id := range cluster.Status.PublicIPs {
						if err := w.deleteIP(ctx, id); err != nil {
							return fmt.Errorf("releasing %s: %w", id, err)
						}
					}
					return nil
				}))
			})
			pool := w.live().Status.PublicIPs
			w.cloud.Vanish(pool[0])
			for range 3 {
				_, err := w.pass()
				testenv.ErrorContains(t, err, "404")
				w.isHeld("ips", "NotFound")
				testenv.Equal(t, "the IPs", []string{"b", "c"}, w.ips())
			}

			w.MergeStatus(w.cluster, fmt.Sprintf(`{"publicIPs":[%q,%q]}`, pool[1], pool[2]))
			w.finishesInOnePass()
		},
		"forgotten-cleanup-holds": func(t *testing.T, w *world) {
			returnEarly := true
			w.around(func(ctx context.Context, cluster *infrav1.CloudCluster, pass *finalize.Pass) (reconcile.Result, error) {
				if returnEarly {
					return reconcile.Result{}, nil
				}
				return pass.CleanUp(ctx, finalize.Each("ips", cluster.Status.PublicIPs, w.deleteIP))
			})
			result, err := w.pass()
			testenv.Must(t, err)
			testenv.Equal(t, "the pass requeues", true, result.RequeueAfter > 0)
			w.isHeld("has not called CleanUp")
			w.has("ip", "ip", "ip")

			returnEarly = false
			w.finishesInOnePass()
		},
	})
}
