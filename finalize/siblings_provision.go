package finalize

import (
	"cmp"
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/waiting"
)

// ReconcileMember is the body of the members' Reconcile, after the member is read:
//
//	return r.siblings.ReconcileMember(ctx, member, r.provision).Result()
//
// It calls provision once both finalizers are stored and a live read shows
// that the parent is not deleting. Teardown cannot start during that call, so
// provision must also save what it made. Members of one parent may be in
// provision at the same time. Its error goes through retry.Result.
//
// A member that is deleted alone is cleaned up here, and the last one also
// cleans the shared resources and lets go of the parent. So is a member whose
// parent is gone. While the parent is torn down, a member only waits.
//
// The outcome never proceeds: all that could be done has been.
func (s *Siblings[P, M]) ReconcileMember(ctx context.Context, member M, provision func(ctx context.Context, parent P, member M) (reconcile.Result, error)) Outcome {
	g := s.group
	switch {
	case object.IsNil(member):
		return g.members.outcome(ctx, passResult{blockers: nilObject()})
	case g.memberAround != nil:
		return g.members.misuse(ctx, "SiblingsConfig.Reconcile is set: call Around in place of ReconcileMember")
	case provision == nil && !object.Deleting(member):
		return g.members.misuse(ctx, "the provision function is nil")
	}
	return g.reconcileMember(ctx, member, func(parent client.Object) passResult {
		if blockers := g.ensureBothFinalizers(ctx, parent, member); blockers != nil {
			return passResult{blockers: blockers}
		}
		g.members.setNotPaused(member)
		result, err := provision(ctx, parent.(P), member)
		if err != nil {
			return passResult{blockers: g.members.blockedBy(blocker.ReasonStepFailed, "provisioning", err)}
		}
		return passResult{goal: nothingMore, requested: result}
	})
}

// Around is [Siblings.ReconcileMember] for members that are written in the form
// of [Finalizer.Around]. It calls [SiblingsConfig.Reconcile], both to provision
// and to clean up. [Pass.EnsureFinalizer] stores the parent's finalizer too.
func (s *Siblings[P, M]) Around(ctx context.Context, member M) Outcome {
	g := s.group
	switch {
	case object.IsNil(member):
		return g.members.outcome(ctx, passResult{blockers: nilObject()})
	case g.memberAround == nil:
		return g.members.misuse(ctx, "Around needs SiblingsConfig.Reconcile; with a Plan, call ReconcileMember")
	}
	return g.reconcileMember(ctx, member, func(parent client.Object) passResult {
		return g.members.provisionAround(ctx, member, g.memberSteps(parent).around, func(ctx context.Context) blocker.List {
			return g.ensureBothFinalizers(ctx, parent, member)
		})
	})
}

// provisionFunc stores both finalizers and provisions, under a live parent and its lock.
type provisionFunc func(parent client.Object) passResult

func (g *siblingGroup) reconcileMember(ctx context.Context, member client.Object, provision provisionFunc) Outcome {
	if object.Deleting(member) {
		blockers := g.deleteMember(ctx, member)
		return g.members.endDeletionPass(ctx, member, blockers)
	}
	pass, orphaned := g.provisionMember(ctx, member, provision)
	if orphaned {
		blockers := g.deleteMember(ctx, member)
		pass = passResult{goal: releaseObject, blockers: blockers}
	}
	return g.members.outcome(ctx, pass)
}

// provisionMember calls provision if that is safe. A member is orphaned if it
// has the finalizer, and no teardown will ever come for it.
func (g *siblingGroup) provisionMember(ctx context.Context, member client.Object, provision provisionFunc) (_ passResult, orphaned bool) {
	ref, blockers := g.parentToProvisionUnder(ctx, member)
	if blockers != nil {
		return passResult{blockers: blockers}, false
	}
	unlock, ok := g.locks.TryRLock(ref.key)
	if !ok {
		return passResult{blockers: blocker.Again("a teardown is running")}, false
	}
	defer unlock()

	parent, err := g.link.getLiveParent(ctx, ref)
	switch {
	case errors.Is(err, apistore.ErrGone):
		log.FromContext(ctx).Info("The parent does not exist", "parent", g.link.describe(ref))
		missing := blocker.Waiting(blocker.ReasonNoParent, g.link.describe(ref)+" does not exist")
		blockers, orphaned = g.untilAnotherParent(ctx, member, ref, missing), g.members.hasFinalizer(member)
	case err != nil:
		blockers = g.members.apiError("reading "+g.link.describe(ref), err)
	case g.awaitsTeardown(parent):
		blockers = g.waitingForTeardown(ref)
	case object.Deleting(parent):
		blockers, orphaned = g.untilAnotherParent(ctx, member, ref, g.waitingForTeardown(ref)), g.members.hasFinalizer(member)
	default:
		blockers = g.checkBothActive(ctx, parent, member, ref)
	}
	if blockers != nil {
		return passResult{blockers: blockers}, orphaned
	}
	return provision(parent), false
}

// parentToProvisionUnder makes the checks that need no lock.
func (g *siblingGroup) parentToProvisionUnder(ctx context.Context, member client.Object) (parentRef, blocker.List) {
	if blockers := g.members.checkMayProvision(ctx, member); blockers != nil {
		return parentRef{}, blockers
	}
	if blockers := g.checkCacheShowsNoTeardown(ctx, member); blockers != nil { // Stay out of the lock, so that the teardown gets it.
		return parentRef{}, blockers
	}
	ref, err := g.link.parentOf(ctx, member)
	if err == nil && ref.isNone() {
		err = linkError("the object names no " + g.parents.spec.kind.Name() + ": it needs an owner reference, or what Label or ParentOf looks for")
	}
	if err != nil {
		return parentRef{}, g.linkBlockers(err)
	}
	return ref, nil
}

// untilAnotherParent makes a member whose parent is done with wait without steady polling.
// A parent of that UID never comes back. One of that name may, ever less likely
// as the member ages, and Siblings.Watch then wakes it anyway.
func (g *siblingGroup) untilAnotherParent(ctx context.Context, member client.Object, ref parentRef, why blocker.List) blocker.List {
	if ref.uid != "" {
		return blocker.Idle(why[0].Reason, why[0].Message)
	}
	poll := cmp.Or(g.members.settings.policy.Poll, waiting.DefaultPoll)
	age := clock.Now(ctx).Sub(member.GetCreationTimestamp().Time)
	return blocker.WaitingFor(max(poll, age), why[0].Reason, why[0].Message)
}

// checkBothActive blocks if the parent is paused, or the view of the member is out of date.
func (g *siblingGroup) checkBothActive(ctx context.Context, parent, member client.Object, ref parentRef) blocker.List {
	state, err := g.parents.spec.pause.Check(ctx, parent)
	if err != nil {
		return g.members.pauseCheckFailed("checking "+g.link.describe(ref)+" for a pause", err)
	}
	if !state.CanProvision() {
		return g.parents.pausedUntil(ctx, parent, state).About(g.link.describe(ref))
	}
	if blockers := g.checkViewIsCurrent(ctx, member, ref); blockers != nil {
		return blockers
	}
	return g.clearOrphaned(ctx, member)
}

// ensureBothFinalizers stores the parent's finalizer, then the member's.
func (g *siblingGroup) ensureBothFinalizers(ctx context.Context, parent, member client.Object) blocker.List {
	// A member may have been an orphan, and a last member may have begun on the shared steps.
	g.members.memory.Forget(member.GetUID())
	g.parents.memory.Forget(parent.GetUID())
	_, err := g.parents.forgetProgress(ctx, parent)
	if err != nil {
		return g.members.apiError(clearingProgress, apistore.GoneAsChanged(err))
	}
	if !g.parents.spec.finalizer.UpToDateOn(parent) {
		// Without the member's dependencies, the shared steps might never be able to run.
		if blockers := g.members.secureDependencies(ctx, member); blockers != nil {
			return blockers
		}
		err := g.parents.addFinalizerToRelated(ctx, parent)
		if err != nil {
			return g.members.apiError("adding the finalizer to "+g.link.describe(refTo(parent)), err)
		}
	}
	return g.members.ensureFinalizer(ctx, member)
}

// checkViewIsCurrent blocks if the cache does not show yet that a member was
// deleted, released, paused or given to another parent.
func (g *siblingGroup) checkViewIsCurrent(ctx context.Context, view client.Object, ref parentRef) blocker.List {
	live, err := g.members.settings.store.Reload(ctx, view)
	if err != nil {
		return g.members.apiErrorOrGone("reading the object", err)
	}
	sameFinalizer := g.members.hasFinalizer(live) == g.members.hasFinalizer(view)
	active := g.members.isActiveByAnnotations(live)
	if object.Deleting(live) || !sameFinalizer || !active || !g.link.isMemberOf(live, ref) {
		return blocker.Again("the cache is behind")
	}
	return nil
}
