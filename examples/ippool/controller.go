// Package ippool serves Cluster API's IPAddressClaims with floating IPs. The
// pool waits for its claims and does not tear them down. One pass serves all of
// a pool's claims, so that no two get the same IP.
package ippool

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/errclass"
	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/pause"
	"github.com/safedelete/safedelete/retry"
)

// Finalizer is on pools, claims and addresses.
const Finalizer = "infrastructure.example.com/floating-ip"

// Filter is the controller's event filter.
var Filter = predicate.Or(predicate.GenerationChangedPredicate{}, pause.Predicate())

// +kubebuilder:rbac:groups=infrastructure.example.com,resources=floatingippools,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.example.com,resources=floatingippools/status,verbs=patch
// +kubebuilder:rbac:groups=ipam.cluster.x-k8s.io,resources=ipaddressclaims,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=ipam.cluster.x-k8s.io,resources=ipaddressclaims/status,verbs=patch
// +kubebuilder:rbac:groups=ipam.cluster.x-k8s.io,resources=ipaddresses,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch

// Reconciler reconciles FloatingIPPools.
type Reconciler struct {
	Client    client.Client
	APIReader client.Reader
	API       *memcloud.Client
	// Poll defaults to the library's.
	Poll time.Duration

	pause     *pause.Checker
	pools     *finalize.Finalizer[*infrav1.FloatingIPPool]
	claims    *finalize.Finalizer[*ipamv1.IPAddressClaim]
	addresses *finalize.Finalizer[*ipamv1.IPAddress]
	// manager is nil in a test that runs the passes itself.
	manager ctrl.Manager
}

// Init prepares the reconciler for use without a manager.
func (r *Reconciler) Init() error {
	var errs [4]error
	r.pause, errs[0] = pause.New(pause.Config{Client: r.Client, APIReader: r.APIReader, Link: claimOfAddress})
	r.pools, errs[1] = finalize.New(finalize.Config[*infrav1.FloatingIPPool]{
		Name: Finalizer, Manager: r.manager, Client: r.Client, APIReader: r.APIReader, Poll: r.Poll, Plan: planPool,
		Conditions: func(p *infrav1.FloatingIPPool) *[]metav1.Condition { return &p.Status.Conditions },
	})
	r.claims, errs[2] = finalize.New(finalize.Config[*ipamv1.IPAddressClaim]{
		Name: Finalizer, Manager: r.manager, Client: r.Client, APIReader: r.APIReader, Poll: r.Poll, Plan: planClaim,
		Conditions: func(c *ipamv1.IPAddressClaim) *[]metav1.Condition { return &c.Status.Conditions },
	})
	r.addresses, errs[3] = finalize.New(finalize.Config[*ipamv1.IPAddress]{
		Name: Finalizer, Manager: r.manager, Client: r.Client, APIReader: r.APIReader, Poll: r.Poll, Plan: r.planAddress,
		Pause: r.pause, Classifier: memcloud.Classifier,
	})
	return errors.Join(errs[:]...)
}

// Watch is the library's source of events for this controller.
func (r *Reconciler) Watch(informers cache.Cache) source.Source {
	return r.pause.Watch(informers, r.poolsBeside)
}

// SetupWithManager registers the controller.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.manager = mgr
	r.Client, r.APIReader = mgr.GetClient(), mgr.GetAPIReader()
	if err := r.Init(); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).
		For(&infrav1.FloatingIPPool{}).
		Watches(&ipamv1.IPAddressClaim{}, handler.EnqueueRequestsFromMapFunc(ToPool)).
		Watches(&ipamv1.IPAddress{}, handler.EnqueueRequestsFromMapFunc(ToPool)).
		WatchesRawSource(r.Watch(mgr.GetCache())).
		WithEventFilter(Filter).
		WithOptions(controller.Options{RateLimiter: retry.RateLimiter(0)}).
		Complete(r)
}

// ToPool maps a claim or an address to its pool.
func ToPool(_ context.Context, obj client.Object) []ctrl.Request {
	if name := poolOf(obj); name != "" {
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: obj.GetNamespace(), Name: name}}}
	}
	return nil
}

// poolsBeside maps a Cluster to every pool in its namespace, any of which may serve its claims.
func (r *Reconciler) poolsBeside(ctx context.Context, cluster client.Object) (requests []ctrl.Request) {
	pools := &infrav1.FloatingIPPoolList{}
	if err := r.Client.List(ctx, pools, client.InNamespace(cluster.GetNamespace())); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot list the pools")
	}
	for _, pool := range pools.Items {
		requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&pool)})
	}
	return requests
}

// poolOf returns the name of the FloatingIPPool of a claim or an address, if it has one.
func poolOf(obj client.Object) string {
	var ref ipamv1.IPPoolReference
	switch o := obj.(type) {
	case *ipamv1.IPAddressClaim:
		ref = o.Spec.PoolRef
	case *ipamv1.IPAddress:
		ref = o.Spec.PoolRef
	}
	if ref.APIGroup != infrav1.GroupVersion.Group || ref.Kind != "FloatingIPPool" {
		return ""
	}
	return ref.Name
}

// claimOfAddress makes an address share the pause of its claim.
func claimOfAddress(ctx context.Context, reader client.Reader, obj client.Object) (client.Object, error) {
	address, ok := obj.(*ipamv1.IPAddress)
	if !ok {
		return nil, nil
	}
	claim := &ipamv1.IPAddressClaim{}
	if err := reader.Get(ctx, client.ObjectKey{Namespace: address.Namespace, Name: address.Spec.ClaimRef.Name}, claim); err != nil {
		return nil, errclass.IgnoreNotFound(err)
	}
	return claim, nil
}
