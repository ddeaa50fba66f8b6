package engine

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/clock"
)

// With no Watch, nothing tells of an object that a move, or a person, has removed.

// sweepEvery is also how long an object must have had no pass, so that the cache is not merely behind.
const sweepEvery = 20 * time.Minute

// forgetTheGone, now and then, frees what is remembered of the objects that the cache no longer has.
func (e *Engine) forgetTheGone(ctx context.Context) {
	now, next := clock.Now(ctx), e.nextSweep.Load()
	if now.Unix() < next || !e.nextSweep.CompareAndSwap(next, now.Add(sweepEvery).Unix()) {
		return
	}
	e.sweep(ctx, now)
	if e.Parents != nil { // Their controller may have no pass left.
		e.Parents.forgetTheGone(ctx)
	}
}

func (e *Engine) sweep(ctx context.Context, now time.Time) {
	e.Conditions.given.Expire(now)
	e.memory.Expire(now)
	idle := map[string]map[types.UID]bool{}
	for uid, namespace := range e.Records.Idle(now, sweepEvery) {
		if idle[namespace] == nil {
			idle[namespace] = map[types.UID]bool{}
		}
		idle[namespace][uid] = true
	}
	for namespace, missing := range idle {
		isIdle := func(obj client.Object) bool { return missing[obj.GetUID()] }
		present, err := e.Settings.Store.ListCached(ctx, e.Spec.Kind.Blank(), []client.ListOption{client.InNamespace(namespace)}, isIdle)
		if err != nil { // The next sweep tries again.
			continue
		}
		for _, obj := range present {
			delete(missing, obj.GetUID())
		}
		for uid := range missing {
			e.forget(uid)
		}
	}
}
