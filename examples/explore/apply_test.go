package explore_test

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/examples/explore"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

// This test is here because the library's own controller-runtime has no Client.Apply.
func TestClientApply(t *testing.T) {
	for replay, want := range map[string]string{
		"clean":                        "LoadBalancer, 192.0.2.1",
		"fail at patch Service api #1": "ServiceUnavailable",
		"lose-reply at patch status of Service api #1": "ServiceUnavailable",
	} {
		t.Run(replay, func(t *testing.T) {
			cfg, got := explore.Bugs()[0].Config, ""
			plain := cfg.Controllers
			cfg.Replay = replay
			cfg.Controllers = func(env deletetest.Env, cloud *memcloud.Cloud) ([]deletetest.Controller, error) {
				got = ""
				applier := func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
					if got == "" {
						got = applyService(ctx, env.Client)
					}
					return reconcile.Result{}, nil
				}
				controllers, err := plain(env, cloud)
				return append(controllers, deletetest.Controller{For: &corev1.Secret{}, Reconciler: reconcile.Func(applier)}), err
			}
			deletetest.Run(t, cfg)
			testenv.Equal(t, "the outcome", want, got)
		})
	}
}

// applyService returns what the cache then shows, or the reason of a failure.
func applyService(ctx context.Context, c client.Client) string {
	spec := corev1ac.Service("api", "default").WithSpec(corev1ac.ServiceSpec().WithType(corev1.ServiceTypeLoadBalancer))
	address := corev1ac.LoadBalancerStatus().WithIngress(corev1ac.LoadBalancerIngress().WithIP("192.0.2.1"))
	status := corev1ac.Service("api", "default").WithStatus(corev1ac.ServiceStatus().WithLoadBalancer(address))
	stored := &corev1.Service{}
	err := c.Apply(ctx, spec, client.FieldOwner("test"), client.ForceOwnership)
	if err == nil {
		err = c.Status().Apply(ctx, status, client.FieldOwner("test"))
	}
	if err == nil {
		err = c.Get(ctx, client.ObjectKey{Namespace: "default", Name: "api"}, stored)
	}
	if err != nil {
		return string(apierrors.ReasonForError(err))
	}
	return fmt.Sprint(stored.Spec.Type, ", ", stored.Status.LoadBalancer.Ingress[0].IP)
}
