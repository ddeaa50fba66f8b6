package engine

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/requeue"
)

// The ways in. Each is one whole pass over an object that has no parent.

// Guard stores the finalizer of an object that stays, and cleans up one that is deleted.
func (e *Engine) Guard(ctx context.Context, obj client.Object) Outcome {
	if blockers := e.Begin(ctx, obj); blockers != nil {
		return e.End(ctx, Result{Blockers: blockers})
	}
	if object.Deleting(obj) {
		blockers := e.cleanUpAndRelease(ctx, obj, StepSource{Plan: e.Spec.Plan})
		return e.EndDeletionPass(ctx, obj, blockers)
	}
	p := e.Provisioning(obj)
	blockers := p.Check(ctx)
	if blockers == nil {
		blockers = p.EnsureFinalizer(ctx, Family{})
	}
	if blockers == nil {
		e.Conditions.SetNotPaused(obj)
	}
	return e.EndProvisioningPass(ctx, obj, Result{Goal: LetCallerProceed, Blockers: blockers})
}

// Around is Guard for a function of the author's, which provisions and gives the steps.
func (e *Engine) Around(ctx context.Context, obj client.Object, fn aroundFunc) Outcome {
	if blockers := e.Begin(ctx, obj); blockers != nil {
		return e.End(ctx, Result{Blockers: blockers})
	}
	if object.Deleting(obj) {
		var asked reconcile.Result
		noteResult := func(ctx context.Context, obj client.Object, pass Pass) (_ reconcile.Result, err error) {
			asked, err = fn(ctx, obj, pass)
			return asked, err
		}
		blockers := e.cleanUpAndRelease(ctx, obj, StepSource{Around: noteResult})
		out := e.EndDeletionPass(ctx, obj, blockers)
		out.Result = requeue.WithOptionsOf(asked, out.Result)
		return out
	}
	p := e.Provisioning(obj)
	if blockers := p.Check(ctx); blockers != nil {
		return e.EndProvisioningPass(ctx, obj, Result{Blockers: blockers})
	}
	return e.EndProvisioningPass(ctx, obj, p.CallAround(ctx, fn, func(ctx context.Context) blocker.List { return p.EnsureFinalizer(ctx, Family{}) }))
}

// RollBack runs the plan of an object that stays, and keeps the finalizer.
func (e *Engine) RollBack(ctx context.Context, view client.Object) Outcome {
	if !e.HasFinalizer(view) {
		return e.End(ctx, Result{Blockers: blocker.Again("the object does not show the finalizer yet")})
	}
	isRetained := false
	blockers := e.DeletionPass(ctx, view, News{}, func(ctx context.Context, _ *Memory) blocker.List {
		spec, blockers := e.specForStayingObject(ctx, view)
		if blockers == nil {
			isRetained, blockers = e.runPlainly(ctx, spec, nil)
		}
		return blockers
	})
	if isRetained {
		blockers = blocker.Waiting(blocker.ReasonWaiting, "the deletion policy is retain, so nothing is rolled back")
	}
	return e.End(ctx, Result{Goal: LetCallerProceed, Blockers: blockers})
}

// RunOnLivingObject runs steps that the caller has made from view's spec, unless the object is retained.
func (e *Engine) RunOnLivingObject(ctx context.Context, view client.Object, steps StepsFor) (isRetained bool, _ blocker.List) {
	readAt := clock.Now(ctx)
	obj, err := e.Settings.Store.Reload(ctx, view)
	if err != nil {
		return false, e.APIError("reading the object", apistore.GoneAsChanged(err))
	}
	if obj.GetGeneration() != view.GetGeneration() || !e.HasFinalizer(obj) {
		return false, blocker.Again("the cache is behind")
	}
	live, blockers := e.CheckMayCleanUp(ctx, obj, readAt)
	if blockers == nil {
		isRetained, blockers = e.runPlainly(ctx, CleanupSpec{Subject: live, Memory: &CleanupMemory{}}, steps)
	}
	if blockers.IsGone() {
		blockers = blocker.Again("the object is gone")
	}
	return isRetained, blockers
}

// runPlainly never gives up. With no steps, it runs the object's own plan.
func (e *Engine) runPlainly(ctx context.Context, spec CleanupSpec, steps StepsFor) (isRetained bool, _ blocker.List) {
	if e.AddParent != nil {
		blockers := e.AddParent(ctx, &spec)
		if blockers != nil && blockers[0].Reason == blocker.ReasonRetainVanished {
			return true, nil
		}
		if blockers != nil {
			return false, blockers
		}
	}
	if steps != nil {
		spec.Steps = StepSource{Plan: func(context.Context, client.Object) (StepsFor, error) { return steps, nil }}
	}
	spec.Plain = true
	c, blockers := NewCleanup(ctx, spec)
	if blockers != nil && blockers[0].Reason != blocker.ReasonRetainVanished {
		return false, blockers
	}
	if blockers != nil || c.GiveUp.LeavesCloudUntouched() {
		return true, nil
	}
	c.GiveUp = plan.GiveUpPolicy{}
	return false, c.Run(ctx)
}

// Disown cleans up and releases an object that is no longer wanted, if it is this instance's.
func (e *Engine) Disown(ctx context.Context, view client.Object) Outcome {
	if !e.HasFinalizer(view) || e.isAnothers(ctx, view) {
		return e.End(ctx, Result{Goal: ReleaseObject})
	}
	e.Watches.noteGiven(ctx, view)
	if blockers := e.checkInstanceIsKnown(ctx, view); blockers != nil {
		return e.End(ctx, Result{Blockers: blockers})
	}
	if object.Deleting(view) {
		return e.Guard(ctx, view)
	}
	blockers := e.DeletionPass(ctx, view, News{}, func(ctx context.Context, remembered *Memory) blocker.List {
		spec, blockers := e.specForStayingObject(ctx, view)
		if blockers != nil {
			return blockers
		}
		// The object may be provisioned again between passes, so it keeps only its place in line.
		last := remembered.Own
		remembered.Own = CleanupMemory{Inputs: last.Inputs, refusal: last.refusal, place: last.place, refusals: last.refusals}
		spec.Memory = &remembered.Own
		return runAndRelease(ctx, spec)
	})
	return e.End(ctx, Result{Goal: ReleaseObject, Blockers: blockers})
}
