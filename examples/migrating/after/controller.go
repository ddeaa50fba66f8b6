// Package after is package before, moved onto the library.
package after

import (
	"context"
	"errors"

	"sigs.k8s.io/cluster-api/util/patch"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/finalize"
)

const finalizer = "infrastructure.example.com/machine"

// Cloud is a provider's own wrapper of its SDK.
type Cloud interface {
	EnsureServer(ctx context.Context, name string) error
	// DeleteServer starts a task, whose end causes an event.
	DeleteServer(ctx context.Context, name string) (gone bool, _ error)
}

// Reconciler reconciles CloudMachines.
type Reconciler struct {
	Cloud Cloud
	client.Client
	machines *finalize.Finalizer[*infrav1.CloudMachine]
}

// SetupWithManager registers the controller.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) (err error) {
	r.machines, err = finalize.NewAround(finalize.Config[*infrav1.CloudMachine]{Name: finalizer, Manager: mgr})
	if err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).For(&infrav1.CloudMachine{}).Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (_ ctrl.Result, err error) {
	m := &infrav1.CloudMachine{}
	if err := r.Get(ctx, req.NamespacedName, m); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return r.machines.Around(ctx, m, r.reconcile).Result()
}

func (r *Reconciler) reconcile(ctx context.Context, m *infrav1.CloudMachine, pass *finalize.Pass) (_ ctrl.Result, err error) {
	helper, err := patch.NewHelper(m, r.Client)
	if err != nil {
		return ctrl.Result{}, err
	}
	defer func() { err = errors.Join(err, helper.Patch(ctx, m)) }()

	if pass.Deleting() {
		return r.reconcileDelete(ctx, m, pass)
	}
	return ctrl.Result{}, r.Cloud.EnsureServer(ctx, m.Name)
}

func (r *Reconciler) reconcileDelete(ctx context.Context, m *infrav1.CloudMachine, pass *finalize.Pass) (ctrl.Result, error) {
	gone, err := r.Cloud.DeleteServer(ctx, m.Name)
	if err != nil || !gone {
		return ctrl.Result{}, err
	}
	return pass.CleanUp(ctx)
}
