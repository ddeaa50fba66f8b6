package engine

import (
	"cmp"
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/pause"
)

// provisioning has the stages of a pass over an object that is not being deleted: Check, and then EnsureFinalizer.
type provisioning struct {
	engine *Engine
	// obj is the caller's, so it may be stale or have unsaved changes.
	obj client.Object
}

// Provisioning begins such a pass.
func (e *Engine) Provisioning(obj client.Object) provisioning {
	return provisioning{engine: e, obj: obj}
}

// Check blocks unless obj is active, and has a record that is whole and its own.
func (p provisioning) Check(ctx context.Context) blocker.List {
	e, obj := p.engine, p.obj
	state, err := e.Pauses.Checker.Check(ctx, obj)
	if err != nil {
		e.Records.Remember(ctx, obj)
		return e.Pauses.CheckFailed("checking for a pause", err)
	}
	if blockers := e.Attend(ctx, obj, state); blockers != nil {
		return blockers
	}
	if blockers := p.checkNotPaused(ctx, state); blockers != nil {
		return blockers
	}
	_, blockers := e.RecordOf(ctx, obj)
	if blockers != nil {
		e.Reporter.Warn(ctx, obj, blocker.ReasonInvalidValue, blockers.Message())
	}
	return blockers
}

// checkNotPaused blocks unless obj may be provisioned, and keeps its Paused condition up to date.
func (p provisioning) checkNotPaused(ctx context.Context, state pause.State) blocker.List {
	e, obj := p.engine, p.obj
	if !state.CanProvision() {
		return e.Conditions.SaveBlocked(ctx, Snapshot{Obj: obj, pause: state}, e.Pauses.BlockedBy(ctx, obj, state))
	}
	if e.Conditions.IsTrue(obj, capi.PausedCondition) || e.Conditions.saysUnguarded(obj) {
		// A patch helper made after Guard would not notice a change in memory.
		_, err := e.Conditions.write(ctx, Snapshot{Obj: obj, pause: state}, deletionStatus{})
		if err != nil {
			return e.APIErrorOrGone("saving the Paused condition", err)
		}
		return blocker.Again("no longer paused")
	}
	return nil
}

// EnsureFinalizer blocks unless the finalizer and the record are stored, and obj is fit to provision from.
func (p provisioning) EnsureFinalizer(ctx context.Context, family Family) blocker.List {
	e, obj := p.engine, p.obj
	// Dependencies come first: without them, an object with the finalizer could not be cleaned up.
	if !e.HasFinalizer(obj) {
		done, blockers := p.SecureDependencies(ctx)
		defer done()
		if blockers != nil {
			return blockers
		}
	}
	write, blockers := e.StoreFinalizer(ctx, obj, family)
	switch {
	case blockers != nil:
		return blockers
	case write.After != nil:
		return p.goOnAfter(ctx, write)
	case write.Before != obj, p.isBetweenWrites(ctx):
		return blocker.Again("the cache is behind")
	case e.Records.IsBackupDue(ctx, obj):
		return p.saveBackup(ctx)
	}
	return nil
}

// isBetweenWrites reports whether obj has the finalizer, and not yet the status that was written with it. If the caller
// provisioned from that, the status would start another pass at once, before the cache shows the IDs of what was made.
func (p provisioning) isBetweenWrites(ctx context.Context) bool {
	version, found := p.engine.betweenWrites.Renew(clock.Now(ctx), p.obj.GetUID())
	if found && version != p.obj.GetResourceVersion() {
		p.engine.betweenWrites.Forget(p.obj.GetUID())
		return false
	}
	return found
}

// saveBackup ends the pass unless the write has failed, which a later pass makes good.
func (p provisioning) saveBackup(ctx context.Context) blocker.List {
	stored := p.engine.Conditions.SaveBackup(ctx, Snapshot{Obj: p.obj, pause: pause.Active})
	if stored == nil || stored.GetResourceVersion() == p.obj.GetResourceVersion() {
		return nil
	}
	return blocker.Again("the record was copied to the status")
}

// SecureDependencies sees to what the cleanup will need, for an object that does not
// have the finalizer yet. Call done, in any case, once the finalizer is stored.
func (p provisioning) SecureDependencies(ctx context.Context) (done func(), _ blocker.List) {
	e, obj := p.engine, p.obj
	if blockers := p.checkPrecondition(ctx); blockers != nil {
		return func() {}, blockers
	}
	done, err := e.AcquireHolds(ctx, obj)
	if err == nil {
		return done, nil
	}
	return done, e.APIError("holding a dependency", err)
}

// checkPrecondition passes over an object that may have resources already.
func (p provisioning) checkPrecondition(ctx context.Context) blocker.List {
	e, obj := p.engine, p.obj
	if e.Spec.Precondition == nil || e.HasFinalizer(obj) || e.mayHaveResources(ctx, obj) {
		return nil
	}
	err := e.Spec.Precondition(ctx, obj)
	if err == nil {
		return nil
	}
	return e.BlockedBy(blocker.ReasonPlanFailed, "before adding the finalizer", err)
}

// goOnAfter ends the pass that has stored the finalizer or the record, unless the caller can safely go on with obj.
func (p provisioning) goOnAfter(ctx context.Context, write apistore.Write) blocker.List {
	e, obj := p.engine, p.obj
	again := blocker.Again("the finalizer was added")
	if e.Spec.Finalizer.UpToDateOn(write.Before) {
		again = blocker.Again("the record was written")
	}
	callerUpdatesNext := e.Spec.SamePass && e.Settings.Store.UsesUpdate()
	if e.Spec.Plan != nil && !callerUpdatesNext && !e.HasFinalizer(write.Before) { // Around does this after the function.
		// A patch helper made after Guard would not notice a change in memory.
		stored := e.Conditions.tryWrite(ctx, Snapshot{Obj: obj, pause: pause.Active}, deletionStatus{})
		if between := write.After.GetResourceVersion(); stored != nil && stored.GetResourceVersion() != between {
			e.betweenWrites.Put(clock.Now(ctx), obj.GetUID(), &between)
		}
		if e.Spec.SamePass {
			e.Conditions.ShareBackup(stored, obj)
		}
	}
	// Handing a newer resourceVersion to a stale object would let the caller's Update erase what it has not seen.
	isStale := write.Before.GetResourceVersion() != obj.GetResourceVersion()
	if !e.Spec.SamePass || callerUpdatesNext && isStale {
		return again
	}
	if callerUpdatesNext {
		e.ShareWrite(write, obj)
		obj.SetFinalizers(write.After.GetFinalizers())
		e.Conditions.SetBackup(ctx, write.After, obj)
	}
	return nil
}

// EnsureFinalizerOnRelated stores the finalizer on a live parent or dependency, for another object's pass, which goes on.
func (e *Engine) EnsureFinalizerOnRelated(ctx context.Context, related client.Object, family Family) blocker.List {
	write, blockers := e.StoreFinalizer(ctx, related, family)
	if blockers.IsGone() {
		return blocker.Again("it is gone")
	}
	if stored := cmp.Or(write.After, write.Before); blockers == nil && e.Records.IsBackupDue(ctx, stored) {
		e.Conditions.SaveBackup(ctx, Snapshot{Obj: stored})
	}
	return blockers
}
