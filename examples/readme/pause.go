package readme

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/pause"
)

// UnlessPaused uses package pause alone.
func UnlessPaused(ctx context.Context, checker *pause.Checker, m *infrav1.CloudMachine, provision reconcile.ObjectReconciler[*infrav1.CloudMachine]) (ctrl.Result, error) {
	state, err := checker.Check(ctx, m)
	if err != nil {
		return ctrl.Result{}, err
	}
	state.SetCondition(m, &m.Status.Conditions) // In memory: you save it.
	if !state.CanProvision() {
		return ctrl.Result{}, nil
	}
	return provision.Reconcile(ctx, m)
}
