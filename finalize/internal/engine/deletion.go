package engine

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
)

// The stages of a pass over an object that is being deleted.

// cleanUpAndRelease is the whole pass. It returns nil once the finalizer is off.
func (e *Engine) cleanUpAndRelease(ctx context.Context, view client.Object, steps StepSource) blocker.List {
	return e.DeletionPass(ctx, view, func(ctx context.Context, remembered *Memory) blocker.List {
		live, blockers := e.LoadForCleanup(ctx, view)
		if blockers != nil {
			return blockers
		}
		blockers = runAndRelease(ctx, CleanupSpec{Subject: live, Memory: &remembered.Own, Steps: steps, Slow: NewSlowCalls(live, remembered)})
		return live.SaveBlockedCondition(ctx, blockers)
	})
}

// runAndRelease cleans up and releases an object that no other waits for.
func runAndRelease(ctx context.Context, spec CleanupSpec) blocker.List {
	c, blockers := RunCleanup(ctx, spec)
	if blockers != nil {
		return blockers
	}
	return c.Release(ctx)
}

// RunCleanup makes a cleanup and runs it.
func RunCleanup(ctx context.Context, spec CleanupSpec) (*Cleanup, blocker.List) {
	c, blockers := NewCleanup(ctx, spec)
	if blockers != nil {
		return nil, blockers
	}
	blockers = c.Run(ctx)
	return c, blockers
}

// LoadForCleanup reads view live, and blocks unless that has the finalizer and is
// not paused. A pause is saved in the conditions.
func (e *Engine) LoadForCleanup(ctx context.Context, view client.Object) (*Subject, blocker.List) {
	if !e.HasFinalizer(view) {
		return nil, blocker.Gone()
	}
	readAt := clock.Now(ctx)
	obj, err := e.Settings.Store.Reload(ctx, view)
	if err != nil {
		return nil, e.APIErrorOrGone("reading the object", err)
	}
	// On the fake client a replacement has the same, empty, UID.
	replaced := object.Deleting(view) && !object.Deleting(obj)
	if replaced || !e.HasFinalizer(obj) {
		return nil, blocker.Gone()
	}
	live, blockers := e.CheckMayCleanUp(ctx, obj, readAt)
	return live, live.SaveBlockedCondition(ctx, blockers)
}

// CheckMayCleanUp blocks if a live object, or its live Cluster, is paused, or a replace has wiped its record.
func (e *Engine) CheckMayCleanUp(ctx context.Context, obj client.Object, readAt time.Time) (*Subject, blocker.List) {
	state, err := e.Pauses.Checker.CheckLive(ctx, obj)
	live := newSubject(e, obj, state, readAt)
	live.Record, live.Unusable = e.RecordOf(ctx, obj)
	if err != nil {
		return live, e.Pauses.CheckFailed("checking for a pause", err)
	}
	if !state.CanCleanUp() {
		return live, e.Pauses.BlockedBy(ctx, obj, state)
	}
	if !live.Record.Restored || !e.HasFinalizer(obj) {
		return live, nil
	}
	_, blockers := live.EditRecord(ctx, func(*annotation.Part) {})
	if blockers != nil {
		return live, blockers
	}
	return live, blocker.Again("the record was put back")
}

// specForStayingObject blocks unless view, from which the caller has decided to clean up, is the stored version.
func (e *Engine) specForStayingObject(ctx context.Context, view client.Object) (CleanupSpec, blocker.List) {
	live, blockers := e.LoadForCleanup(ctx, view)
	if blockers != nil {
		return CleanupSpec{}, blockers
	}
	if live.Obj.GetResourceVersion() != view.GetResourceVersion() {
		return CleanupSpec{}, blocker.Again("the cache is behind")
	}
	return CleanupSpec{Subject: live, Memory: &CleanupMemory{}, Steps: StepSource{Plan: e.Spec.Plan}}, nil
}
