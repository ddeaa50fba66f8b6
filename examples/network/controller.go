// Package network makes the network of a cluster, and is written as the large
// Cluster API providers are: a scope with a deferred Close, legacy conditions,
// services that loop and save as they go, and an operation ID in the status.
package network

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/source"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/retry"
)

// Finalizer keeps a CloudCluster until its network is gone.
const Finalizer = "infrastructure.example.com/network"

// +kubebuilder:rbac:groups=infrastructure.example.com,resources=cloudclusters,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.example.com,resources=cloudclusters/status,verbs=patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch

// Reconciler reconciles CloudClusters.
type Reconciler struct {
	Client    client.Client
	APIReader client.Reader
	Cloud     *memcloud.Cloud

	// Credentials is set by Init. It is the reconciler of the Secrets.
	Credentials *finalize.Hold

	clusters    *finalize.Finalizer[*infrav1.CloudCluster]
	nodeSubnets nodeSubnets
	// manager is nil in a test that runs the passes itself.
	manager ctrl.Manager
}

// Init prepares the reconciler for use without a manager.
func (r *Reconciler) Init() (err error) {
	r.clusters, err = finalize.NewAround(finalize.Config[*infrav1.CloudCluster]{
		Name: Finalizer, Manager: r.manager, Client: r.Client, APIReader: r.APIReader, Classifier: memcloud.Classifier,
		SetCondition:  SetCondition,
		MarkNotReady:  true,
		LateFinalizer: true,
	})
	if err != nil {
		return err
	}
	r.nodeSubnets, err = finalize.Declare(r.clusters, nodeSubnet())
	if err != nil {
		return err
	}
	r.Credentials, err = finalize.NewHold(r.clusters, finalize.HoldConfig[*infrav1.CloudCluster]{
		Name: "infrastructure.example.com/network-credentials", Kind: &corev1.Secret{},
		Uses: func(user *infrav1.CloudCluster) client.ObjectKey {
			return client.ObjectKey{Name: user.Spec.CredentialsSecret}
		},
	})
	return err
}

// Watch is the library's source of events for this controller.
func (r *Reconciler) Watch(informers cache.Cache) source.Source { return r.clusters.Watch(informers) }

// SetupWithManager registers the controller.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.manager = mgr
	r.Client, r.APIReader = mgr.GetClient(), mgr.GetAPIReader()
	if err := r.Init(); err != nil {
		return err
	}
	if err := r.Credentials.SetupWithManager(mgr, controller.Options{}); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).
		For(&infrav1.CloudCluster{}).
		WatchesRawSource(r.Watch(mgr.GetCache())).
		WithOptions(controller.Options{RateLimiter: retry.RateLimiter(0)}).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	cluster := &infrav1.CloudCluster{}
	if err := r.Client.Get(ctx, req.NamespacedName, cluster); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return r.clusters.Around(ctx, cluster, r.reconcile).Result()
}

func (r *Reconciler) reconcile(ctx context.Context, cluster *infrav1.CloudCluster, pass *finalize.Pass) (_ ctrl.Result, err error) {
	s, err := r.newScope(ctx, cluster)
	if err != nil {
		return ctrl.Result{}, err
	}
	defer func() { err = errors.Join(err, s.Close(ctx)) }()

	if pass.Deleting() {
		return reconcileDelete(ctx, s, pass)
	}
	if err := pass.EnsureFinalizer(ctx); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, reconcileNormal(ctx, s)
}
