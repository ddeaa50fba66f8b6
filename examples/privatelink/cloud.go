package privatelink

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/finalize"
)

func (r *Reconciler) provision(ctx context.Context, p *infrav1.HostedControlPlane, e *infrav1.PrivateEndpoint) (ctrl.Result, error) {
	// Siblings may be here at the same time, so the zone is created by a call that is idempotent.
	zone, err := r.API.Ensure(ctx, memcloud.Resource{Kind: "zone", Name: cloudName(p), Unique: true})
	if err != nil {
		return ctrl.Result{}, err
	}
	endpoint, err := r.API.Ensure(ctx, memcloud.Resource{Kind: "endpoint", Name: cloudName(e)})
	if err != nil {
		return ctrl.Result{}, err
	}
	_, err = r.API.Ensure(ctx, memcloud.Resource{Kind: "record", Name: cloudName(e), Needs: zone.ID})
	if err != nil || e.Status.EndpointID == endpoint.ID {
		return ctrl.Result{}, err
	}
	before := e.DeepCopy()
	e.Status.EndpointID = endpoint.ID
	return ctrl.Result{}, r.Client.Status().Patch(ctx, e, client.MergeFrom(before))
}

func (r *Reconciler) planEndpoint(_ context.Context, e *infrav1.PrivateEndpoint) ([]finalize.Step, error) {
	return []finalize.Step{
		r.API.Removal("DNS record", r.API.Named("record", cloudName(e))),
		r.API.Removal("endpoint", r.API.Named("endpoint", cloudName(e))),
	}, nil
}

func (r *Reconciler) planZone(_ context.Context, p *infrav1.HostedControlPlane) ([]finalize.Step, error) {
	return []finalize.Step{r.API.Removal("DNS zone", r.API.Named("zone", cloudName(p)))}, nil
}

// planZoneOfOrphan works because the zone goes by the name of the control plane alone.
func (r *Reconciler) planZoneOfOrphan(ctx context.Context, e *infrav1.PrivateEndpoint) ([]finalize.Step, error) {
	gone := &infrav1.HostedControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace}}
	for _, owner := range e.OwnerReferences {
		if owner.Kind == "HostedControlPlane" {
			gone.Name = owner.Name
		}
	}
	return r.planZone(ctx, gone)
}

func cloudName(obj client.Object) string { return client.ObjectKeyFromObject(obj).String() }
