package provider

import (
	"context"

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
	r.provisioning.Store(m.UID, true)
	defer r.provisioning.Delete(m.UID)
	for _, spec := range wanted(m) {
		if m.Status.IDs[spec.Name] != "" {
			continue
		}
		items, err := r.ensure(ctx, m, spec)
		if err != nil {
			return err
		}
		if m.Status.IDs == nil {
			m.Status.IDs = map[string]string{}
		}
		for _, item := range items {
			m.Status.IDs[item.Name] = item.ID
		}
	}
	if r.uses(trait.Prunes) && !r.createsByHand() {
		return r.declared[cloud.Volume].Prune(ctx, m)
	}
	return nil
}

func (r *reconciler) ensure(ctx context.Context, m *kube.Machine, spec cloud.Spec) ([]cloud.Item, error) {
	isShared := spec.Sort == cloud.Zone || spec.Sort == cloud.Domain
	if !isShared && !r.createsByHand() {
		return r.declared[spec.Sort].Ensure(ctx, m)
	}
	api, err := r.connect(ctx, m, false)
	if err != nil {
		return nil, err
	}
	if isShared {
		item, err := api.Ensure(ctx, spec)
		return []cloud.Item{item}, err
	}
	spec.Tag = m.Spec.CloudName
	item, err := r.newScope(api, m, spec.Tag).named(spec.Name).first(ctx)
	if classifier.IsNotFound(err) {
		item, err = api.Create(ctx, spec)
	}
	return []cloud.Item{item}, err
}

func (r *reconciler) createsByHand() bool { return r.machines == nil || r.uses(trait.CreatesByHand) }
