package provider

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// declare tells the library of a machine's own resources, unless the controller creates by hand.
func (r *reconciler) declare() (err error) {
	if r.stage.Has(trait.CreatesByHand) {
		return nil
	}
	r.declared = map[string]*finalize.Declared[*kube.Machine, cloud.Item]{}
	for _, sort := range []string{cloud.Server, cloud.Volume, cloud.VPC} {
		whole := r.resource(sort)
		atSetUp := whole
		if r.stage.Use(trait.CallsInThePass) {
			atSetUp = finalize.Resource[*kube.Machine, cloud.Item]{Name: whole.Name, Untagged: whole.Untagged, Idempotent: whole.Idempotent}
		}
		r.declared[sort], err = finalize.Declare(r.machines, atSetUp)
		if err != nil {
			return err
		}
		if r.stage.Has(trait.CallsInThePass) {
			r.declared[sort] = r.declared[sort].With(whole)
		}
	}
	return nil
}

func (r *reconciler) resource(sort string) finalize.Resource[*kube.Machine, cloud.Item] {
	s := r.stage
	resource := finalize.Resource[*kube.Machine, cloud.Item]{
		Name: sort, Untagged: s.Use(trait.Untagged), Idempotent: s.Use(trait.Idempotent),
		Want: func(_ context.Context, m *kube.Machine) ([]finalize.Entry, error) { return wantedEntries(m, sort), nil },
		Find: r.find, Delete: r.delete,
		Describe: func(item cloud.Item) finalize.Description {
			return finalize.Description{ID: item.ID, Token: item.Tag, Deleting: item.Deleting}
		},
		Create: func(ctx context.Context, m *kube.Machine, entry finalize.Entry) (cloud.Item, error) {
			return r.create(ctx, m, sort, entry)
		},
		Await: func(ctx context.Context, m *kube.Machine, entry finalize.Entry) (bool, error) {
			api, err := r.connect(ctx, m, false)
			if err != nil {
				return false, err
			}
			return api.IsOver(ctx, entry.Operation)
		},
	}
	if sort == cloud.Volume {
		resource.Name = volumesStep
	}
	if s.Use(trait.Adopts) { // No resource of a lifecycle is from before the library.
		resource.Adopt = func(context.Context, *kube.Machine, cloud.Item) (bool, error) { return false, nil }
	}
	return resource
}

func wantedEntries(m *kube.Machine, sort string) (entries []finalize.Entry) {
	for _, spec := range slices.DeleteFunc(wanted(m), func(spec cloud.Spec) bool { return spec.Sort != sort }) {
		entry := finalize.Entry{Key: spec.Name, Locator: spec.Group + "/" + spec.Name}
		if sort == cloud.Server {
			entry.ID = m.Spec.ProviderID
		}
		entries = append(entries, entry)
	}
	return entries
}

func (r *reconciler) find(ctx context.Context, m *kube.Machine, entry finalize.Entry) ([]cloud.Item, error) {
	api, err := r.connect(ctx, m, !r.isProvisioning(m))
	if err != nil {
		return nil, err
	}
	filter := cloud.Filter{ID: entry.ID}
	if entry.ID == "" {
		filter.Group, filter.Name, _ = strings.Cut(entry.Locator, "/")
	}
	if entry.ID == "" && !r.uses(trait.FindsByName) {
		filter.Tag = entry.Token
	}
	return api.List(ctx, filter)
}

func (r *reconciler) create(ctx context.Context, m *kube.Machine, sort string, entry finalize.Entry) (cloud.Item, error) {
	api, err := r.connect(ctx, m, false)
	if err != nil {
		return cloud.Item{}, finalize.NotSent(err)
	}
	spec := cloud.Spec{Sort: sort, Group: m.Spec.CloudName, Name: entry.Key, Tag: entry.Token}
	if sort == cloud.Server {
		spec.Zone = m.Spec.Zone
	}
	if r.stage.Has(trait.Untagged) {
		spec.Tag = ""
	}
	item, operation, err := api.Start(ctx, spec, cloud.How{Idempotent: r.stage.Has(trait.Idempotent), AsOperation: r.stage.Has(trait.Operations)})
	if operation != "" {
		return item, finalize.Running(operation)
	}
	return item, err
}

func (r *reconciler) delete(ctx context.Context, m *kube.Machine, item cloud.Item) error {
	asked := time.Now()
	api, err := r.connect(ctx, m, !r.isProvisioning(m))
	if err != nil {
		return err
	}
	return api.Delete(ctx, item.ID, asked)
}

// isProvisioning tells the oracle the calls of Ensure and Prune from those of a cleanup.
func (r *reconciler) isProvisioning(m *kube.Machine) bool {
	_, found := r.provisioning.Load(m.UID)
	return found
}
