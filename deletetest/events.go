package deletetest

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/internal/object"
)

// deliver turns a change into requests, for the controllers that watch its kind.
func (r *run) deliver(c change) {
	for i, controller := range r.process.controllers {
		for _, w := range append([]Watch{{controller.For, itself, controller.Filter}}, controller.Watches...) {
			if r.kindOf(w.Kind) != c.kind {
				continue
			}
			before, after := r.as(w.Kind, c.before), r.as(w.Kind, c.after)
			if w.Filter != nil && !passes(w.Filter, before, after) {
				continue
			}
			if w.Map == nil {
				w.Map = r.allOf(controller.For)
			}
			for _, obj := range []client.Object{before, after} {
				if obj == nil {
					continue
				}
				for _, request := range w.Map(r.userContext(), obj) {
					r.process.enqueue(work{i, request})
				}
			}
		}
	}
}

// as returns a copy of obj in the Go type of like, or nil for nil.
func (r *run) as(like, obj client.Object) client.Object {
	if obj == nil {
		return nil
	}
	converted := object.Blank(like)
	r.must(object.Assign(converted, obj))
	return converted
}

func passes(filter predicate.Predicate, before, after client.Object) bool {
	switch {
	case before == nil:
		return filter.Create(event.CreateEvent{Object: after})
	case after == nil:
		return filter.Delete(event.DeleteEvent{Object: before})
	}
	return filter.Update(event.UpdateEvent{ObjectOld: before, ObjectNew: after})
}

func itself(_ context.Context, obj client.Object) []reconcile.Request {
	return []reconcile.Request{{NamespacedName: client.ObjectKeyFromObject(obj)}}
}

func (r *run) allOf(kind client.Object) func(context.Context, client.Object) []reconcile.Request {
	return func(ctx context.Context, _ client.Object) (all []reconcile.Request) {
		for _, obj := range r.history.at(r.kindOf(kind), len(r.history.changes)) {
			all = append(all, itself(ctx, obj)...)
		}
		return all
	}
}
