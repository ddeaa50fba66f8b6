package readme

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/finalize"
)

// ParentReconciler is the controller of a parent that has a cleanup of its own.
type ParentReconciler struct {
	siblings *finalize.Siblings[*infrav1.HostedControlPlane, *infrav1.PrivateEndpoint]
	own      reconcile.ObjectReconciler[*infrav1.HostedControlPlane]
}

// Reconcile implements reconcile.ObjectReconciler.
func (r *ParentReconciler) Reconcile(ctx context.Context, parent *infrav1.HostedControlPlane) (ctrl.Result, error) {
	if out := r.siblings.TeardownFirst(ctx, parent); !out.Proceed() {
		return out.Result()
	}
	return r.own.Reconcile(ctx, parent)
}
