// Package before is a controller with a hand-written finalizer. docs/migrating.md
// shows the difference from package after, and a test checks that.
package before

import (
	"context"
	"errors"

	"sigs.k8s.io/cluster-api/util/patch"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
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
}

// SetupWithManager registers the controller.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) (err error) {
	return ctrl.NewControllerManagedBy(mgr).For(&infrav1.CloudMachine{}).Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (_ ctrl.Result, err error) {
	m := &infrav1.CloudMachine{}
	if err := r.Get(ctx, req.NamespacedName, m); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	helper, err := patch.NewHelper(m, r.Client)
	if err != nil {
		return ctrl.Result{}, err
	}
	defer func() { err = errors.Join(err, helper.Patch(ctx, m)) }()

	if !m.DeletionTimestamp.IsZero() {
		return r.reconcileDelete(ctx, m)
	}
	if controllerutil.AddFinalizer(m, finalizer) {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, r.Cloud.EnsureServer(ctx, m.Name)
}

func (r *Reconciler) reconcileDelete(ctx context.Context, m *infrav1.CloudMachine) (ctrl.Result, error) {
	gone, err := r.Cloud.DeleteServer(ctx, m.Name)
	if err != nil || !gone {
		return ctrl.Result{}, err
	}
	controllerutil.RemoveFinalizer(m, finalizer)
	return ctrl.Result{}, nil
}
