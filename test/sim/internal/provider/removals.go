package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

const volumesStep = "volumes"

// removal is a step in a form that both the library and a plain loop can run.
type removal struct {
	name string
	// id is what it has in a list of IDs.
	id string
	lookup
}

// removals are what removes one machine's resources, in this order.
type removals struct {
	// prepare fills a scope in, if the steps share one.
	prepare func(context.Context) error
	server  removal
	volumes []removal
	vpc     removal
}

func (r *reconciler) removalsOf(ctx context.Context, m *kube.Machine) (removals, error) {
	api, err := r.connect(ctx, m, true)
	if err != nil {
		return removals{}, err
	}
	s := r.newScope(api, m, m.Spec.CloudName)
	if !r.createsByHand() {
		intent, err := finalize.IntentOf(m)
		if err != nil {
			return removals{}, err
		}
		s.tag = intent.Token
	}

	find := s.named
	if r.uses(trait.PlanFromStatus) {
		find = s.stored
	}
	all := removals{
		server: removal{name: cloud.Server, lookup: find(cloud.Server)},
		vpc:    removal{name: cloud.VPC, lookup: find(cloud.VPC)},
	}
	if r.uses(trait.SharedScope) {
		all.prepare, all.vpc.lookup = throughScope(all.vpc.lookup)
	}
	all.volumes, err = s.volumeRemovals(ctx)
	return all, err
}

func (s *scope) volumeRemovals(ctx context.Context) ([]removal, error) {
	var volumes []removal
	switch {
	case s.uses(trait.PlanFromSpec):
		for _, name := range s.machine.Spec.Volumes {
			volumes = append(volumes, removal{name: name, id: name, lookup: s.named(name)})
		}
	case s.uses(trait.PlanFromStatus):
		names := slices.Concat(s.machine.Spec.Volumes, slices.Collect(maps.Keys(s.machine.Status.IDs)))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			if strings.HasPrefix(name, cloud.Volume) {
				volumes = append(volumes, removal{name: name, id: name, lookup: s.stored(name)})
			}
		}
	case s.uses(trait.PlanFromListing):
		items, err := s.tagged(cloud.Filter{Sort: cloud.Volume}).find(ctx)
		if err != nil {
			return nil, err
		}
		for i, item := range items {
			volumes = append(volumes, removal{name: fmt.Sprint("volume ", i+1), id: item.ID, lookup: listing(s.api, cloud.Filter{ID: item.ID})})
		}
	default:
		volumes = append(volumes, removal{name: volumesStep, id: "all", lookup: s.tagged(cloud.Filter{Sort: cloud.Volume})})
	}
	return volumes, nil
}

// throughScope splits a lookup into a step that puts the resources in a scope,
// and a lookup that finds nothing if the scope has none.
func throughScope(whole lookup) (prepare func(context.Context) error, later lookup) {
	var inScope []cloud.Item
	prepare = func(ctx context.Context) (err error) {
		inScope, err = whole.find(ctx)
		return err
	}
	return prepare, lookup{api: whole.api, find: func(ctx context.Context) ([]cloud.Item, error) {
		if len(inScope) == 0 {
			return nil, nil
		}
		return whole.find(ctx)
	}}
}
