package recipes

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/pause"
	"github.com/safedelete/safedelete/retry"
)

// Balancers is a cloud with one load balancer for each name.
type Balancers interface {
	Ensure(ctx context.Context, name string) error
	// Delete returns when the load balancer is gone, and succeeds if there is none.
	Delete(ctx context.Context, name string) error
}

// ServiceReconciler gives Services a load balancer, and has nothing to do with Cluster API.
type ServiceReconciler struct {
	class    string
	cloud    Balancers
	services *finalize.Finalizer[*corev1.Service]
}

// NewServiceReconciler takes a manager's client and API reader, and the load balancer class that it serves.
func NewServiceReconciler(c client.Client, apiReader client.Reader, class string, cloud Balancers) (*ServiceReconciler, error) {
	checker, err := pause.New(pause.Config{
		Client: c, APIReader: apiReader, IgnoreCluster: true, IgnoreAnnotations: true,
		Rule: func(obj client.Object) pause.Suspension {
			frozen := obj.GetAnnotations()["example.com/frozen"] == "true"
			return pause.Suspension{Provisioning: frozen, Cleanup: frozen}
		},
	})
	if err != nil {
		return nil, err
	}
	services, err := finalize.New(finalize.Config[*corev1.Service]{
		Name: "example.com/load-balancer", Client: c, APIReader: apiReader, Pause: checker,
		Instance: class,
		Plan: func(_ context.Context, s *corev1.Service) ([]finalize.Step, error) {
			remove := func(ctx context.Context) error { return cloud.Delete(ctx, balancerName(s)) }
			return []finalize.Step{{Name: "load balancer", Delete: remove, Immediate: true}}, nil
		},
	})
	return &ServiceReconciler{class: class, cloud: cloud, services: services}, err
}

// Reconcile implements reconcile.ObjectReconciler.
func (r *ServiceReconciler) Reconcile(ctx context.Context, s *corev1.Service) (ctrl.Result, error) {
	if s.Spec.Type != corev1.ServiceTypeLoadBalancer || ptr.Deref(s.Spec.LoadBalancerClass, "") != r.class {
		return r.services.Release(ctx, s).Result()
	}
	if out := r.services.Guard(ctx, s); !out.Proceed() {
		return out.Result()
	}
	return retry.Result(r.cloud.Ensure(ctx, balancerName(s)))
}

func balancerName(s *corev1.Service) string { return client.ObjectKeyFromObject(s).String() }
