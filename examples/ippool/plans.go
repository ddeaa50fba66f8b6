package ippool

import (
	"context"
	"slices"

	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/finalize"
)

func planPool(_ context.Context, pool *infrav1.FloatingIPPool) ([]finalize.Step, error) {
	return []finalize.Step{
		finalize.Dependents[*ipamv1.IPAddressClaim]{Match: func(c *ipamv1.IPAddressClaim) bool {
			return poolOf(c) == pool.Name && slices.Contains(c.Finalizers, Finalizer)
		}}.Await("claims"),
		finalize.Dependents[*ipamv1.IPAddress]{Match: func(a *ipamv1.IPAddress) bool { return poolOf(a) == pool.Name }}.Await("addresses"),
	}, nil
}

func planClaim(context.Context, *ipamv1.IPAddressClaim) ([]finalize.Step, error) {
	return []finalize.Step{finalize.Dependents[*ipamv1.IPAddress]{}.Delete("address")}, nil
}

func (r *Reconciler) planAddress(_ context.Context, address *ipamv1.IPAddress) ([]finalize.Step, error) {
	return []finalize.Step{r.API.Removal("floating IP", r.API.Named("ip", address.Spec.Address))}, nil
}
