package engine

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

// The stages of a pass over an object that is being deleted.

// cleanUpAndRelease is the whole pass. It returns nil once the finalizer is off.
func (e *Engine) cleanUpAndRelease(ctx context.Context, view client.Object, steps StepSource) blocker.List {
	return e.DeletionPass(ctx, view, News{}, func(ctx context.Context, remembered *Memory) blocker.List {
		live, blockers := e.LoadForCleanup(ctx, view, remembered)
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
func (e *Engine) LoadForCleanup(ctx context.Context, view client.Object, remembered *Memory) (*Subject, blocker.List) {
	if !e.HasFinalizer(view) {
		return nil, blocker.Gone()
	}
	if blockers := e.lookAtCRDs(ctx, view, &remembered.crds); blockers != nil {
		return nil, blockers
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
	if object.Deleting(obj) && !object.Deleting(view) { // The CRDs have not been looked at.
		return nil, blocker.Again("the cache is behind")
	}
	live, blockers := e.CheckMayCleanUp(ctx, obj, readAt)
	live.crds = remembered.crds
	if blockers == nil {
		live.noteDeletedCRD(ctx)
	}
	return live, live.SaveBlockedCondition(ctx, blockers)
}

// noteDeletedCRD keeps the hold across a restart, by when the CRD may be back. After a failure, memory keeps it meanwhile.
func (s *Subject) noteDeletedCRD(ctx context.Context) {
	orders, _ := s.Engine.OwnGiveUpPolicy(ctx, s.Obj)
	if s.crds.deleted == "" || s.Record.Own.DeletedCRD != "" || s.Unusable != nil || orders.Destroy || orders.CauseForAll() != "" {
		return
	}
	if _, blockers := s.EditRecord(ctx, func(own *annotation.Part) { own.DeletedCRD = s.crds.deleted }); blockers != nil {
		log.FromContext(ctx).Info("Cannot note the deleted CRD in the record", "cause", blockers.Message())
	}
}

// CheckMayCleanUp blocks if a live object, or its live Cluster, is paused, or a replace has wiped its record.
func (e *Engine) CheckMayCleanUp(ctx context.Context, obj client.Object, readAt time.Time) (*Subject, blocker.List) {
	state, err := e.checkPauseLive(ctx, obj)
	live := newSubject(e, obj, state, readAt)
	live.Record, live.Unusable = e.RecordOf(ctx, obj)
	if err != nil {
		return live, e.Pauses.CheckFailed("checking for a pause", err)
	}
	if state == pause.External && e.HasFinalizer(obj) {
		return live, e.checkExternalIsRetained(obj)
	}
	var noted blocker.List
	if live.Unusable == nil && !e.Spec.KeepsNoRecord {
		noted = e.noteClusterPause(ctx, obj, state, live.Record)
	}
	if !state.CanCleanUp() {
		e.pausedInCleanup.Put(clock.Now(ctx), obj.GetUID(), &struct{}{})
		return live, e.Pauses.BlockedBy(ctx, obj, state)
	}
	if noted != nil || !e.HasFinalizer(obj) {
		return live, noted
	}
	return live, live.resume(ctx)
}

// checkPauseLive takes an uninstalled Cluster API for a missing Cluster.
func (e *Engine) checkPauseLive(ctx context.Context, obj client.Object) (pause.State, error) {
	state, err := e.Pauses.Checker.CheckLive(ctx, obj)
	if err != nil && e.isClusterAPIUninstalled(ctx, obj, err) {
		return pause.ClusterMissing, nil
	}
	return state, err
}

// checkExternalIsRetained is for an object that was handed to someone else after it got the finalizer.
func (e *Engine) checkExternalIsRetained(obj client.Object) blocker.List {
	if _, isPaused := obj.GetAnnotations()[capi.PausedAnnotation]; e.IsRetained(obj) && !isPaused {
		return nil
	}
	return blocker.WaitingFor(blocker.PausedPoll, blocker.ReasonPaused, pause.External.String()+", and the object has this controller's finalizer. "+
		"To release it and keep its resources, run: "+annotation.Command(e.IdentityOf(obj), annotation.DeletionPolicyKey, "retain"))
}

// resume puts back a record that a replace has wiped, and starts the deadlines afresh after a pause. It ends the pass if it writes.
func (s *Subject) resume(ctx context.Context) blocker.List {
	e, now := s.Engine, clock.Now(ctx)
	_, wasPaused := e.pausedInCleanup.Renew(now, s.Obj.GetUID())
	hasDeadline := e.Settings.Deadline != 0 && object.Deleting(s.Obj)
	for _, progress := range s.Record.Own.Progress {
		hasDeadline = hasDeadline || len(progress.Blocked) > 0
	}
	restarts := hasDeadline && s.Unusable == nil && !e.Spec.KeepsNoRecord && (wasPaused || e.Conditions.IsTrue(s.Obj, capi.PausedCondition))
	if !restarts && !s.Record.Restored {
		e.pausedInCleanup.Forget(s.Obj.GetUID())
		return nil
	}
	_, blockers := s.EditRecord(ctx, func(own *annotation.Part) {
		if restarts {
			e.restartDeadlines(own, now)
		}
	})
	if blockers != nil {
		return blockers
	}
	e.pausedInCleanup.Forget(s.Obj.GetUID())
	e.Conditions.tryWrite(ctx, s.snapshot(), deletionStatus{})
	return blocker.Again("the record was written")
}

// specForStayingObject blocks unless view, from which the caller has decided to clean up, is the stored version.
func (e *Engine) specForStayingObject(ctx context.Context, view client.Object) (CleanupSpec, blocker.List) {
	live, blockers := e.LoadForCleanup(ctx, view, &Memory{})
	if blockers != nil {
		return CleanupSpec{}, blockers
	}
	if live.Obj.GetResourceVersion() != view.GetResourceVersion() {
		return CleanupSpec{}, blocker.Again("the cache is behind")
	}
	return CleanupSpec{Subject: live, Memory: &CleanupMemory{}, Steps: StepSource{Plan: e.Spec.Plan}}, nil
}
