package finalize

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
)

// A member that goes by itself: it is deleted while its parent stays, or its
// parent is gone. It cleans its own resources. If it is the last to use the
// shared ones, it cleans those too, is released, and then releases the parent.

// deleteMember is the whole pass. It returns nil once it has released the
// member. ReconcileMember also calls it for an orphan that nobody has deleted.
func (g *siblingGroup) deleteMember(ctx context.Context, view client.Object) blocker.List {
	if waits := g.checkCacheShowsNoTeardown(ctx, view); waits != nil && g.members.hasFinalizer(view) {
		g.members.memory.Forget(view.GetUID()) // The teardown keeps its own.
		return g.members.saveBlockedCondition(ctx, snapshot{obj: view}, waits)
	}
	ctx, endPass := context.WithCancel(ctx)
	defer endPass()
	return g.members.withMemory(ctx, view, func(remembered *objectMemory) blocker.List {
		member, blockers := g.members.loadForCleanup(ctx, view)
		if blockers != nil {
			return blockers
		}
		blockers = g.cleanUpAndReleaseMember(ctx, member, remembered)
		return member.saveBlockedCondition(ctx, blockers)
	})
}

func (g *siblingGroup) cleanUpAndReleaseMember(ctx context.Context, member *subject, remembered *objectMemory) blocker.List {
	spec := cleanupSpec{
		subject:        member,
		memory:         &remembered.own,
		steps:          g.memberSteps(nil),
		acceptAnyNames: g.sharedKeys != nil,
		slow:           newSlowCalls(member, remembered),
	}
	ref, err := g.link.parentOf(ctx, member.obj)
	if err != nil {
		return g.linkBlockers(err)
	}
	if ref.isNone() && !object.Deleting(member.obj) { // It only seemed an orphan.
		return blocker.Again("the cache is behind")
	}
	if ref.isNone() {
		return cleanUpAlone(ctx, spec)
	}

	parent, blockers := g.loadParent(ctx, ref)
	if blockers != nil {
		return blockers
	}
	if parent.stays() && !object.Deleting(member.obj) {
		return blocker.Again("the parent is back")
	}
	if !parent.exists() {
		if blockers := g.checkMayCleanUpOrphan(ctx, member, parent); blockers != nil {
			return blockers
		}
	}
	if !parent.exists() && g.releaseOrphans {
		spec.inherited = plan.GiveUpPolicy{SkipAllCause: plan.CauseOrphan}
		return cleanUpAlone(ctx, spec)
	}
	// The parent's policy counts even if it stays: a namespace's deletion may reach the member first.
	if parent.exists() {
		spec.parent, spec.steps = parent.live, g.memberSteps(parent.live.obj)
		spec.inherited, blockers = g.parents.giveUpPolicyOf(ctx, parent.live.obj)
		if blockers != nil {
			return blockers.About(g.link.describe(ref))
		}
	}

	// This needs no lock: a teardown that starts meanwhile repeats idempotent steps.
	own, blockers := runCleanup(ctx, spec)
	if blockers == nil {
		blockers = g.leaveParent(ctx, own, remembered, parent)
	}
	if blockers != nil && !blockers.IsGone() && !blockers.IsAgain() {
		g.restoreParentFinalizer(ctx, member, parent)
	}
	return blockers
}

// addParentToRollback blocks unless the member's parent is there, and allows a cleanup.
func (g *siblingGroup) addParentToRollback(ctx context.Context, spec *cleanupSpec) blocker.List {
	ref, err := g.link.parentOf(ctx, spec.subject.obj)
	if err != nil {
		return g.linkBlockers(err)
	}
	if ref.isNone() {
		return nil
	}
	parent, blockers := g.loadParent(ctx, ref)
	if blockers != nil {
		return blockers
	}
	if !parent.stays() {
		return blocker.Waiting(blocker.ReasonNoParent, g.link.describe(ref)+" is gone or being deleted, so nothing is rolled back")
	}
	spec.parent, spec.steps = parent.live, g.memberSteps(parent.live.obj)
	spec.inherited, blockers = g.parents.giveUpPolicyOf(ctx, parent.live.obj)
	return blockers.About(g.link.describe(ref))
}

// restoreParentFinalizer is for a member that is held. After a replace of the parent, there may be none left that provisions.
func (g *siblingGroup) restoreParentFinalizer(ctx context.Context, member *subject, parent loadedParent) {
	if !parent.stays() || g.parents.hasFinalizer(parent.live.obj) || member.stoppedBy() != nil || parent.live.stoppedBy() != nil {
		return
	}
	if err := g.parents.addFinalizerToRelated(ctx, parent.live.obj); err != nil {
		log.FromContext(ctx).Error(err, "Cannot put the parent's finalizer back")
	}
}

// loadedParent is a parent as a leaving member finds it.
type loadedParent struct {
	ref  parentRef
	live *subject // Nil if the parent is gone.
	// successor is set if the parent is gone, and another has its name.
	successor client.Object
}

func (p loadedParent) exists() bool { return p.live != nil }

func (p loadedParent) isReplaced() bool { return p.successor != nil }

// stays reports that the parent exists and is not being deleted.
func (p loadedParent) stays() bool { return p.exists() && !object.Deleting(p.live.obj) }

// loadParent reads the parent live, and blocks if that is paused, or if its teardown covers the member.
func (g *siblingGroup) loadParent(ctx context.Context, ref parentRef) (loadedParent, blocker.List) {
	readAt := clock.Now(ctx)
	parent, err := g.link.getLiveParent(ctx, ref)
	switch {
	case errors.Is(err, errParentReplaced):
		return loadedParent{ref: ref, successor: parent}, nil
	case errors.Is(err, apistore.ErrGone):
		return loadedParent{ref: ref}, nil
	case err != nil:
		return loadedParent{}, g.members.apiError("reading "+g.link.describe(ref), err)
	case g.awaitsTeardown(parent):
		return loadedParent{}, g.waitingForTeardown(ref)
	}
	live, blockers := g.parents.checkMayCleanUp(ctx, parent, readAt)
	if blockers != nil {
		return loadedParent{}, blockers.About(g.link.describe(ref))
	}
	return loadedParent{ref: ref, live: live}, nil
}
