package provider

import (
	"context"
	"slices"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// wanted lists the resources that m's spec asks for, in the order of their creation.
func wanted(m *kube.Machine) []cloud.Spec {
	var specs []cloud.Spec
	if m.Spec.Zone != "" {
		specs = append(specs, sharedSpec(cloud.Zone, m.Spec.Zone, cloud.Zone))
	}
	if m.Spec.Domain != "" {
		specs = append(specs, sharedSpec(cloud.Domain, m.Spec.Zone, m.Spec.Domain))
	}
	specs = append(specs, cloud.Spec{Sort: cloud.VPC, Group: m.Spec.CloudName, Name: cloud.VPC})
	for _, name := range m.Spec.Volumes {
		specs = append(specs, cloud.Spec{Sort: cloud.Volume, Group: m.Spec.CloudName, Name: name})
	}
	return append(specs, cloud.Spec{Sort: cloud.Server, Group: m.Spec.CloudName, Name: cloud.Server, Zone: m.Spec.Zone})
}

func sharedSpec(sort, zone, name string) cloud.Spec {
	return cloud.Spec{Sort: sort, Group: zone, Name: name, Tag: zone}
}

// provision makes what the status has no ID for, and puts the IDs there, in memory.
func (r *reconciler) provision(ctx context.Context, m *kube.Machine) error {
	missing := slices.DeleteFunc(wanted(m), func(spec cloud.Spec) bool { return m.Status.IDs[spec.Name] != "" })
	if len(missing) == 0 {
		return nil
	}
	api, err := r.connect(ctx, m, false)
	if err != nil {
		return err
	}
	for _, spec := range missing {
		item, err := r.ensure(ctx, api, m, spec)
		if err != nil {
			return err
		}
		if m.Status.IDs == nil {
			m.Status.IDs = map[string]string{}
		}
		m.Status.IDs[spec.Name] = item.ID
	}
	return nil
}

func (r *reconciler) ensure(ctx context.Context, api *cloud.Client, m *kube.Machine, spec cloud.Spec) (cloud.Item, error) {
	if spec.Sort == cloud.Zone || spec.Sort == cloud.Domain {
		return api.Ensure(ctx, spec)
	}
	find := func(ctx context.Context, tag string) (cloud.Item, error) {
		return r.newScope(api, m, tag).named(spec.Name).first(ctx)
	}
	create := func(ctx context.Context, tag string) (cloud.Item, error) {
		spec.Tag = tag
		return api.Create(ctx, spec)
	}
	if r.createsByHand() {
		item, err := find(ctx, m.Spec.CloudName)
		if classifier.IsNotFound(err) {
			return create(ctx, m.Spec.CloudName)
		}
		return item, err
	}
	return finalize.FindOrCreate(ctx, r.machines, m, finalize.Resource[cloud.Item]{
		Name: r.stepThatDeletes(spec), Find: find, Create: create, SingleRequest: r.uses(trait.SingleRequest),
	})
}

func (r *reconciler) createsByHand() bool { return r.machines == nil || r.uses(trait.CreatesByHand) }

func (r *reconciler) stepThatDeletes(spec cloud.Spec) string {
	s := r.stage
	hasOwnStep := (s.Has(trait.PlanFromSpec) || s.Has(trait.PlanFromStatus)) && !s.Has(trait.IDLists)
	if spec.Sort == cloud.Volume && !hasOwnStep {
		return volumesStep
	}
	return spec.Name
}
