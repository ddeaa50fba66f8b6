package readme

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
)

// Before is the hand-written code that Guard replaces.
func (r *Reconciler) Before(ctx context.Context, m *infrav1.CloudMachine, api API) (ctrl.Result, error) {
	const finalizer = "infrastructure.example.com/machine"
	if !m.DeletionTimestamp.IsZero() {
		if err := api.RemoveTarget(ctx); err != nil {
			return ctrl.Result{}, err
		}
		if err := api.DeleteServer(ctx); err != nil {
			return ctrl.Result{}, err
		}
		controllerutil.RemoveFinalizer(m, finalizer)
		return ctrl.Result{}, r.Update(ctx, m)
	}
	if controllerutil.AddFinalizer(m, finalizer) {
		return ctrl.Result{}, r.Update(ctx, m)
	}
	return ctrl.Result{}, api.EnsureServer(ctx)
}
