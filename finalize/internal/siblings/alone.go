package siblings

import (
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/census"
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
	return g.Members.DeletionPass(ctx, view, g.newsOfParent(ctx, view), func(ctx context.Context, remembered *engine.Memory) blocker.List {
		member, blockers := g.Members.LoadForCleanup(ctx, view, remembered)
		if blockers != nil {
			return blockers
		}
		l := &leaver{departure: newDeparture(g, rosterOf(member.Obj, &remembered.Own), engine.NewSlowCalls(member, remembered))}
		l.alone, l.passes, l.question = member, remembered, g.questionOf(member.Obj, remembered)
		defer l.end()
		blockers = runStages(ctx, l.findParent, l.recordDoubts, l.awaitRestoredParent, l.cleanSelf, l.handOver, l.cleanUpUnused, l.bequeath, l.release)
		if blockers != nil && !blockers.IsGone() && !blockers.IsAgain() {
			g.restoreParentFinalizer(ctx, member, l.parent)
		}
		if member.ParentGone != "" && !object.Deleting(member.Obj) && blockers != nil && blockers[0].Reason == blocker.ReasonNoParent {
			g.reportOrphan(ctx, member, blockers.Message())
		}
		return member.SaveBlockedCondition(ctx, blockers)
	})
}

// leaver is the departure of one member.
type leaver struct {
	*departure
	passes *engine.Memory
	// question says which list of siblings is recent enough.
	question census.Question
	// heirs has, by key, the sibling that the member leaves it to.
	heirs map[string]client.Object
	// atEnd has what must be undone after the member's release.
	atEnd []func()
}

// questionOf asks for a list from when the member was leaving already. Only its own passes show that of an orphan.
func (g *Group) questionOf(member client.Object, remembered *engine.Memory) census.Question {
	if object.Deleting(member) {
		return census.Question{Leaver: client.ObjectKeyFromObject(member)}
	}
	if remembered.OrphanedAt == 0 {
		remembered.OrphanedAt = g.link.Now()
	}
	return census.Question{After: remembered.OrphanedAt}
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
	if blockers != nil {
		return blockers
	}
	isDeleting := object.Deleting(member.Obj)
	if !isDeleting && (ref.IsNone() || l.parent.stays()) { // It only seemed an orphan.
		return blocker.Again("the cache is behind")
	}
	if !isDeleting { // Its link makes it an orphan, whatever has become of the parent in its record.
		member.ParentGone = g.whatBecameOf(ctx, l.parent, member.Obj)
	}
	if blockers := l.correctWrongLink(ctx); blockers != nil || ref.IsNone() {
		return blockers
	}
	if isDeleting {
		member.ParentGone = g.whatBecameOf(ctx, l.parent, member.Obj)
	}
	if !l.parent.exists() {
		return nil
	}
	// The parent's orders count even if it stays: a namespace's deletion may reach the member first.
	l.parentGiveUp, blockers = l.parent.live.GiveUpPolicy(ctx, plan.GiveUpPolicy{})
	if own, _ := g.Members.OwnGiveUpPolicy(ctx, member.Obj); blockers != nil && own.CauseForAll() != "" { // What holds the parent, it runs no step for.
		l.parentGiveUp.SkipAllCause = own.CauseForAll()
		return nil
	}
	return blockers.About(g.link.Describe(l.parent.ref))
}

// correctWrongLink gives a member that is to leave the parent in its record, if its link leads nowhere.
// It shares resources with that parent's members, and would take itself for the last one under any other name.
func (l *leaver) correctWrongLink(ctx context.Context) (blockers blocker.List) {
	g, member := l.group, l.alone.Obj
	recorded, _ := g.link.RecordedParents(member)
	if l.parent.exists() || l.parent.isReplaced() || recorded.IsNone() || recorded.Key == l.parent.ref.Key {
		return nil
	}
	if orders, _ := g.Members.OwnGiveUpPolicy(ctx, member); object.Deleting(member) || orders.Destroy || orders.CauseForAll() != "" {
		l.parent, blockers = g.loadParent(ctx, recorded)
	}
	return blockers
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
	if ref.IsNone() || engine.IsCopy(l.alone.Unusable) { // A copy shares nothing.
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
	return l.checkNoBequestSince(ctx)
}

// checkNoBequestSince is for a member with no parent, whose own record alone says what must stay.
func (l *leaver) checkNoBequestSince(ctx context.Context) blocker.List {
	if l.parent.exists() {
		return nil
	}
	members := l.group.Members
	live, err := members.Settings.Store.Reload(ctx, l.alone.Obj)
	if err != nil {
		return members.APIErrorOrGone("reading the object", err)
	}
	if record, _ := members.RecordOf(ctx, live); !slices.Equal(record.Own.SharedRetained, l.alone.Record.Own.SharedRetained) {
		return blocker.Again("a retained sibling has left")
	}
	return nil
}

// findUnused returns the keys that a live list shows no sibling for. It blocks
// if a sibling that cannot take one of them over may still be using it.
func (l *leaver) findUnused(ctx context.Context, decision handover) (sets.Set[string], blocker.List) {
	g, member := l.group, l.alone.Obj
	unused := sets.New(g.keysUsedBy(member, l.alone.Record)...).Insert(wholeParent)
	inTheWay := map[string]blocker.List{}
	l.heirs = map[string]client.Object{}
	blockers := l.visitSiblings(ctx, func(sibling client.Object) (keepLooking bool) {
		name := client.ObjectKeyFromObject(sibling)
		record, err := g.Members.Records.ReadMetadata(sibling)
		if errors.As(err, &annotation.CopyError{}) {
			return true
		}
		for key := range unused.Intersection(sets.New(g.keysUsedBy(sibling, record)...).Insert(wholeParent)) {
			switch {
			case !g.Members.HasFinalizer(sibling): // It is paused, and may be deleted before it gets the finalizer.
				inTheWay[key] = engine.PausedBy(g.Members.Pauses.Annotated(sibling)).About(link.RelativeName(name, member))
				inTheWay[key][0].IsOver = func(ctx context.Context) bool { return !g.isCachedAsPaused(ctx, name) }
			case decision.tryHandOver(key, name):
				l.heirs[key] = sibling
				unused.Delete(key)
			case inTheWay[key] == nil:
				inTheWay[key] = blocker.Again("a sibling is leaving")
			}
		}
		return unused.Len() > 0
	})
	if blockers != nil {
		return nil, blockers
	}
	for _, key := range sets.List(unused) {
		if inTheWay[key] != nil {
			return nil, inTheWay[key]
		}
	}
	return unused, nil
}

// visitSiblings shows live versions, for as long as visit returns true. The cache
// finds the siblings that the list cannot, since only their records name the parent.
func (l *leaver) visitSiblings(ctx context.Context, visit func(client.Object) bool) blocker.List {
	g, seen, keepLooking := l.group, sets.New(client.ObjectKeyFromObject(l.alone.Obj)), true
	visitOnce := func(sibling client.Object) bool {
		if name := client.ObjectKeyFromObject(sibling); !seen.Has(name) && g.mightDependOnShared(sibling) {
			seen.Insert(name)
			keepLooking = visit(sibling)
		}
		return keepLooking
	}
	if err := g.link.VisitLiveMembers(ctx, l.parent.ref, l.question, visitOnce); err != nil || !keepLooking {
		return g.listBlockers(err)
	}
	relatives, err := g.link.ListCachedRelatives(ctx, l.parent.ref)
	if err != nil {
		return g.listBlockers(err)
	}
	for _, cached := range relatives {
		if seen.Has(client.ObjectKeyFromObject(cached)) || !keepLooking {
			continue
		}
		live, blockers := g.reloadUser(ctx, cached, l.parent.ref)
		if blockers != nil {
			return blockers
		}
		if live == nil {
			continue
		}
		isMember, _, blockers := g.tieTo(ctx, l.parent, live)
		if blockers != nil {
			return blockers
		}
		if isMember || g.mayBeRestoredUnder(l.parent, live) {
			visitOnce(live)
		}
	}
	return nil
}

func (g *Group) listBlockers(err error) blocker.List {
	if err == nil {
		return nil
	}
	return g.Members.APIError("listing the siblings", err)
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
	blockers := l.runWithMemory(ctx, holder, l.passes, l.cleanUpShared)
	if !l.hasEraEnded() {
		return blockers
	}
	return l.lookAtSelfAgain(blockers)
}

// lookAtSelfAgain voids the member's last look, since the shared steps have met a resource. A look in this pass still counts.
func (l *leaver) lookAtSelfAgain(shared blocker.List) blocker.List {
	for m, c := range l.complete {
		m.memory.VoidLastLook()
		if shared == nil && c.TrustsEarlierLook {
			return blocker.Again("the last look is from before the shared steps")
		}
	}
	return shared
}
