package engine

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/object"
)

// The ways in. Each is one whole pass over an object that has no parent.

// Guard stores the finalizer of an object that stays, and cleans up one that is deleted.
func (e *Engine) Guard(ctx context.Context, obj client.Object) Outcome {
	if object.Deleting(obj) {
		blockers := e.cleanUpAndRelease(ctx, obj, StepSource{Plan: e.Spec.Plan})
		return e.EndDeletionPass(ctx, obj, blockers)
	}
	p := e.Provisioning(obj)
	blockers := p.Check(ctx)
	if blockers == nil {
		blockers = p.EnsureFinalizer(ctx)
	}
	if blockers == nil {
		e.Conditions.SetNotPaused(obj)
	}
	return e.End(ctx, Result{Goal: LetCallerProceed, Blockers: blockers})
}

// Around is Guard for a function of the author's, which provisions and gives the steps.
func (e *Engine) Around(ctx context.Context, obj client.Object, fn aroundFunc) Outcome {
	if object.Deleting(obj) {
		blockers := e.cleanUpAndRelease(ctx, obj, StepSource{Around: fn})
		return e.EndDeletionPass(ctx, obj, blockers)
	}
	p := e.Provisioning(obj)
	if blockers := p.Check(ctx); blockers != nil {
		return e.End(ctx, Result{Blockers: blockers})
	}
	return e.End(ctx, p.CallAround(ctx, fn, p.EnsureFinalizer))
}

// RollBack runs the plan of an object that stays, and keeps the finalizer.
// AddParent, which may be nil, lets a member's parent stop the rollback.
func (e *Engine) RollBack(ctx context.Context, view client.Object, addParent func(context.Context, *CleanupSpec) blocker.List) Outcome {
	ctx, endPass := context.WithCancel(ctx)
	defer endPass()
	if !e.HasFinalizer(view) {
		return e.End(ctx, Result{Blockers: blocker.Again("the object does not show the finalizer yet")})
	}
	spec, blockers := e.specForStayingObject(ctx, view)
	if blockers == nil && addParent != nil {
		blockers = addParent(ctx, &spec)
	}
	if blockers == nil {
		spec.rollback = true
		_, blockers = RunCleanup(ctx, spec)
	}
	return e.End(ctx, Result{Goal: LetCallerProceed, Blockers: blockers})
}

// Disown cleans up and releases an object that nobody has deleted.
func (e *Engine) Disown(ctx context.Context, view client.Object) Outcome {
	ctx, endPass := context.WithCancel(ctx)
	defer endPass()
	spec, blockers := e.specForStayingObject(ctx, view)
	if blockers == nil {
		blockers = runAndRelease(ctx, spec)
	}
	return e.End(ctx, Result{Goal: ReleaseObject, Blockers: blockers})
}
