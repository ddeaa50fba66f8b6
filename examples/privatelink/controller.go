// Package privatelink gives a hosted control plane private endpoints. They
// share one finalizer on the control plane, and one DNS zone.
package privatelink

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/retry"
)

// Finalizer is on each endpoint, and on their control plane.
const Finalizer = "infrastructure.example.com/private-link"

// +kubebuilder:rbac:groups=infrastructure.example.com,resources=privateendpoints;hostedcontrolplanes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.example.com,resources=privateendpoints/status;hostedcontrolplanes/status,verbs=patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch

// Reconciler reconciles PrivateEndpoints.
type Reconciler struct {
	Client    client.Client
	APIReader client.Reader
	API       *memcloud.Client
	// Poll and Parallelism default to the library's.
	Poll        time.Duration
	Parallelism int

	// Siblings is set by Init. It is also the reconciler of the control planes.
	Siblings *finalize.Siblings[*infrav1.HostedControlPlane, *infrav1.PrivateEndpoint]
	// Credentials is set by Init. It is the reconciler of the Secrets.
	Credentials *finalize.Hold
	// manager is nil in a test that runs the passes itself.
	manager ctrl.Manager
}

// Init prepares the reconciler for use without a manager.
func (r *Reconciler) Init() error {
	endpoints, err := finalize.New(finalize.Config[*infrav1.PrivateEndpoint]{
		Name: Finalizer, Manager: r.manager, Client: r.Client, APIReader: r.APIReader, Classifier: memcloud.Classifier, Poll: r.Poll,
		Plan:       r.planEndpoint,
		Conditions: func(e *infrav1.PrivateEndpoint) *[]metav1.Condition { return &e.Status.Conditions },
	})
	if err != nil {
		return err
	}
	r.Credentials, err = finalize.NewHold(endpoints, finalize.HoldConfig[*infrav1.PrivateEndpoint]{
		Name: "infrastructure.example.com/private-link-credentials", Kind: &corev1.Secret{},
		Uses: func(e *infrav1.PrivateEndpoint) client.ObjectKey {
			return client.ObjectKey{Name: e.Spec.CredentialsSecret}
		},
	})
	if err != nil {
		return err
	}
	r.Siblings, err = finalize.NewSiblings(endpoints, finalize.SiblingsConfig[*infrav1.HostedControlPlane, *infrav1.PrivateEndpoint]{
		Shared:         r.planZone,
		SharedByOrphan: r.planZoneOfOrphan,
		Conditions:     func(p *infrav1.HostedControlPlane) *[]metav1.Condition { return &p.Status.Conditions },
		Parallelism:    r.Parallelism,
	})
	return err
}

// SetupWithManager registers the controllers of endpoints, control planes and Secrets.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.manager = mgr
	r.Client, r.APIReader = mgr.GetClient(), mgr.GetAPIReader()
	if err := r.Init(); err != nil {
		return err
	}
	if err := r.Credentials.SetupWithManager(mgr, controller.Options{}); err != nil {
		return err
	}
	if err := r.Siblings.SetupWithManager(mgr, controller.Options{MaxConcurrentReconciles: 8}); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).
		For(&infrav1.PrivateEndpoint{}).
		WatchesRawSource(r.Siblings.Watch(mgr.GetCache())).
		WithOptions(controller.Options{MaxConcurrentReconciles: 8, RateLimiter: retry.RateLimiter(0)}).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	e := &infrav1.PrivateEndpoint{}
	if err := r.Client.Get(ctx, req.NamespacedName, e); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return r.Siblings.ReconcileMember(ctx, e, r.provision).Result()
}
