package adopt_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

const parentFinalizer = "example.com/control-plane"

// parentController has a finalizer and a resource of its own, and is written as docs/siblings.md shows.
type parentController struct {
	client   client.Client
	cloud    *testcloud.Cloud
	siblings *finalize.Siblings[*parent, *widget]
}

func (r *parentController) Reconcile(ctx context.Context, p *parent) (reconcile.Result, error) {
	if out := r.siblings.TeardownFirst(ctx, p); !out.Proceed() {
		return out.Result()
	}
	if p.DeletionTimestamp.IsZero() {
		if !controllerutil.AddFinalizer(p, parentFinalizer) {
			return reconcile.Result{}, nil
		}
		return reconcile.Result{}, r.client.Update(ctx, p)
	}
	err := r.cloud.Delete(ctx, "control plane")
	if err != nil && !errors.Is(err, testcloud.ErrNotFound) {
		return reconcile.Result{}, err
	}
	controllerutil.RemoveFinalizer(p, parentFinalizer)
	return reconcile.Result{}, r.client.Update(ctx, p)
}

func TestTeardownFirst(t *testing.T) {
	t.Parallel()
	t.Run("parent-has-own-finalizer", func(t *testing.T) {
		f := newFamily(t)
		f.shareNetwork()
		f.cloud.Add("control plane")
		f.Manage(func(mgr manager.Manager) error {
			f.useManager(mgr)
			f.start()
			r := &parentController{client: mgr.GetClient(), cloud: f.cloud, siblings: f.siblings}
			return builder.ControllerManagedBy(mgr).For(&parent{}).Complete(reconcile.AsReconciler(mgr.GetClient(), r))
		})
		testenv.Eventually(t, "the parent's own finalizer", []string{parentFinalizer}, func() []string {
			return testenv.Live(f.Kube, f.parent).Finalizers
		})
		a, b := f.provisioned("a", ""), f.provisioned("b", "")

		f.failDeletesOf("b")
		f.Remove(f.parent)
		testenv.Eventually(t, "the parent's condition", "True StepFailed", func() string {
			return condition(testenv.Live(f.Kube, f.parent).Status.Conditions, "Deleting")
		})
		f.cloudHas("b", "control plane", "network")
		f.hasFinalizers(f.parent, parentFinalizer, finalizer)

		f.cloud.Intercept(nil)
		f.AwaitGone(f.parent)
		testenv.Equal(t, "the deletes", []string{"a", "b", "network", "control plane"}, slices.Compact(f.takeDeletes()))
		f.cloudHas()
		f.hasFinalizers(a)
		f.hasFinalizers(b)
	})

	t.Run("the parent's own save does not conflict", func(t *testing.T) {
		f := newFamily(t)
		f.start()
		f.Merge(f.parent, `{"metadata":{"finalizers":["`+parentFinalizer+`"]}}`)
		f.provisioned("a", "")
		f.Remove(f.parent)
		r := &parentController{client: f.Client, cloud: f.cloud, siblings: f.siblings}

		for _, wantRequeue := range []bool{true, false} {
			result, err := r.Reconcile(f.ctx, testenv.Live(f.Kube, f.parent))
			testenv.Must(t, err)
			testenv.Equal(t, "requeues", wantRequeue, result.RequeueAfter > 0)
		}
		f.isGone(f.parent)
	})
}
