package siblings

import (
	"cmp"
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/requeue"
	"github.com/safedelete/safedelete/internal/waiting"
)

// provisionFunc stores both finalizers and provisions, under a live parent and its lock.
type provisionFunc func(parent client.Object) engine.Result

// ReconcileMember is a whole pass over a member, which provision makes the resources of.
func (g *Group) ReconcileMember(ctx context.Context, member client.Object, provision func(parent client.Object) (reconcile.Result, error)) engine.Outcome {
	return g.memberPass(ctx, member, func(parent client.Object) engine.Result {
		if blockers := g.ensureBothFinalizers(ctx, parent, member); blockers != nil {
			return engine.Result{Blockers: blockers}
		}
		g.Members.Conditions.SetNotPaused(member)
		result, err := provision(parent)
		switch {
		case requeue.IsTerminal(err):
			return engine.Result{RequestedErr: err}
		case err != nil:
			return engine.Result{Requested: result, Blockers: g.Members.BlockedBy(blocker.ReasonStepFailed, "provisioning", err)}
		}
		return engine.Result{Requested: result}
	})
}

// Around is ReconcileMember for a member in the around form.
func (g *Group) Around(ctx context.Context, member client.Object) engine.Outcome {
	return g.memberPass(ctx, member, func(parent client.Object) engine.Result {
		return g.Members.Provisioning(member).CallAround(ctx, g.memberSteps(parent).Around, func(ctx context.Context) blocker.List {
			return g.ensureBothFinalizers(ctx, parent, member)
		})
	})
}

func (g *Group) memberPass(ctx context.Context, member client.Object, provision provisionFunc) engine.Outcome {
	if blockers := g.Members.Begin(ctx, member); blockers != nil {
		return g.Members.End(ctx, engine.Result{Blockers: blockers})
	}
	g.noteRetainsDespitePause(ctx, member)
	if object.Deleting(member) {
		blockers := g.leaveAlone(ctx, member)
		return g.Members.EndDeletionPass(ctx, member, blockers)
	}
	pass, orphaned := g.provisionMember(ctx, member, provision)
	if orphaned {
		pass = engine.Result{Goal: engine.ReleaseObject, Blockers: g.leaveAlone(ctx, member)}
	}
	return g.Members.EndProvisioningPass(ctx, member, pass)
}

// provisionMember calls provision if that is safe. A member is orphaned if it
// has the finalizer, and no teardown will ever come for it.
func (g *Group) provisionMember(ctx context.Context, member client.Object, provision provisionFunc) (_ engine.Result, orphaned bool) {
	ref, blockers := g.parentToProvisionUnder(ctx, member)
	if blockers != nil {
		return engine.Result{Blockers: blockers}, false
	}
	unlock, ok := g.locks.TryRLock(ref.Key)
	if !ok {
		return engine.Result{Blockers: blocker.Again("a teardown is running")}, false
	}
	defer unlock()

	parent, err := g.link.GetLiveParent(ctx, ref)
	switch {
	case errors.Is(err, apistore.ErrGone):
		log.FromContext(ctx).Info("The parent does not exist", "parent", g.link.Describe(ref))
		missing := blocker.Waiting(blocker.ReasonNoParent, g.link.Describe(ref)+" does not exist")
		g.reportSurvivor(ctx, member, ref)
		blockers, orphaned = g.untilAnotherParent(ctx, member, ref, missing), g.Members.HasFinalizer(member)
	case err != nil:
		blockers = g.Members.APIError("reading "+g.link.Describe(ref), err)
	case g.awaitsTeardown(parent):
		blockers = g.waitingForTeardown(ref)
	case object.Deleting(parent):
		blockers, orphaned = g.untilAnotherParent(ctx, member, ref, g.waitingForTeardown(ref)), g.Members.HasFinalizer(member)
	default:
		blockers = g.checkBothActive(ctx, parent, member, ref)
	}
	if blockers != nil {
		return engine.Result{Blockers: blockers}, orphaned
	}
	return provision(parent), false
}

// parentToProvisionUnder makes the checks that need no lock.
func (g *Group) parentToProvisionUnder(ctx context.Context, member client.Object) (link.ParentRef, blocker.List) {
	if blockers := g.Members.Provisioning(member).Check(ctx); blockers != nil {
		return link.ParentRef{}, blockers
	}
	if blockers := g.checkCacheShowsNoTeardown(ctx, member); blockers != nil { // Stay out of the lock, so that the teardown gets it.
		return link.ParentRef{}, blockers
	}
	ref, err := g.link.ParentOf(ctx, member)
	if err == nil && ref.IsNone() {
		err = link.Error("the object names no " + g.Parents.Spec.Kind.Name() + ": it needs an owner reference, or what Label or ParentOf looks for")
	}
	if err != nil {
		return link.ParentRef{}, g.linkBlockers(err)
	}
	return ref, nil
}

// untilAnotherParent makes a member whose parent is done with wait without steady polling.
// A parent of that UID never comes back. One of that name may, ever less likely
// as the member ages, and Siblings.Watch then wakes it anyway.
func (g *Group) untilAnotherParent(ctx context.Context, member client.Object, ref link.ParentRef, why blocker.List) blocker.List {
	if ref.UID != "" {
		return blocker.Idle(why[0].Reason, why[0].Message)
	}
	poll := cmp.Or(g.Members.Settings.Policy.Poll, waiting.DefaultPoll)
	age := clock.Now(ctx).Sub(member.GetCreationTimestamp().Time)
	return blocker.WaitingFor(max(poll, age), why[0].Reason, why[0].Message)
}

// checkBothActive blocks if the parent is paused, or the view of the member is out of date.
func (g *Group) checkBothActive(ctx context.Context, parent, member client.Object, ref link.ParentRef) blocker.List {
	state, err := g.Parents.Pauses.Checker.Check(ctx, parent)
	if err != nil {
		return g.Members.Pauses.CheckFailed("checking "+g.link.Describe(ref)+" for a pause", err)
	}
	if !state.CanProvision() {
		return g.Parents.Pauses.BlockedBy(ctx, parent, state).About(g.link.Describe(ref))
	}
	if blockers := g.checkViewIsCurrent(ctx, member, ref); blockers != nil {
		return blockers
	}
	return g.clearOrphaned(ctx, member)
}

// ensureBothFinalizers stores the parent's finalizer, then the member's.
func (g *Group) ensureBothFinalizers(ctx context.Context, parent, member client.Object) blocker.List {
	g.link.NoteMember(member, parent.GetName())
	// A member may have been an orphan, and a last member may have begun on the shared steps.
	g.Members.ForgetCleanup(member.GetUID())
	g.Parents.ForgetCleanup(parent.GetUID())
	if blockers := g.ensureParentFinalizer(ctx, parent, member); blockers != nil {
		return blockers
	}
	family := engine.Family{
		Parent:         g.Parents.IdentityOf(parent),
		Keys:           g.keysOf(member),
		Unlinked:       g.link.HasLostLink(member),
		ParentRetained: g.Parents.IsOrWasRetained(ctx, parent),
	}
	family.Parent.UID = "" // A move changes it.
	return g.Members.Provisioning(member).EnsureFinalizer(ctx, family)
}

// ensureParentFinalizer makes the parent a user of the member's dependencies. The member
// may go before it has its own finalizer, and the shared steps could then never run.
func (g *Group) ensureParentFinalizer(ctx context.Context, parent, member client.Object) blocker.List {
	var family engine.Family
	if !g.Parents.HasFinalizer(parent) && !g.Members.HasFinalizer(member) {
		done, blockers := g.Members.Provisioning(member).SecureDependencies(ctx)
		defer done()
		if blockers != nil {
			return blockers
		}
	}
	if !g.Parents.HasFinalizer(parent) && g.Parents.Spec.Plan != nil {
		family.FirstHolds = map[string]string{}
		for _, dependency := range g.dependenciesOf(ctx, member) {
			family.FirstHolds[dependency.finalizer] = dependency.key.String()
		}
	}
	blockers := g.Parents.EnsureFinalizerOnRelated(ctx, parent, family)
	return blockers.About(g.link.Describe(link.RefTo(parent)))
}

// checkViewIsCurrent blocks if the cache does not show yet that a member was
// deleted, released, paused or given to another parent.
func (g *Group) checkViewIsCurrent(ctx context.Context, view client.Object, ref link.ParentRef) blocker.List {
	live, err := g.Members.Settings.Store.Reload(ctx, view)
	if err != nil {
		return g.Members.APIErrorOrGone("reading the object", err)
	}
	sameFinalizer := g.Members.HasFinalizer(live) == g.Members.HasFinalizer(view)
	active := g.Members.Pauses.IsActive(live)
	if object.Deleting(live) || !sameFinalizer || !active || !g.link.IsMemberOf(live, ref) {
		return blocker.Again("the cache is behind")
	}
	return nil
}
