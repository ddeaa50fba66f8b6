package siblings

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/object"
)

// A member that leaves by itself: it is deleted while its parent stays, or its parent is gone.

// leaveAlone is the whole pass. It returns nil once it has released the member.
func (g *Group) leaveAlone(ctx context.Context, view client.Object) blocker.List {
	if waits := g.checkCacheShowsNoTeardown(ctx, view); waits != nil && g.Members.HasFinalizer(view) {
		g.Members.ForgetCleanup(view.GetUID()) // The teardown has a memory of its own.
		return g.Members.Conditions.SaveBlocked(ctx, engine.Snapshot{Obj: view}, waits)
	}
	return g.Members.DeletionPass(ctx, view, func(ctx context.Context, remembered *engine.Memory) blocker.List {
		member, blockers := g.Members.LoadForCleanup(ctx, view)
		if blockers != nil {
			return blockers
		}
		l := &leaver{departure: newDeparture(g, rosterOf(member.Obj, &remembered.Own), engine.NewSlowCalls(member, remembered))}
		l.alone = member
		defer l.end()
		blockers = runStages(ctx, l.findParent, l.cleanSelf, l.handOver, l.cleanUpUnused, l.release)
		if blockers != nil && !blockers.IsGone() && !blockers.IsAgain() {
			g.restoreParentFinalizer(ctx, member, l.parent)
		}
		return member.SaveBlockedCondition(ctx, blockers)
	})
}

// leaver is the departure of one member.
type leaver struct {
	*departure
	// atEnd has what must be undone after the member's release.
	atEnd []func()
}

func (l *leaver) end() {
	for _, undo := range l.atEnd {
		undo()
	}
}

// findParent blocks unless the member may leave the parent, as that is now.
func (l *leaver) findParent(ctx context.Context) blocker.List {
	g, member := l.group, l.alone
	ref, err := g.link.ParentOf(ctx, member.Obj)
	if err != nil {
		return g.linkBlockers(err)
	}
	var blockers blocker.List
	if !ref.IsNone() {
		l.parent, blockers = g.loadParent(ctx, ref)
	}
	switch {
	case blockers != nil:
		return blockers
	case !object.Deleting(member.Obj) && (ref.IsNone() || l.parent.stays()): // It only seemed an orphan.
		return blocker.Again("the cache is behind")
	case ref.IsNone():
		return nil
	case !l.parent.exists():
		if g.Authored.ReleaseOrphans {
			l.parentGiveUp.SkipAllCause = plan.CauseOrphan
		}
		return g.checkMayCleanUpOrphan(ctx, member, l.parent)
	}
	// The parent's orders count even if it stays: a namespace's deletion may reach the member first.
	l.parentGiveUp, blockers = g.Parents.GiveUpPolicyOf(ctx, l.parent.live.Obj)
	return blockers.About(g.link.Describe(ref))
}

// cleanSelf needs no lock: a teardown that starts meanwhile repeats idempotent steps.
func (l *leaver) cleanSelf(ctx context.Context) blocker.List {
	blockers := l.cleanMembers(ctx, isPending)
	if blockers == nil && len(l.roster.where(isToBeReleased)) == 0 {
		return blocker.Gone()
	}
	return blockers
}

// handOver leaves each shared thing to a sibling that will clean up in its turn.
// What no sibling takes is unused, and for that the member needs the parent's lock.
func (l *leaver) handOver(ctx context.Context) (blockers blocker.List) {
	g, ref := l.group, l.parent.ref
	if ref.IsNone() || l.parentGiveUp.SkipAllCause == plan.CauseOrphan {
		return nil
	}
	decision := g.handovers.begin(ref.Key, client.ObjectKeyFromObject(l.alone.Obj))
	l.atEnd = append(l.atEnd, decision.end)

	// The last member needs the lock from before the list. One that hands over
	// needs none, so neither busy nor leaving siblings keep it waiting.
	unlock, locked := g.locks.TryLock(ref.Key)
	if locked {
		unlock = sync.OnceFunc(unlock)
		l.atEnd = append(l.atEnd, unlock)
	}
	l.unused, blockers = l.findUnused(ctx, decision)
	switch {
	case blockers != nil:
		return blockers
	case l.unused.Len() == 0 && locked:
		unlock()
		return nil
	case l.unused.Len() == 0:
		return nil
	case !locked:
		return blocker.Again("a sibling is busy")
	}
	// The member's cleanup took time, and the first read was not under the lock.
	cleanedUnder := l.parentGiveUp
	if blockers := l.findParent(ctx); blockers != nil {
		return blockers
	}
	if l.parent.ref != ref || l.parentGiveUp.CauseForAll() != cleanedUnder.CauseForAll() {
		return blocker.Again("the parent has changed")
	}
	return nil
}

// findUnused returns the keys that a live list shows no sibling for. It blocks
// if a sibling that cannot take one of them over may still be using it.
func (l *leaver) findUnused(ctx context.Context, decision handover) (sets.Set[string], blocker.List) {
	g, member := l.group, l.alone.Obj
	unused := sets.New(g.keysOf(member)...).Insert(wholeParent)
	inTheWay := map[string]blocker.List{}
	err := g.link.VisitLiveMembers(ctx, l.parent.ref, func(sibling client.Object) (keepLooking bool) {
		name := client.ObjectKeyFromObject(sibling)
		if name == client.ObjectKeyFromObject(member) || !g.mightDependOnShared(sibling) {
			return true
		}
		// A paused sibling may be deleted before it gets the finalizer, and would then clean up nothing.
		neverCleansUp := !g.Members.HasFinalizer(sibling)
		for key := range unused.Intersection(sets.New(g.keysOf(sibling)...).Insert(wholeParent)) {
			if neverCleansUp {
				inTheWay[key] = engine.PausedBy(g.Members.Pauses.Annotated(sibling)).About(link.RelativeName(name, member))
				continue
			}
			handedOver := decision.tryHandOver(key, name)
			if handedOver {
				unused.Delete(key)
			} else if inTheWay[key] == nil {
				inTheWay[key] = blocker.Again("a sibling is leaving")
			}
		}
		return unused.Len() > 0
	})
	if err != nil {
		return nil, g.Members.APIError("listing the siblings", err)
	}
	for _, key := range sets.List(unused) {
		if inTheWay[key] != nil {
			return nil, inTheWay[key]
		}
	}
	return unused, nil
}

// cleanUpUnused keeps its memory under the parent, so that a sibling that provisions meanwhile can clear it.
func (l *leaver) cleanUpUnused(ctx context.Context) blocker.List {
	if l.unused.Len() == 0 {
		return nil
	}
	holder := l.alone.Obj
	if l.parent.exists() {
		holder = l.parent.live.Obj
	}
	return l.group.withFamilyMemory(ctx, holder, func(remembered *familyMemory) blocker.List {
		l.remembered = remembered
		return l.cleanUpShared(ctx)
	})
}
