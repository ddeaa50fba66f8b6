package siblings

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

// A teardown is the departure of all the members of a parent that is deleted.

// TeardownFirst is a pass over a parent, after which the parent's own controller may go on.
func (g *Group) TeardownFirst(ctx context.Context, parent client.Object) engine.Outcome {
	out := g.parentPass(ctx, parent)
	switch {
	case !out.Released:
	case g.Parents.HasFinalizer(parent): // Saving this version would conflict, or bring the finalizer back.
		out.Result.RequeueAfter = blocker.Soon
	default:
		out.Proceed = true
	}
	return out
}

func (g *Group) parentPass(ctx context.Context, parent client.Object) engine.Outcome {
	parents := g.Parents
	parents.Begin(ctx, parent) // Only members belong to an instance.
	g.noteRetain(ctx, parent)
	switch {
	case !object.Deleting(parent):
		g.retains.edit(ctx, client.ObjectKeyFromObject(parent), func(seen *seenRetains) { seen.keys = nil }) // It has its own note, or is a new parent of that name.
		return parents.End(ctx, engine.Result{Goal: engine.LetCallerProceed, Blockers: g.attendTo(ctx, parent)})
	case !parents.HasFinalizer(parent):
		return parents.End(ctx, engine.Result{Goal: engine.ReleaseObject})
	}
	blockers := g.tearDown(ctx, parent)
	return parents.EndDeletionPass(ctx, parent, blockers)
}

// attendTo keeps the finalizer and the record of a parent that stays, which no member may be left to do.
func (g *Group) attendTo(ctx context.Context, parent client.Object) blocker.List {
	record, _ := g.Parents.RecordOf(ctx, parent)
	isIdle := !g.Parents.HasFinalizer(parent) && !record.Own.IsGuarded()
	hasLostANote := record.Restored && len(record.Own.SharedRetained) > 0
	if isIdle && !hasLostANote {
		return nil
	}
	state, _ := g.Parents.Pauses.Checker.Check(ctx, parent) // An unknown state allows no write.
	if !isIdle {
		return g.Parents.Attend(ctx, parent, state)
	}
	if !state.CanCleanUp() && state != pause.ClusterPaused { // A move takes no backup along.
		return nil
	}
	if _, err := g.Parents.EditRecord(ctx, parent, func(*engine.Record) error { return nil }); err != nil {
		return g.Parents.APIErrorOrGone("putting back the record", err)
	}
	return blocker.Again("the record was written")
}

// teardown is one pass over a deleting parent, under its lock.
type teardown struct {
	*departure
	parentMemory *engine.Memory
}

// tearDown is the whole pass. It returns nil once the parent is released.
func (g *Group) tearDown(ctx context.Context, view client.Object) blocker.List {
	return g.Parents.DeletionPass(ctx, view, g.newsOfMembers(ctx, view), func(ctx context.Context, parentMemory *engine.Memory) blocker.List {
		unlock, ok := g.locks.TryLock(client.ObjectKeyFromObject(view))
		if !ok {
			return g.waitForAMember(ctx, view, parentMemory)
		}
		defer unlock()
		t := &teardown{departure: newDeparture(g, nil, nil), parentMemory: parentMemory}
		return t.runWithMemory(ctx, view, parentMemory, func(ctx context.Context) blocker.List { return t.run(ctx, view) })
	})
}

func (t *teardown) run(ctx context.Context, view client.Object) blocker.List {
	if blockers := t.loadParent(ctx, view); blockers != nil {
		return blockers
	}
	blockers := runStages(ctx, t.readParentGiveUp, t.pollMembers, t.resumeLastLook, t.markAllUnused, t.cleanUpShared, t.lookAtMembersAgain, t.release)
	return t.parent.live.SaveBlockedCondition(ctx, blockers)
}

// waitForAMember says so only once the cleanup has begun, since that is what a later process takes the condition for.
func (g *Group) waitForAMember(ctx context.Context, view client.Object, parentMemory *engine.Memory) blocker.List {
	const message = "waiting for the pass of a member to end"
	if !g.Parents.IsClearedOfUninstall(ctx, view, parentMemory) {
		return blocker.Again(message)
	}
	return g.Parents.Conditions.SaveBlocked(ctx, engine.Snapshot{Obj: view}, blocker.WaitingFor(blocker.Soon, blocker.ReasonWaiting, message))
}

func (t *teardown) loadParent(ctx context.Context, view client.Object) blocker.List {
	parent, blockers := t.group.Parents.LoadForCleanup(ctx, view, t.parentMemory)
	if parent != nil {
		t.parent = loadedParent{ref: link.RefTo(parent.Obj), live: parent}
		t.slow = engine.NewSlowCalls(parent, t.parentMemory)
	}
	return blockers
}

// readParentGiveUp also checks the names of abandoned steps at once. The shared
// plan, which they are about, may not get its turn while a member is stuck.
func (t *teardown) readParentGiveUp(ctx context.Context) blocker.List {
	shared, blockers := engine.NewCleanup(ctx, t.parentSpec())
	if blockers != nil {
		return blockers
	}
	t.shared, t.parentGiveUp = shared, shared.GiveUp
	t.roster.inherit(t.inheritanceFrom(t.parent.live.Obj, shared.GiveUp))
	if blockers := shared.WaitOutChurn(ctx); blockers != nil {
		return blockers
	}
	shared.CorrectPausedCondition(ctx)
	if shared.GiveUp.NamedSteps == nil {
		return nil
	}
	steps, planFailed := shared.PlanSteps(ctx)
	if planFailed != nil { // That is reported when the plan's turn comes.
		return nil
	}
	return shared.CheckNamedSteps(steps)
}

func (t *teardown) inheritanceFrom(parent client.Object, giveUp plan.GiveUpPolicy) inheritance {
	return inheritance{spec: t.group.Parents.Spec.Input.SpecDigest(parent), skipAllCause: giveUp.SkipAllCause, anyStepCause: giveUp.AnyStepCause}
}

// pollMembers cleans the members that have steps left to do. The roster is
// enough to hold the parent. To go on to the shared steps takes a recent live list.
func (t *teardown) pollMembers(ctx context.Context) blocker.List {
	if t.roster.listedAt.IsZero() {
		if blockers := t.refreshRoster(ctx); blockers != nil {
			return blockers
		}
	}
	t.addWhatTheCacheShows(ctx)
	isDue := isPending
	if t.roster.expire(clock.Now(ctx)) { // A resource that has come back may be in the way.
		isDue = isToBeReleased
	}
	if blockers := t.cleanMembers(ctx, isDue); blockers != nil {
		return blockers
	}
	return t.pollNewcomers(ctx)
}

// pollNewcomers lists the members again, unless the last list is recent, and cleans those that are new.
func (t *teardown) pollNewcomers(ctx context.Context) blocker.List {
	if clock.Now(ctx).Sub(t.roster.listedAt) <= listLasts {
		return nil
	}
	if blockers := t.refreshRoster(ctx); blockers != nil {
		return blockers
	}
	return t.cleanMembers(ctx, isPending)
}

func (t *teardown) refreshRoster(ctx context.Context) blocker.List {
	list, err := t.group.listMembers(ctx, t.parent.live.Obj)
	if err != nil {
		return t.group.Parents.APIError("listing the members", err)
	}
	t.roster.addListed(list)
	return nil
}

// addWhatTheCacheShows reopens the members that are new, changed or paused.
// A cache that fails or lags costs time: each member is read live before its release.
func (t *teardown) addWhatTheCacheShows(ctx context.Context) {
	members := t.group.Members
	cached, _ := t.group.link.ListCachedRelatives(ctx, t.parent.ref)
	for _, obj := range cached {
		id := idOf(obj)
		m := t.roster.members[id.key]
		if m == nil {
			t.roster.add(id)
			continue
		}
		hasLeft := m.stage == memberOut && obj.GetResourceVersion() == m.version // For another parent.
		isUnread := m.version == "" && m.stage == memberPending
		if m.id != id || hasLeft || isUnread || !t.group.mayBeUser(ctx, obj) {
			continue
		}
		changed := obj.GetResourceVersion() != m.version && !t.isCovered(m, obj)
		if changed || m.stage == memberOut || m.rest != nil && members.IsPastDeadline(ctx, obj) || members.Pauses.SeemsPaused(ctx, obj) {
			m.reopen()
		}
	}
}

// checkNoMemberWasMissed looks in the cache for a member that has turned up since the teardown's list, as one does after a replace.
func (d *departure) checkNoMemberWasMissed(ctx context.Context) blocker.List {
	g := d.group
	relatives, _ := g.link.ListCachedRelatives(ctx, d.parent.ref)
	for _, cached := range relatives {
		m := d.roster.members[client.ObjectKeyFromObject(cached)]
		if m != nil && (isToBeReleased(m) || m.version == cached.GetResourceVersion()) {
			continue
		}
		live, blockers := g.reloadUser(ctx, cached, d.parent.ref)
		isMember := false
		if live != nil {
			isMember, _, blockers = g.tieTo(ctx, d.parent, live)
		}
		if blockers != nil {
			return blockers
		}
		if isMember {
			return blocker.Again("a member has turned up")
		}
	}
	return nil
}

// markAllUnused notes that nothing shared has a user left. It reads the parent again, since the members may have taken minutes.
func (t *teardown) markAllUnused(ctx context.Context) blocker.List {
	t.unused = t.keysOfMembers().Insert(wholeParent)
	if blockers := t.loadParent(ctx, t.parent.live.Obj); blockers != nil {
		return blockers
	}
	return t.checkInheritanceHolds(ctx, t.parent.live.Obj)
}

func (t *teardown) keysOfMembers() sets.Set[string] {
	keys := sets.New[string]()
	for _, m := range t.roster.where(isUser) {
		keys.Insert(m.keys...)
	}
	return keys
}

// checkInheritanceHolds blocks if the members were cleaned under another spec or policy than the parent has now.
func (t *teardown) checkInheritanceHolds(ctx context.Context, parent client.Object) blocker.List {
	giveUp, blockers := t.group.Parents.OwnGiveUpPolicy(ctx, parent)
	if blockers != nil {
		return blockers
	}
	changed := blocker.Again("the parent has changed")
	if giveUp.CauseForAll() != t.parentGiveUp.CauseForAll() {
		return changed
	}
	if t.inheritanceFrom(parent, t.parentGiveUp) != t.roster.inherited {
		return t.shared.CountLoss(ctx, parent, changed)
	}
	return nil
}

// lookAtMembersAgain is the last look at the members that polls have skipped, in case a
// resource has come back. It is the last moment at which they can be cleaned under a changed parent.
func (t *teardown) lookAtMembersAgain(ctx context.Context) blocker.List {
	if blockers := t.pollNewcomers(ctx); blockers != nil {
		return blockers
	}
	if !t.unused.IsSuperset(t.keysOfMembers()) {
		return blocker.Again("a member has turned up")
	}
	blockers := runStages(ctx, t.takeLastLook, t.checkNoMemberWasMissed)
	if blockers != nil || t.group.Parents.Spec.Plan == nil {
		return blockers
	}
	parent, err := t.group.Parents.Settings.Store.Reload(ctx, t.parent.live.Obj)
	if err != nil {
		return t.group.Parents.APIErrorOrGone("reading the object", err)
	}
	return t.checkInheritanceHolds(ctx, parent)
}

// resumeLastLook ends a last look that an earlier pass has begun. If the shared
// steps ran before each try at it, they could use up a tight quota for ever.
func (t *teardown) resumeLastLook(ctx context.Context) blocker.List {
	if !t.roster.isInLastLook {
		return nil
	}
	return t.takeLastLook(ctx)
}

func (t *teardown) takeLastLook(ctx context.Context) blocker.List {
	era := t.roster.era
	t.roster.isInLastLook = true
	for m, c := range t.complete { // This pass has run their whole plans. If another's look fails, theirs still count.
		if !c.TrustsEarlierLook || m.lookBeganIn == era {
			m.lookedIn = era
		}
	}
	blockers := t.cleanMembers(ctx, func(m *rosterEntry) bool { return m.stage == memberClean && m.lookedIn != era })
	if blockers == nil && t.roster.era != era { // The shared steps have run too early.
		return blocker.Again("a resource had come back")
	}
	return blockers
}
