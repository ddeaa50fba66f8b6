// Package readme is the source of the code in the README and the docs. A test
// in the root module checks that they quote it faithfully.
package readme

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/retry"
)

// Machine is the kind that the controller reconciles.
type Machine = infrav1.CloudMachine

// Server is as the SDK gives it.
type Server struct{ ID, Tag string }

// Cloud is a provider's own wrapper of its SDK.
type Cloud interface {
	CreateServer(ctx context.Context, name, tag string) (Server, error)
	ServersTagged(ctx context.Context, tag string) ([]Server, error)
	DeleteServer(ctx context.Context, id string) error
}

// Reconciler is the common case.
type Reconciler struct {
	Cloud Cloud

	machines *finalize.Finalizer[*Machine]
	servers  *finalize.Declared[*Machine, Server]
}

// SetupWithManager registers the controller.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) (err error) {
	r.machines, err = finalize.New(finalize.Config[*Machine]{
		Name: "infrastructure.example.com/machine", Manager: mgr,
		Plan: func(context.Context, *Machine) ([]finalize.Step, error) {
			return []finalize.Step{r.servers.Step()}, nil
		},
		Conditions:   func(m *Machine) *[]metav1.Condition { return &m.Status.Conditions },
		MarkNotReady: true, // Cluster API then shows what blocks a deletion on its own Machine too.
	})
	if err != nil {
		return err
	}
	r.servers, err = finalize.Declare(r.machines, finalize.Resource[*Machine, Server]{
		Name: "server",
		Create: func(ctx context.Context, m *Machine, entry finalize.Entry) (Server, error) {
			return r.Cloud.CreateServer(ctx, m.Name, entry.Token) // The token, as a tag, marks the server as m's.
		},
		Find: func(ctx context.Context, _ *Machine, entry finalize.Entry) ([]Server, error) {
			return r.Cloud.ServersTagged(ctx, entry.Token)
		},
		Delete:   func(ctx context.Context, _ *Machine, s Server) error { return r.Cloud.DeleteServer(ctx, s.ID) },
		Describe: func(s Server) finalize.Description { return finalize.Description{ID: s.ID, Token: s.Tag} },
	})
	if err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).For(&Machine{}).
		WatchesRawSource(r.machines.Watch(mgr.GetCache())).
		Complete(reconcile.AsReconciler(mgr.GetClient(), r))
}

// Reconcile is given the object.
func (r *Reconciler) Reconcile(ctx context.Context, m *Machine) (ctrl.Result, error) {
	if out := r.machines.Guard(ctx, m); !out.Proceed() { // It stores the finalizer, heeds a pause, or cleans up.
		return out.Result()
	}
	_, err := r.servers.Ensure(ctx, m) // It records the create first, so a lost reply leaks nothing.
	return retry.Result(err)
}
