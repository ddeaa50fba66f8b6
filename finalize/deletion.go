package finalize

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
)

// The stages of a pass over an object that is being deleted.

// cleanUpAndRelease is the whole pass. It returns nil once the finalizer is off.
func (e *engine) cleanUpAndRelease(ctx context.Context, view client.Object, steps stepSource) blocker.List {
	ctx, endPass := context.WithCancel(ctx)
	defer endPass()
	return e.withMemory(ctx, view, func(remembered *objectMemory) blocker.List {
		live, blockers := e.loadForCleanup(ctx, view)
		if blockers != nil {
			return blockers
		}
		blockers = cleanUpAlone(ctx, cleanupSpec{subject: live, memory: &remembered.own, steps: steps, slow: newSlowCalls(live, remembered)})
		return live.saveBlockedCondition(ctx, blockers)
	})
}

// cleanUpAlone cleans up and releases an object that no other waits for.
func cleanUpAlone(ctx context.Context, spec cleanupSpec) blocker.List {
	c, blockers := runCleanup(ctx, spec)
	if blockers != nil {
		return blockers
	}
	return c.release(ctx)
}

// runCleanup makes a cleanup and runs it.
func runCleanup(ctx context.Context, spec cleanupSpec) (*cleanup, blocker.List) {
	c, blockers := newCleanup(ctx, spec)
	if blockers != nil {
		return nil, blockers
	}
	blockers = c.run(ctx)
	return c, blockers
}

// loadForCleanup reads view live, and blocks unless that has the finalizer and is
// not paused. A pause is saved in the conditions.
func (e *engine) loadForCleanup(ctx context.Context, view client.Object) (*subject, blocker.List) {
	if !e.hasFinalizer(view) {
		return nil, blocker.Gone()
	}
	readAt := clock.Now(ctx)
	obj, err := e.settings.store.Reload(ctx, view)
	if err != nil {
		return nil, e.apiErrorOrGone("reading the object", err)
	}
	// On the fake client a replacement has the same, empty, UID.
	replaced := object.Deleting(view) && !object.Deleting(obj)
	if replaced || !e.hasFinalizer(obj) {
		return nil, blocker.Gone()
	}
	live, blockers := e.checkMayCleanUp(ctx, obj, readAt)
	return live, live.saveBlockedCondition(ctx, blockers)
}

// checkMayCleanUp blocks if a live object, or its live Cluster, is paused, or a replace has wiped its records.
func (e *engine) checkMayCleanUp(ctx context.Context, obj client.Object, readAt time.Time) (*subject, blocker.List) {
	e.rememberRecords(ctx, obj)
	state, err := e.spec.pause.CheckLive(ctx, obj)
	live := newSubject(e, obj, state, readAt)
	if err != nil {
		return live, e.pauseCheckFailed("checking for a pause", err)
	}
	if !state.CanCleanUp() {
		return live, e.pausedUntil(ctx, obj, state)
	}
	return live, e.restoreRecords(ctx, obj, e.copyOfRecords(ctx, obj))
}

// rollBack runs the plan of an object that stays. Nothing of it is remembered.
func (e *engine) rollBack(ctx context.Context, view client.Object) blocker.List {
	ctx, endPass := context.WithCancel(ctx)
	defer endPass()
	if !e.hasFinalizer(view) {
		return blocker.Again("the object does not show the finalizer yet")
	}
	spec, blockers := e.specForStayingObject(ctx, view)
	if blockers != nil {
		return blockers
	}
	if e.siblings != nil {
		if blockers := e.siblings.addParentToRollback(ctx, &spec); blockers != nil {
			return blockers
		}
	}
	spec.rollback = true
	_, blockers = runCleanup(ctx, spec)
	return blockers
}

// releaseLive cleans up and releases an object that nobody has deleted.
func (e *engine) releaseLive(ctx context.Context, view client.Object) blocker.List {
	ctx, endPass := context.WithCancel(ctx)
	defer endPass()
	spec, blockers := e.specForStayingObject(ctx, view)
	if blockers != nil {
		return blockers
	}
	return cleanUpAlone(ctx, spec)
}

// specForStayingObject blocks unless view, from which the caller has decided to clean up, is the stored version.
func (e *engine) specForStayingObject(ctx context.Context, view client.Object) (cleanupSpec, blocker.List) {
	live, blockers := e.loadForCleanup(ctx, view)
	if blockers != nil {
		return cleanupSpec{}, blockers
	}
	if live.obj.GetResourceVersion() != view.GetResourceVersion() {
		return cleanupSpec{}, blocker.Again("the cache is behind")
	}
	return cleanupSpec{subject: live, memory: &cleanupMemory{}, steps: stepSource{plan: e.spec.plan}}, nil
}
