package deletetest

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/internal/object"
)

// deliverEvents lets the garbage collector act, and turns the changes that the process has yet to hear of into requests.
func (r *run) deliverEvents() {
	p := r.process
	r.actAsClusterAPI()
	r.collectGarbage(false)
	for p.laggingPasses == 0 && p.delivered < len(r.history.changes) {
		c := r.history.changes[p.delivered]
		p.delivered++
		if _, frozen := p.frozenAt[c.id.kind]; !frozen {
			r.enqueueForChange(c)
		}
	}
	for i, controller := range p.controllers { // A source may add requests of its own accord.
		r.enqueueRequests(i, controller.sources.takeRequests(), false)
	}
}

// enqueueForChange turns a change into requests, for the controllers that watch its kind.
func (r *run) enqueueForChange(c change) {
	for i, controller := range r.process.controllers {
		var requests []delayedRequest
		watches := controller.Watches
		if controller.For != nil {
			watches = append([]Watch{{Kind: controller.For, Map: requestForObject, Filter: controller.Filter}}, watches...)
		}
		for _, watch := range watches {
			for _, request := range r.requestsForChange(controller, watch, c) {
				requests = append(requests, delayedRequest{request: request})
			}
		}
		r.enqueueRequests(i, append(requests, r.requestsOfSources(controller, c)...), c.isHeartbeat)
	}
}

// enqueueRequests makes those for a heartbeat wait for time to pass, as the next heartbeat does.
func (r *run) enqueueRequests(controller int, requests []delayedRequest, forHeartbeat bool) {
	for _, delayed := range requests {
		item := queueItem{controller: controller, request: delayed.request}
		if delayed.delay > 0 || forHeartbeat {
			r.process.requeueAt(item, r.clock.Now().Add(delayed.delay))
		} else {
			r.process.enqueue(item)
		}
	}
}

// requestsForChange maps the old and the new object, if the change passes the watch.
func (r *run) requestsForChange(owner *controller, watch Watch, c change) (requests []reconcile.Request) {
	if r.setup.kindOf(watch.Kind) != c.id.kind {
		return nil
	}
	if watch.Map == nil {
		watch.Map = r.requestsForAll(owner.kind)
	}
	before := r.convertLike(watch.Kind, c.before)
	after := r.convertLike(watch.Kind, c.after)
	ctx := r.process.passContext
	r.unlocked(func() {
		if watch.Filter != nil && !filterPasses(watch.Filter, before, after) {
			return
		}
		for _, obj := range []client.Object{before, after} {
			if obj != nil {
				requests = append(requests, watch.Map(ctx, obj)...)
			}
		}
	})
	return requests
}

// requestsOfSources gives a change to the Sources only once, since their
// handlers may keep state. After a stale read it repeats their answer.
func (r *run) requestsOfSources(owner *controller, c change) []delayedRequest {
	if requests, known := owner.sourceRequests[c]; known {
		return requests
	}
	informers := owner.sources.informersOf(c.id.kind)
	if len(informers) == 0 {
		return nil
	}
	for _, informer := range informers {
		before := r.convertLike(informer.like, c.before)
		after := r.convertLike(informer.like, c.after)
		r.unlocked(func() { informer.send(before, after) })
	}
	owner.sourceRequests[c] = owner.sources.takeRequests()
	return owner.sourceRequests[c]
}

// convertLike returns a copy of obj in the Go type of like, or nil for nil.
func (r *run) convertLike(like, obj client.Object) client.Object {
	if obj == nil {
		return nil
	}
	converted := object.Blank(like)
	err := object.Assign(converted, obj)
	r.recordError(err)
	return converted
}

func filterPasses(filter predicate.Predicate, before, after client.Object) bool {
	switch {
	case before == nil:
		return filter.Create(event.CreateEvent{Object: after})
	case after == nil:
		return filter.Delete(event.DeleteEvent{Object: before})
	}
	return filter.Update(event.UpdateEvent{ObjectOld: before, ObjectNew: after})
}

func requestForObject(_ context.Context, obj client.Object) []reconcile.Request {
	return []reconcile.Request{{NamespacedName: client.ObjectKeyFromObject(obj)}}
}

// requestsForAll maps any object to every object of a kind.
func (r *run) requestsForAll(kind schema.GroupVersionKind) handler.MapFunc {
	var all []reconcile.Request
	for _, obj := range r.history.objectsAt(kind, len(r.history.changes)) {
		all = append(all, requestForObject(r.ctx, obj)...)
	}
	return func(context.Context, client.Object) []reconcile.Request { return all }
}
