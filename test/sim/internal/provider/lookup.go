package provider

import (
	"context"
	"slices"
	"time"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

var errNotFound = &cloud.Error{Code: cloud.NotFound}

// scope is what one pass knows of one machine.
type scope struct {
	*reconciler
	api     *cloud.Client
	machine *kube.Machine
	// tag is on the machine's resources: its token or, if it creates by hand, its name.
	tag string
}

func (r *reconciler) newScope(api *cloud.Client, m *kube.Machine, tag string) *scope {
	return &scope{reconciler: r, api: api, machine: m, tag: tag}
}

// lookup finds the resources that one step is about.
type lookup struct {
	api  *cloud.Client
	find func(context.Context) ([]cloud.Item, error)
}

func listing(api *cloud.Client, filter cloud.Filter) lookup {
	return lookup{api: api, find: func(ctx context.Context) ([]cloud.Item, error) { return api.List(ctx, filter) }}
}

// tagged finds nothing while there is no token, since an empty one would match a stranger's.
func (s *scope) tagged(filter cloud.Filter) lookup {
	if s.tag == "" {
		return lookup{find: func(context.Context) ([]cloud.Item, error) { return nil, nil }}
	}
	filter.Group, filter.Tag = s.machine.Spec.CloudName, s.tag
	return listing(s.api, filter)
}

func (s *scope) named(name string) lookup { return s.tagged(cloud.Filter{Name: name}) }

// stored goes by the ID in the status, or else by name.
func (s *scope) stored(name string) lookup {
	found := s.named(name)
	if id := s.machine.Status.IDs[name]; id != "" {
		found = listing(s.api, cloud.Filter{ID: id})
	}
	return lookup{api: s.api, find: func(ctx context.Context) ([]cloud.Item, error) {
		items, err := found.find(ctx)
		if err == nil && len(items) == 0 && slices.ContainsFunc(wanted(s.machine), hasName(name)) && s.uses(trait.ClearsIDs) {
			delete(s.machine.Status.IDs, name)
		}
		return items, err
	}}
}

func hasName(name string) func(cloud.Spec) bool {
	return func(spec cloud.Spec) bool { return spec.Name == name }
}

func (l lookup) first(ctx context.Context) (cloud.Item, error) {
	items, err := l.find(ctx)
	if err != nil {
		return cloud.Item{}, err
	}
	if len(items) == 0 {
		return cloud.Item{}, errNotFound
	}
	return items[0], nil
}

func (l lookup) observe(ctx context.Context) (finalize.Presence, error) {
	items, err := l.find(ctx)
	switch {
	case err != nil || slices.ContainsFunc(items, func(item cloud.Item) bool { return !item.Deleting }):
		return finalize.Present, err
	case len(items) > 0:
		return finalize.Deleting, nil
	}
	return finalize.Absent, nil
}

func isGone(err error) bool { return classifier.IsNotFound(err) && !classifier.IsFromRead(err) }

// delete returns NotFound only if that is true of all that it is about.
func (l lookup) delete(ctx context.Context, asked time.Time) error {
	items, err := l.find(ctx)
	if err != nil {
		return err
	}
	var result error = errNotFound
	for _, item := range items {
		err := l.api.Delete(ctx, item.ID, asked)
		if err == nil {
			result = nil
		} else if !isGone(err) {
			return err
		}
	}
	return result
}
