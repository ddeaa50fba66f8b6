package engine

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/capi"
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

// ClearingProgress names ForgetProgress in messages.
const ClearingProgress = "clearing the progress of an earlier cleanup"

// Check blocks unless obj is active, and has the records that are its own and no others.
func (p provisioning) Check(ctx context.Context) blocker.List {
	e, obj := p.engine, p.obj
	if blockers := p.checkNotPaused(ctx); blockers != nil {
		e.Records.Remember(ctx, obj)
		return blockers
	}
	if blockers := e.Records.CheckNotACopy(obj); blockers != nil {
		e.Reporter.Warn(ctx, obj, blocker.ReasonInvalidValue, blockers.Message())
		return blockers
	}
	return e.Records.Sync(ctx, obj)
}

// checkNotPaused blocks unless obj may be provisioned, and keeps its Paused condition up to date.
func (p provisioning) checkNotPaused(ctx context.Context) blocker.List {
	e, obj := p.engine, p.obj
	state, err := e.Pauses.Checker.Check(ctx, obj)
	if err != nil {
		return e.Pauses.CheckFailed("checking for a pause", err)
	}
	if !state.CanProvision() {
		return e.Conditions.SaveBlocked(ctx, Snapshot{Obj: obj, pause: state}, e.Pauses.BlockedBy(ctx, obj, state))
	}
	if e.Conditions.IsTrue(obj, capi.PausedCondition) {
		// A patch helper made after Guard would not notice a change in memory.
		_, err := e.Conditions.write(ctx, Snapshot{Obj: obj, pause: state}, deletionStatus{})
		if err != nil {
			return e.APIErrorOrGone("saving the Paused condition", err)
		}
		return blocker.Again("no longer paused")
	}
	return nil
}

// EnsureFinalizer blocks unless the finalizer is stored and obj is fit to provision from.
func (p provisioning) EnsureFinalizer(ctx context.Context) blocker.List {
	e, obj := p.engine, p.obj
	// Dependencies come first: without them, an object with the finalizer could not be cleaned up.
	if blockers := p.SecureDependencies(ctx); blockers != nil {
		return blockers
	}
	wrote, err := e.ForgetProgress(ctx, obj)
	if err != nil {
		return e.APIErrorOrGone(ClearingProgress, err)
	}
	if wrote {
		return blocker.Again("the progress of an earlier cleanup was cleared")
	}
	if !e.Spec.Finalizer.UpToDateOn(obj) {
		blockers := p.addFinalizer(ctx)
		if blockers != nil {
			return blockers
		}
	}
	return nil
}

// SecureDependencies sees to what the cleanup will need, for an object that does not have the finalizer yet.
func (p provisioning) SecureDependencies(ctx context.Context) blocker.List {
	e, obj := p.engine, p.obj
	if e.HasFinalizer(obj) {
		return nil
	}
	if blockers := p.checkPrecondition(ctx); blockers != nil {
		return blockers
	}
	err := e.acquireHolds(ctx, obj)
	if err == nil {
		return nil
	}
	blockers := e.APIError("holding a dependency", err)
	log.FromContext(ctx).Info("Not provisioning yet", "message", blockers.Message())
	return blockers
}

// checkPrecondition passes over an object that has lost the finalizer, since that may have resources.
func (p provisioning) checkPrecondition(ctx context.Context) blocker.List {
	e, obj := p.engine, p.obj
	if e.Spec.Precondition == nil || e.Watches.mayHaveLostFinalizer(ctx, obj) {
		return nil
	}
	err := e.Spec.Precondition(ctx, obj)
	if err == nil {
		return nil
	}
	blockers := blocker.FromError(e.Settings.Policy.Classifier, blocker.ReasonPlanFailed, "before adding the finalizer", err)
	log.FromContext(ctx).Info("Not provisioning yet", "message", blockers.Message())
	return blockers
}

// addFinalizer stores the finalizer, and ends the pass unless the caller can safely go on with obj.
func (p provisioning) addFinalizer(ctx context.Context) blocker.List {
	e, obj := p.engine, p.obj
	write, err := e.Settings.Store.AddFinalizer(ctx, obj, e.Spec.Finalizer, e.Pauses.IsActive)
	if err != nil {
		return e.APIErrorOrGone("adding the finalizer", err)
	}
	const added = "the finalizer was added"
	alreadyThere := write.After == nil // So obj is stale.
	if alreadyThere {
		return blocker.Again(added)
	}
	callerUpdatesNext := e.Spec.SamePass && e.Settings.Store.UsesUpdate()
	if e.Spec.Plan != nil && !callerUpdatesNext { // Around does this after the function.
		// A patch helper made after Guard would not notice a change in memory.
		e.Conditions.tryWrite(ctx, Snapshot{Obj: obj, pause: pause.Active}, deletionStatus{})
	}
	if !e.Spec.SamePass {
		return blocker.Again(added)
	}
	if !callerUpdatesNext {
		return nil
	}
	// Handing a newer resourceVersion to a stale object would let the
	// caller's Update erase what it has not seen.
	if write.Before.GetResourceVersion() != obj.GetResourceVersion() {
		return blocker.Again(added)
	}
	obj.SetResourceVersion(write.After.GetResourceVersion())
	obj.SetFinalizers(e.Spec.Finalizer.AddedTo(obj))
	return nil
}

// AddFinalizerToRelated stores the finalizer on a parent or a dependency, for another object's pass.
func (e *Engine) AddFinalizerToRelated(ctx context.Context, related client.Object) error {
	_, err := e.Settings.Store.AddFinalizer(ctx, related, e.Spec.Finalizer, e.Pauses.IsActive)
	return apistore.GoneAsChanged(err)
}

// acquireHolds makes sure that each of user's dependencies is held.
func (e *Engine) acquireHolds(ctx context.Context, user client.Object) error {
	for _, h := range e.Holds {
		err := h.Acquire(ctx, user)
		if err != nil {
			return err
		}
	}
	return nil
}
