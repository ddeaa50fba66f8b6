// Package baremetal leases a machine and a static IP from MAAS. It retries
// releases within the pass, and rolls a failed deploy back. It saves by Update,
// as a kubebuilder scaffold does.
package baremetal

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/errclass/cloud"
	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/retry"
	"github.com/safedelete/safedelete/terminal"
)

const (
	// Finalizer keeps a MetalMachine until its lease and its IP are released.
	Finalizer = "infrastructure.example.com/metal"
	// EvacuationFinalizer is another controller's. It must go first.
	EvacuationFinalizer = "infrastructure.example.com/evacuation"
)

var classifier = errclass.New(cloud.MAAS)

// +kubebuilder:rbac:groups=infrastructure.example.com,resources=metalmachines,verbs=get;list;watch;update
// +kubebuilder:rbac:groups=infrastructure.example.com,resources=metalmachines/status,verbs=update
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch

// Reconciler reconciles MetalMachines.
type Reconciler struct {
	Client    client.Client
	APIReader client.Reader
	API       *memcloud.Client
	// Retry is for releases. The zero value will do.
	Retry retry.Policy

	maas     maas
	machines *finalize.Finalizer[*infrav1.MetalMachine]
	terminal *terminal.Handler
	// manager is nil in a test that runs the passes itself.
	manager ctrl.Manager
}

// Init prepares the reconciler for use without a manager.
func (r *Reconciler) Init() error {
	var errs [2]error
	r.maas, r.Retry.Classifier = maas{r.API}, classifier
	r.machines, errs[0] = finalize.New(finalize.Config[*infrav1.MetalMachine]{
		Name: Finalizer, Manager: r.manager, Client: r.Client, APIReader: r.APIReader, Classifier: classifier, SaveByUpdate: true, SamePass: true,
		Plan:       r.plan,
		Conditions: func(m *infrav1.MetalMachine) *[]metav1.Condition { return &m.Status.Conditions },
	})
	r.terminal, errs[1] = terminal.New(terminal.Config{Classifier: classifier})
	return errors.Join(errs[:]...)
}

// Watch is the library's source of events for this controller.
func (r *Reconciler) Watch(informers cache.Cache) source.Source { return r.machines.Watch(informers) }

// SetupWithManager registers the controller.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.manager = mgr
	r.Client, r.APIReader = mgr.GetClient(), mgr.GetAPIReader()
	if err := r.Init(); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).
		For(&infrav1.MetalMachine{}).
		WatchesRawSource(r.Watch(mgr.GetCache())).
		WithOptions(controller.Options{RateLimiter: retry.RateLimiter(0)}).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	m := &infrav1.MetalMachine{}
	if err := r.Client.Get(ctx, req.NamespacedName, m); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	before := m.Status.DeepCopy()
	if out := r.machines.Guard(ctx, m); !out.Proceed() {
		return out.Result()
	}

	var results retry.Results
	if m.Status.FailedGeneration == m.Generation && m.Status.SystemID != "" {
		if out := r.machines.Rollback(ctx, m); !out.Proceed() {
			return out.Result()
		}
		m.Status.SystemID, m.Status.IPID = "", ""
	}
	results.Add(r.terminal.Handle(m, &m.Status.Conditions, r.provision(ctx, m)))
	if !equality.Semantic.DeepEqual(before, &m.Status) {
		results.Add(retry.Result(r.Client.Status().Update(ctx, m)))
	}
	return results.Result()
}
