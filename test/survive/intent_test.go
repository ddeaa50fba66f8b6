package survive_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

const policy = finalize.AnnotationDeletionPolicy

func TestADeletionThatNobodyMeant(t *testing.T) {
	inCluster := func(n *network) (*testkind.Cluster, *widget) {
		cluster := &testkind.Cluster{ObjectMeta: n.Meta("c")}
		w := &widget{ObjectMeta: n.Meta("w"), Spec: testkind.Spec{ClusterName: "c", Value: "east/a"}}
		n.Add(cluster, w)
		n.passAtOnce(w)
		n.Merge(cluster, `{"spec":{"paused":true}}`)
		mustHold(n.T, n.passAtOnce(w), finalize.ReasonPaused)
		return cluster, w
	}
	run(t, newNetwork, map[string]func(*testing.T, *network){
		"left-behind-by-move": func(t *testing.T, n *network) {
			cluster, w := inCluster(n)
			n.Annotate(w, policy, "delete")
			n.Remove(cluster, w)
			n.start()
			mustHold(t, n.reconcile(w), finalize.ReasonLeftBehind, "=retain", "destroy")
			n.has("east/a")
			n.Annotate(w, policy, "destroy")
			mustRelease(t, n.reconcile(w))
			n.has()
		},
		"left behind by a move that a replace has come just before": func(t *testing.T, n *network) {
			cluster, w := inCluster(n)
			n.Merge(cluster, `{"spec":{"paused":false}}`)
			n.passAtOnce(w)
			n.replace(w, nil)
			n.Merge(cluster, `{"spec":{"paused":true}}`)
			mustHold(t, n.passAtOnce(w), finalize.ReasonPaused)
			n.awaitFinalizers(w)
			n.Remove(cluster)
			n.start()
			n.passAtOnce(w)
			n.Remove(w)
			mustHold(t, n.reconcile(w), finalize.ReasonLeftBehind)
			n.has("east/a")
		},
		"a move takes along a record that was wiped during its pause": func(t *testing.T, n *network) {
			_, w := inCluster(n)
			n.replace(w, nil)
			mustHold(t, n.passAtOnce(w), finalize.ReasonPaused)
			testenv.Contains(t, "the record", n.annotation(w, finalize.AnnotationRecord), string(w.UID), "subnet-1")
		},
		"a retained object that was released keeps its account": func(t *testing.T, n *network) {
			n.config.Instance = "only"
			n.config.Account = func(context.Context, *widget) (string, error) { return n.account, nil }
			n.startByHand()
			w := n.provisioned("w", "east/a")
			n.Annotate(w, policy, "retain")
			mustRelease(t, n.guard.Release(n.ctx, testenv.Live(n.Kube, w)))
			n.account = "theirs"
			n.Annotate(w, policy, "delete")
			n.passAtOnce(w)
			n.Remove(w)
			mustHold(t, n.reconcile(w), finalize.ReasonWrongAccount)
			n.account = "ours"
			mustRelease(t, n.reconcile(w))
			n.has()
		},
		"a pause that has ended meets no hold": func(t *testing.T, n *network) {
			cluster, w := inCluster(n)
			n.Merge(cluster, `{"spec":{"paused":false}}`)
			testenv.Equal(t, "proceeds", true, n.passAtOnce(w).Proceed())
			n.Remove(cluster)
			n.deletes(w)
		},
		"retain-stripped-then-pruned": func(t *testing.T, n *network) {
			n.prunes = true
			w := n.provisioned("w", "east/a")
			n.Annotate(w, policy, "retain")
			n.passAtOnce(w)
			n.Unannotate(w, policy)
			n.want(w, "")
			testenv.Equal(t, "proceeds", true, n.passAtOnce(w).Proceed())
			testenv.Must(t, n.lastErr)
			n.events.awaitOne(t, "Warning RetainVanished", "deletion-policy=delete")

			n.Remove(w)
			n.start()
			mustHold(t, n.reconcile(w), finalize.ReasonRetainVanished)
			n.has("east/a")
			n.Annotate(w, policy, "delete")
			mustRelease(t, n.reconcile(w))
			n.has()
		},
		"abandon runs no step on a copy": func(t *testing.T, n *network) {
			n.startByHand()
			original := n.provisioned("w", "east/a")
			copied := restoreIn(server.Get(t).Kube(t, scheme), original)
			n.Annotate(copied, policy, "destroy")
			n.Remove(copied)
			mustHold(t, n.reconcile(copied), finalize.ReasonInvalidValue, "copied from")
			n.Annotate(copied, finalize.AnnotationAbandon, "all")
			mustRelease(t, n.reconcile(copied))
			n.has("east/a")
		},
		"time spent paused counts for no deadline": func(t *testing.T, n *network) {
			n.config.Deadline = time.Hour
			n.start()
			w := n.provisioned("w", "east/a")
			n.Annotate(w, "cluster.x-k8s.io/paused", "")
			n.Remove(w)
			mustHold(t, n.reconcile(w), finalize.ReasonPaused)
			n.clock.Sleep(24 * time.Hour)
			n.Unannotate(w, "cluster.x-k8s.io/paused")
			n.start()
			n.failure = errDenied
			mustHold(t, n.reconcile(w), finalize.ReasonStepFailed)
			n.clock.Sleep(time.Hour)
			mustRelease(t, n.reconcile(w))
		},
		"retain releases what was handed to someone else, managed-by-is-heeded": func(t *testing.T, n *network) {
			w := n.provisioned("w", "east/a")
			n.Annotate(w, managedBy, "terraform")
			n.Remove(w)
			mustHold(t, n.reconcile(w), finalize.ReasonPaused)
			n.events.awaitOne(t, "Warning Paused", managedBy, "=retain")
			n.Annotate(w, policy, "retain")
			mustRelease(t, n.reconcile(w))
			n.has("east/a")
		},
		"abandon-ends-a-long-pass": func(t *testing.T, n *network) {
			var ids []string
			for i := range 200 {
				ids = append(ids, fmt.Sprint(i))
			}
			w, calls := n.deleting("w", finalizer), 0
			hang := func(ctx context.Context, _ string) error {
				if calls++; calls == 1 {
					n.Annotate(w, finalize.AnnotationAbandon, "all")
				}
				<-ctx.Done()
				return ctx.Err()
			}
			n.config.Timeout, n.resource.Name = 50*time.Millisecond, ""
			n.config.Plan = func(context.Context, *widget) ([]finalize.Step, error) {
				return []finalize.Step{finalize.Each("ports", ids, hang)}, nil
			}
			n.start()
			mustRelease(t, n.reconcile(w))
			testenv.Equal(t, "calls that ran into their timeout", 2, calls)
		},
	})
}

func TestSeveralInstances(t *testing.T) {
	instance := func(n *network, name string) *network {
		n.config.Instance = name
		n.start()
		return n
	}
	run(t, newNetwork, map[string]func(*testing.T, *network){
		"second-instance-releases-nothing": func(t *testing.T, n *network) {
			first, second := instance(n, "internal"), instance(newNetworkIn(n.world), "public")
			w := first.provisioned("w", "east/a")
			second.subnets = first.subnets
			testenv.Equal(t, "it is done with it", true, second.guard.Release(n.ctx, w).Released())
			mustHold(t, second.pass(w), finalize.ReasonOtherInstance, `"internal"`)
			testenv.Equal(t, "its resourceVersion", w.ResourceVersion, testenv.Live(n.Kube, w).ResourceVersion)
			second.has("east/a")

			mustRelease(t, first.guard.Release(n.ctx, w))
			first.has()
			testenv.Equal(t, "the second proceeds", true, second.passAtOnce(w).Proceed())
			mustHold(t, first.pass(w), finalize.ReasonOtherInstance, `"public"`)
		},
		"with no name on record, Release gives the command": func(t *testing.T, n *network) {
			w := n.provisioned("w", "east/a")
			mustHold(t, n.guard.Release(n.ctx, w), finalize.ReasonInvalidPlan, "Config.Instance")
			instance(n, " Internal")
			mustHold(t, n.guard.Release(n.ctx, w), finalize.ReasonOtherInstance, finalize.AnnotationInstance+"=internal")
			n.has("east/a")
			n.Annotate(w, finalize.AnnotationInstance, "INTERNAL")
			mustRelease(t, n.guard.Release(n.ctx, testenv.Live(n.Kube, w)))
			n.has()
			testenv.Equal(t, "the order afterwards", "", n.annotation(w, finalize.AnnotationInstance))
		},
	})
}

func TestSourcesKeepToTheEventFilter(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct{ key string }{
		"managed-by-is-heeded":         {managedBy},
		"filtered-object-stays-asleep": {"example.com/another-controller"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProvider(t)
			cluster := &testkind.Cluster{ObjectMeta: p.Meta("c"), Spec: testkind.Spec{Paused: ptr.To(true)}}
			filtered := &widget{ObjectMeta: p.Meta("filtered"), Spec: testkind.Spec{ClusterName: "c"}}
			ours := &widget{ObjectMeta: p.Meta("ours"), Spec: filtered.Spec}
			filtered.Annotations, filtered.Finalizers = map[string]string{tt.key: ""}, []string{finalizer}
			p.Add(cluster, filtered, ours)
			var woken atomic.Bool
			p.manage(p.Config, p.caching, func(mgr manager.Manager) error {
				p.config.Client = mgr.GetClient()
				p.start()
				return builder.ControllerManagedBy(mgr).For(&widget{}).WatchesRawSource(p.guard.Watch(mgr.GetCache())).
					WithEventFilter(predicate.NewPredicateFuncs(func(obj client.Object) bool { return !metav1.HasAnnotation(obj.(*widget).ObjectMeta, tt.key) })).
					Complete(reconcile.AsReconciler(mgr.GetClient(), reconcilerFunc(func(ctx context.Context, w *widget) (reconcile.Result, error) {
						woken.CompareAndSwap(false, w.Name == filtered.Name)
						return p.Reconcile(ctx, w)
					})))
			})
			testenv.Eventually(t, "the pause", "Paused", func() string { return p.condition(ours, "Paused").Reason })
			p.stripFinalizers(filtered)
			version := testenv.Live(p.Kube, filtered).ResourceVersion
			p.Merge(cluster, `{"spec":{"paused":false}}`)

			testenv.Eventually(t, "the cloud", []string{string(ours.UID)}, p.cloud.Inventory)
			testenv.Equal(t, "the other was woken", false, woken.Load())
			testenv.Equal(t, "its resourceVersion", version, testenv.Live(p.Kube, filtered).ResourceVersion)
		})
	}
}

type reconcilerFunc func(context.Context, *widget) (reconcile.Result, error)

func (f reconcilerFunc) Reconcile(ctx context.Context, w *widget) (reconcile.Result, error) {
	return f(ctx, w)
}

func TestARestoredSecretIsHeldAgain(t *testing.T) {
	t.Parallel()
	t.Run("restored-paused-user", func(t *testing.T) {
		p := newProvider(t)
		secret := &corev1.Secret{ObjectMeta: p.Meta("credentials")}
		secret.Finalizers = []string{holdFinalizer}
		p.Add(secret)
		p.runHold(p.Config, cache.Options{})
		p.awaitFinalizers(secret)

		user := &widget{ObjectMeta: p.Meta("w")}
		user.Finalizers, user.Annotations = []string{finalizer}, map[string]string{"cluster.x-k8s.io/paused": ""}
		p.Add(user)
		p.awaitFinalizers(secret, holdFinalizer)
	})
}
