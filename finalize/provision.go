package finalize

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/pause"
)

// The stages of a pass over an object that is not being deleted.

const clearingProgress = "clearing the progress of an earlier cleanup"

// checkMayProvision blocks unless obj is active, and has the records that are its own and no others.
func (e *engine) checkMayProvision(ctx context.Context, obj client.Object) blocker.List {
	if blockers := e.checkNotPaused(ctx, obj); blockers != nil {
		e.rememberRecords(ctx, obj)
		return blockers
	}
	if blockers := e.checkNotACopy(obj); blockers != nil {
		e.reporter.Warn(ctx, obj, ReasonInvalidValue, blockers.Message())
		return blockers
	}
	return e.syncRecords(ctx, obj)
}

// checkNotPaused blocks unless obj may be provisioned, and keeps its Paused condition up to date.
func (e *engine) checkNotPaused(ctx context.Context, obj client.Object) blocker.List {
	state, err := e.spec.pause.Check(ctx, obj)
	if err != nil {
		return e.pauseCheckFailed("checking for a pause", err)
	}
	if !state.CanProvision() {
		return e.saveBlockedCondition(ctx, snapshot{obj: obj, pause: state}, e.pausedUntil(ctx, obj, state))
	}
	if e.conditionIsTrue(obj, capi.PausedCondition) {
		// A patch helper made after Guard would not notice a change in memory.
		_, err := e.writeConditions(ctx, snapshot{obj: obj, pause: state}, deletionStatus{})
		if err != nil {
			return e.apiErrorOrGone("saving the Paused condition", err)
		}
		return blocker.Again("no longer paused")
	}
	return nil
}

// ensureFinalizer blocks unless the finalizer is stored and obj is fit to provision from.
func (e *engine) ensureFinalizer(ctx context.Context, obj client.Object) blocker.List {
	// Dependencies come first: without them, an object with the finalizer could not be cleaned up.
	if blockers := e.secureDependencies(ctx, obj); blockers != nil {
		return blockers
	}
	wrote, err := e.forgetProgress(ctx, obj)
	if err != nil {
		return e.apiErrorOrGone(clearingProgress, err)
	}
	if wrote {
		return blocker.Again("the progress of an earlier cleanup was cleared")
	}
	if !e.spec.finalizer.UpToDateOn(obj) {
		blockers := e.addFinalizer(ctx, obj)
		if blockers != nil {
			return blockers
		}
	}
	return nil
}

// secureDependencies sees to what the cleanup will need, for an object that does not have the finalizer yet.
func (e *engine) secureDependencies(ctx context.Context, obj client.Object) blocker.List {
	if e.hasFinalizer(obj) {
		return nil
	}
	if blockers := e.checkPrecondition(ctx, obj); blockers != nil {
		return blockers
	}
	err := e.acquireHolds(ctx, obj)
	if err == nil {
		return nil
	}
	blockers := e.apiError("holding a dependency", err)
	log.FromContext(ctx).Info("Not provisioning yet", "message", blockers.Message())
	return blockers
}

// checkPrecondition passes over an object that has lost the finalizer, since that may have resources.
func (e *engine) checkPrecondition(ctx context.Context, obj client.Object) blocker.List {
	if e.spec.precondition == nil || e.mayHaveLostFinalizer(ctx, obj) {
		return nil
	}
	err := e.spec.precondition(ctx, obj)
	if err == nil {
		return nil
	}
	blockers := blocker.FromError(e.settings.policy.Classifier, ReasonPlanFailed, "before adding the finalizer", err)
	log.FromContext(ctx).Info("Not provisioning yet", "message", blockers.Message())
	return blockers
}

// addFinalizer stores the finalizer, and ends the pass unless the caller can safely go on with obj.
func (e *engine) addFinalizer(ctx context.Context, obj client.Object) blocker.List {
	write, err := e.settings.store.AddFinalizer(ctx, obj, e.spec.finalizer, e.isActiveByAnnotations)
	if err != nil {
		return e.apiErrorOrGone("adding the finalizer", err)
	}
	const added = "the finalizer was added"
	alreadyThere := write.After == nil // So obj is stale.
	if alreadyThere {
		return blocker.Again(added)
	}
	callerUpdatesNext := e.spec.samePass && e.settings.store.UsesUpdate()
	if e.spec.plan != nil && !callerUpdatesNext { // Around does this after the function.
		// A patch helper made after Guard would not notice a change in memory.
		e.tryWriteConditions(ctx, snapshot{obj: obj, pause: pause.Active}, deletionStatus{})
	}
	if !e.spec.samePass {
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
	obj.SetFinalizers(e.spec.finalizer.AddedTo(obj))
	return nil
}

// addFinalizerToRelated stores the finalizer on a parent or a dependency, for another object's pass.
func (e *engine) addFinalizerToRelated(ctx context.Context, related client.Object) error {
	_, err := e.settings.store.AddFinalizer(ctx, related, e.spec.finalizer, e.isActiveByAnnotations)
	return apistore.GoneAsChanged(err)
}
