package deletetest_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// managed turns a Config of byHand into one whose controller is built as a provider builds it.
func managed(cfg config, finish func(*builder.Builder) *builder.Builder) config {
	describe := cfg.Controllers
	cfg.Controllers = nil
	cfg.Setup = func(mgr manager.Manager, cloud *fakeCloud) error {
		described, err := describe(deletetest.Env{Client: mgr.GetClient(), APIReader: mgr.GetAPIReader()}, cloud)
		if err != nil {
			return err
		}
		if err := mgr.Add(manager.RunnableFunc(func(context.Context) error { panic("only controllers are started") })); err != nil {
			return err
		}
		return finish(builder.ControllerManagedBy(mgr).For(&testkind.Widget{})).Complete(described[0].Reconciler)
	}
	return cfg
}

func TestTheWatchesOfAManagersControllerAreItsOwn(t *testing.T) {
	watching := func(filters ...predicate.Predicate) func(*builder.Builder) *builder.Builder {
		return func(b *builder.Builder) *builder.Builder {
			return b.Watches(&testkind.Cluster{}, handler.EnqueueRequestsFromMapFunc(toWidget), builder.WithPredicates(filters...))
		}
	}
	for name, tt := range map[string]struct {
		finish func(*builder.Builder) *builder.Builder
		want   []string
	}{
		"it watches its Cluster":   {finish: watching()},
		"with the wrong predicate": {watching(predicate.LabelChangedPredicate{}), []string{"stuck with no reconcile queued: Widget; after pause-cluster"}},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := managed(withCluster(byHand(noRequeue(heedsItsCluster))), tt.finish)
			report := explore(t, cfg)
			testenv.Equal(t, "causes", tt.want, causes(report.Violations))
			testenv.Equal(t, "a second exploration", fmt.Sprint(report), fmt.Sprint(explore(t, cfg)))
		})
	}
}

func TestOnlyAControllerWithSeveralWorkersInterleaves(t *testing.T) {
	for workers, want := range map[int]bool{1: false, 2: true} {
		cfg := managed(alsoTrying(withTwoWidgets(byHand(noRequeue(keepServer))), deletetest.Interleave), func(b *builder.Builder) *builder.Builder {
			return b.WithOptions(controller.Options{MaxConcurrentReconciles: workers})
		})
		testenv.Equal(t, fmt.Sprint(workers, " workers interleave"), want, !slices.Contains(explore(t, cfg).NotTried, deletetest.Interleave))
	}
}

func TestAFinalizerWithAManagerSeesAnUninstall(t *testing.T) {
	cfg := byHand(nil)
	cfg.Controllers, cfg.Replay = nil, "delete-crd Widget/w at rest #1"
	var reasons []string
	cfg.Setup = func(mgr manager.Manager, cloud *fakeCloud) error {
		f, err := finalize.New(finalize.Config[*testkind.Widget]{
			Name: finalizer, Manager: mgr,
			Plan: func(context.Context, *testkind.Widget) ([]finalize.Step, error) {
				return []finalize.Step{finalize.Func("server", func() error { return cloud.DeleteServer("w") })}, nil
			},
		})
		if err != nil {
			return err
		}
		return builder.ControllerManagedBy(mgr).For(&testkind.Widget{}).Complete(reconcile.AsReconciler(mgr.GetClient(),
			reconcileFunc(func(ctx context.Context, w *testkind.Widget) (reconcile.Result, error) {
				if out := f.Guard(ctx, w); !out.Proceed() {
					reasons = append(reasons, out.Reason())
					return out.Result()
				}
				return reconcile.Result{}, cloud.PutServer("w")
			})))
	}
	testenv.Equal(t, "problems", nil, problems(explore(t, cfg)))
	testenv.Equal(t, "the last reason", finalize.ReasonCRDDeleted, reasons[len(reasons)-1])
}

type reconcileFunc func(context.Context, *testkind.Widget) (reconcile.Result, error)

func (f reconcileFunc) Reconcile(ctx context.Context, w *testkind.Widget) (reconcile.Result, error) {
	return f(ctx, w)
}

func TestClusterAPIsObjects(t *testing.T) {
	machineKind := schema.GroupVersionKind{Group: "cluster.x-k8s.io", Version: "v1beta2", Kind: "Machine"}
	var seen string
	cfg := alsoTrying(before(func(ctx context.Context, p widgetPass) error {
		machine, owner := &unstructured.Unstructured{}, p.widget.OwnerReferences[0]
		machine.SetGroupVersionKind(machineKind)
		if err := p.Client.Get(ctx, client.ObjectKey{Namespace: "kit", Name: owner.Name}, machine); err != nil {
			return err
		}
		cluster := &testkind.Cluster{}
		if err := p.Client.Get(ctx, client.ObjectKey{Namespace: "kit", Name: p.widget.Labels["cluster.x-k8s.io/cluster-name"]}, cluster); err != nil || p.deleting() {
			return err
		}
		secret := &corev1.Secret{}
		name, _, _ := unstructured.NestedString(machine.Object, "spec", "bootstrap", "dataSecretName")
		if p.Client.Get(ctx, client.ObjectKey{Namespace: "kit", Name: name}, secret) == nil {
			seen = strings.Join([]string{owner.Kind, fmt.Sprint(owner.UID == machine.GetUID()), cluster.Name, string(secret.Data["value"])}, " ")
		}
		return nil
	}), deletetest.DeleteNamespace)
	cfg.Skip = append(cfg.Skip, deletetest.PauseCluster)
	cfg.Scheme.AddKnownTypeWithName(machineKind, &unstructured.Unstructured{})
	cfg.ClusterAPI.InfraMachines = cfg.Objects

	testenv.Equal(t, "the failures of a controller that needs its Machine to the end", "[]", fmt.Sprint(explore(t, cfg).Violations))
	testenv.Equal(t, "what it has seen", "Machine true cluster #cloud-config", seen)
	testenv.Equal(t, "the owners of the Config's own object", 0, len(cfg.Objects[0].GetOwnerReferences()))
}
