package deletetest

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// readCache calls read with the cached objects of a kind. Like an informer, the
// cache may lag but never goes back, and sends the events that a reader has missed.
func (r *run) readCache(ctx context.Context, c call, read func([]client.Object) error) error {
	return r.intercept(ctx, c, func(fault Fault) error {
		p := r.process
		if position, frozen := p.frozenAt[c.kind]; frozen {
			return read(r.history.objectsAt(c.kind, position))
		}
		position := r.cachePosition(c.kind, fault)
		if p.pass != nil && !isOfASource(ctx) {
			p.readUpTo[c.kind] = max(p.readUpTo[c.kind], position)
			if position < len(r.history.changes) {
				p.pass.readStale = true
				p.delivered = min(p.delivered, position)
			}
		}
		return read(r.history.objectsAt(c.kind, position))
	})
}

// cachePosition returns how many changes of the history a read of a kind sees.
func (r *run) cachePosition(kind schema.GroupVersionKind, fault Fault) int {
	if r.process.laggingPasses > 0 {
		return max(r.process.startedAt, r.process.readUpTo[kind])
	}
	unread := r.unreadChanges(kind)
	if len(unread) > 0 {
		switch fault {
		case Stale:
			return unread[len(unread)-1]
		case VeryStale:
			return unread[0]
		}
	}
	return len(r.history.changes)
}

// unreadChanges returns the positions of the changes to a kind that the process has yet to read.
func (r *run) unreadChanges(kind schema.GroupVersionKind) []int {
	return r.history.positionsSince(kind, max(r.process.startedAt, r.process.readUpTo[kind]))
}
