package engine

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/requeue"
)

// aroundCleanup is the state of a Pass over an object that is cleaned up.
type aroundCleanup struct {
	cleanup *Cleanup
	opts    plan.Options
	// working is the function's own copy of the live object.
	working client.Object
	read    client.Object

	called   bool
	blockers blocker.List
	// returned is the error that CleanUp gave the function.
	returned error
}

// runAround calls the author's function, which runs the steps by Pass.CleanUp.
func (c *Cleanup) runAround(ctx context.Context, opts plan.Options) blocker.List {
	s := c.Spec.Subject
	read := s.newestWithSameInput()
	a := &aroundCleanup{cleanup: c, opts: opts, read: read, working: object.Copy(read)}
	c.working = a.working

	var result reconcile.Result
	err := plan.Recover(ctx, func(ctx context.Context) (err error) {
		result, err = c.Spec.Steps.Around(ctx, a.working, Pass{Cleanup: a})
		return err
	})

	if c.Complete {
		c.Spec.Memory.noteCleaned()
	}
	s.OwnWrites = &plan.OwnWrites{Read: read, Left: a.working, CleanedBefore: c.Spec.Memory.cleanedBefore}
	if !a.called {
		return c.holdOrAbandonAll(ctx, a.withoutCleanup(result, err))
	}
	afterwards := a.afterCleanup(result, err)
	if a.blockers != nil {
		return append(a.blockers, afterwards...)
	}
	if afterwards != nil && (c.GiveUp.AnyStepCause == "" || ctx.Err() != nil) {
		c.Complete = false
		return a.countConflict(ctx, afterwards)
	}
	return nil
}

// countConflict treats a save of the function's that has lost to another writer as it would a release, so that a long series is named.
func (a *aroundCleanup) countConflict(ctx context.Context, blockers blocker.List) blocker.List {
	c := a.cleanup
	if blockers[0].Reason != blocker.ReasonRequeued || c.GiveUp.CauseForAll() != "" {
		return blockers
	}
	newer, err := c.Engine.Settings.Store.Reload(ctx, a.read)
	if err != nil || newer.GetResourceVersion() == a.working.GetResourceVersion() { // The conflict was on another object.
		return blockers
	}
	return c.CountLoss(ctx, newer, blockers)
}

// RunSteps is Pass.CleanUp.
func (a *aroundCleanup) RunSteps(ctx context.Context, authored StepsFor) (reconcile.Result, error) {
	c, e := a.cleanup, a.cleanup.Engine
	if a.called {
		c.Complete = false
		a.blockers = blocker.Invalid(blocker.ReasonInvalidPlan, errors.New("CleanUp was called twice in one pass: give it all the steps at once"))
	} else {
		a.called = true
		e.Conditions.putBack(a.read, a.working)
		a.blockers = c.bindAndRun(ctx, authored, a.opts)
	}
	if a.blockers == nil {
		return reconcile.Result{}, nil
	}
	if a.blockers.IsGone() {
		return reconcile.Result{RequeueAfter: blocker.Soon}, nil
	}
	next := a.blockers.Requeue(e.Settings.Policy)
	if next.After > 0 {
		return reconcile.Result{RequeueAfter: next.After}, nil
	}
	a.returned = next.Failures
	return reconcile.Result{}, a.returned
}

// withoutCleanup says why a function has returned before it asked for the cleanup.
func (a *aroundCleanup) withoutCleanup(result reconcile.Result, err error) blocker.List {
	if err != nil {
		return a.cleanup.Engine.BlockedBy(blocker.ReasonPlanFailed, "the controller's cleanup", err)
	}
	return blocker.WaitingFor(result.RequeueAfter, blocker.ReasonWaiting, "the controller's cleanup is not finished: it has not called CleanUp yet")
}

// afterCleanup says what the function has added to the result of CleanUp, such as the error of a deferred save.
func (a *aroundCleanup) afterCleanup(result reconcile.Result, err error) blocker.List {
	if a.blockers.IsGone() {
		return nil
	}
	if err != nil && !isOnly(err, a.returned) {
		reason := blocker.ReasonStepFailed
		if errtree.FromKubernetes(err) {
			reason = blocker.ReasonAPIError
		}
		return a.cleanup.Engine.BlockedBy(reason, "after the steps", err)
	}
	if a.blockers == nil && requeue.IsAsked(result) {
		return blocker.WaitingFor(result.RequeueAfter, blocker.ReasonWaiting, "the steps are done, but the controller has asked for another pass")
	}
	return nil
}
