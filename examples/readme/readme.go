// Package readme is the source of the code in the README and the docs. A test
// in the root module checks that they quote it faithfully.
package readme

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/finalize"
)

// API is a provider's own wrapper of its SDK, for one machine.
type API interface {
	EnsureServer(ctx context.Context) error
	RemoveTarget(ctx context.Context) error
	DeleteServer(ctx context.Context) error
	ServerPresence(ctx context.Context) (finalize.Presence, error)
}

// Reconciler is the common case.
type Reconciler struct {
	client.Client
	Connect func(context.Context, *infrav1.CloudMachine) (API, error)

	machines *finalize.Finalizer[*infrav1.CloudMachine]
}

// Setup registers the controller.
func (r *Reconciler) Setup(mgr ctrl.Manager) (err error) {
	r.machines, err = finalize.New(finalize.Config[*infrav1.CloudMachine]{
		Name: "infrastructure.example.com/machine", Manager: mgr,
		Conditions: func(m *infrav1.CloudMachine) *[]metav1.Condition { return &m.Status.Conditions },
		Plan: func(ctx context.Context, m *infrav1.CloudMachine) ([]finalize.Step, error) {
			api, err := r.Connect(ctx, m) // A failure here is never "gone".
			if err != nil {
				return nil, err
			}
			return []finalize.Step{
				{Name: "load balancer target", Delete: api.RemoveTarget}, // Done once that says "not found".
				{Name: "server", Delete: api.DeleteServer, Observe: api.ServerPresence},
			}, nil
		},
	})
	if err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).
		For(&infrav1.CloudMachine{}).
		WatchesRawSource(r.machines.Watch(mgr.GetCache())).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	m := &infrav1.CloudMachine{}
	if err := r.Get(ctx, req.NamespacedName, m); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if out := r.machines.Guard(ctx, m); !out.Proceed() {
		return out.Result()
	}
	api, err := r.Connect(ctx, m)
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, api.EnsureServer(ctx)
}
