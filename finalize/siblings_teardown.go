package finalize

import (
	"context"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
)

// TeardownFirst is the parents' half, for callers that have a parent controller
// of their own. Call it at the top of that Reconcile:
//
//	if out := r.siblings.TeardownFirst(ctx, parent); !out.Proceed() {
//		return out.Result()
//	}
//
// For a deleting parent it cleans every member, then the shared resources, and
// only then releases the members and, last, the parent. It proceeds if the parent
// is not deleting, or no longer shows the members' finalizer. So the controller's
// own cleanup, if it has one, comes after theirs.
func (s *Siblings[P, M]) TeardownFirst(ctx context.Context, parent P) Outcome {
	out := s.group.parentPass(ctx, parent)
	switch {
	case !out.released:
	case s.group.parents.hasFinalizer(parent): // Saving this version would conflict, or bring the finalizer back.
		out.result.RequeueAfter = blocker.Soon
	default:
		out.proceed = true
	}
	return out
}

// Teardown is [Siblings.TeardownFirst], except that it never proceeds for a deleting parent.
//
// Deprecated: Use [Siblings.TeardownFirst]. A controller that returns unless
// Teardown proceeds never gets to a cleanup of its own.
func (s *Siblings[P, M]) Teardown(ctx context.Context, parent P) Outcome {
	return s.group.parentPass(ctx, parent)
}

func (g *siblingGroup) parentPass(ctx context.Context, parent client.Object) Outcome {
	parents := g.parents
	switch {
	case object.IsNil(parent):
		return parents.outcome(ctx, passResult{blockers: nilObject()})
	case !object.Deleting(parent):
		return parents.outcome(ctx, passResult{goal: letCallerProceed})
	case !parents.hasFinalizer(parent):
		return parents.outcome(ctx, passResult{goal: releaseObject})
	}
	blockers := g.tearDown(ctx, parent)
	return parents.endDeletionPass(ctx, parent, blockers)
}

// teardown is one pass over a deleting parent, under its lock.
type teardown struct {
	group  *siblingGroup
	parent *subject
	// shared is the cleanup of the parent itself, which has the shared steps.
	shared     *cleanup
	remembered *objectMemory
	roster     *roster
	slow       *slowCalls

	// abandonedByKey is what SharedByKey has left behind, for the release of the member that it ran on.
	abandonedByKey map[*rosterEntry][]plan.AbandonedStep

	mu sync.Mutex
	// complete has the cleanups that this pass has completed. Only these members may be released.
	complete map[*rosterEntry]*cleanup
}

// tearDown is the whole pass. It returns nil once the parent is released.
func (g *siblingGroup) tearDown(ctx context.Context, view client.Object) blocker.List {
	unlock, ok := g.locks.TryLock(client.ObjectKeyFromObject(view))
	if !ok {
		busy := blocker.WaitingFor(blocker.Soon, blocker.ReasonWaiting, "waiting for the pass of a member to end")
		return g.parents.saveBlockedCondition(ctx, snapshot{obj: view}, busy)
	}
	defer unlock()

	ctx, endPass := context.WithCancel(ctx)
	defer endPass()
	return g.parents.withMemory(ctx, view, func(remembered *objectMemory) blocker.List {
		parent, blockers := g.parents.loadForCleanup(ctx, view)
		if blockers != nil {
			if remembered.roster != nil && blockers.HasWait() {
				remembered.roster.voidLastLook()
			}
			return blockers
		}
		t := newTeardown(g, parent, remembered)
		blockers = t.run(ctx)
		if !t.roster.canBeKept() {
			remembered.roster = nil
		}
		return t.parent.saveBlockedCondition(ctx, blockers)
	})
}

func newTeardown(g *siblingGroup, parent *subject, remembered *objectMemory) *teardown {
	if remembered.roster == nil {
		remembered.roster = newRoster()
	}
	return &teardown{
		group:          g,
		parent:         parent,
		remembered:     remembered,
		roster:         remembered.roster,
		slow:           newSlowCalls(parent, remembered),
		abandonedByKey: map[*rosterEntry][]plan.AbandonedStep{},
		complete:       map[*rosterEntry]*cleanup{},
	}
}

func (t *teardown) run(ctx context.Context) blocker.List {
	for _, stage := range []func(context.Context) blocker.List{
		t.readParentPolicy,
		t.pollMembers,
		t.reloadParent,
		t.cleanUpShared,
		t.lookAtMembersAgain,
		t.keepDependencies,
		t.releaseMembers,
		t.releaseParent,
	} {
		blockers := stage(ctx)
		if blockers != nil {
			return blockers
		}
	}
	return nil
}

// readParentPolicy also checks the names of abandoned steps at once. The shared
// plan, which they are about, may not get its turn while a member is stuck.
func (t *teardown) readParentPolicy(ctx context.Context) blocker.List {
	shared, blockers := newCleanup(ctx, t.sharedSpec())
	if blockers != nil {
		return blockers
	}
	t.shared = shared
	t.roster.inherit(t.inheritanceFrom(t.parent.obj, shared.giveUp))
	if blockers := shared.waitOutChurn(ctx); blockers != nil {
		return blockers
	}
	shared.correctPausedCondition(ctx)
	if shared.giveUp.NamedSteps == nil {
		return nil
	}
	steps, planFailed := shared.planSteps(ctx)
	if planFailed != nil { // That is reported when the plan's turn comes.
		return nil
	}
	return shared.checkNamedSteps(steps)
}

func (t *teardown) inheritanceFrom(parent client.Object, giveUp plan.GiveUpPolicy) inheritance {
	return inheritance{spec: t.group.parents.spec.input.SpecDigest(parent), skipAllCause: giveUp.SkipAllCause, anyStepCause: giveUp.AnyStepCause}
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
	list, err := t.group.listMembers(ctx, t.parent.obj)
	if err != nil {
		return t.group.parents.apiError("listing the members", err)
	}
	t.roster.addListed(list)
	return nil
}

// addWhatTheCacheShows reopens the members that are new, changed or paused.
// A cache that fails or lags costs time: each member is read live before its release.
func (t *teardown) addWhatTheCacheShows(ctx context.Context) {
	members := t.group.members
	cached, _ := t.group.link.listCachedMembers(ctx, refTo(t.parent.obj))
	for _, obj := range cached {
		id := idOf(obj)
		m := t.roster.members[id.key]
		if m == nil {
			t.roster.members[id.key] = &rosterEntry{id: id}
			continue
		}
		if m.id != id || !t.group.mightDependOnShared(obj) {
			continue
		}
		changed := obj.GetResourceVersion() != m.version && !t.isCovered(m, obj)
		if changed || m.stage == memberOut || members.seemsPaused(ctx, obj) {
			m.reopen()
		}
	}
}

// isCovered reports whether a member's last cleanup also covers this version of it.
func (t *teardown) isCovered(m *rosterEntry, obj client.Object) bool {
	input := t.group.members.spec.input
	return input.Digest(obj) == m.memory.inputs.object || m.outcome.ownWrites != nil && input.Covers(*m.outcome.ownWrites, obj)
}

// reloadParent reads the parent again, since the members may have taken minutes.
func (t *teardown) reloadParent(ctx context.Context) blocker.List {
	parent, blockers := t.group.parents.loadForCleanup(ctx, t.parent.obj)
	if parent != nil {
		t.parent = parent
		t.slow = newSlowCalls(parent, t.remembered)
	}
	if blockers != nil {
		return blockers
	}
	return t.checkInheritanceHolds(ctx, parent.obj)
}

// checkInheritanceHolds blocks if the members were cleaned under another spec or policy than the parent has now.
func (t *teardown) checkInheritanceHolds(ctx context.Context, parent client.Object) blocker.List {
	giveUp, blockers := t.group.parents.giveUpPolicyOf(ctx, parent)
	if blockers != nil {
		return blockers
	}
	changed := blocker.Again("the parent has changed")
	if giveUp.CauseForAll() != t.shared.giveUp.CauseForAll() {
		return changed
	}
	if t.inheritanceFrom(parent, giveUp) != t.roster.inherited {
		return t.shared.countLoss(ctx, parent, changed)
	}
	return nil
}

// lookAtMembersAgain is the last look at the members that polls have skipped, in case a
// resource has come back. It is the last moment at which they can be cleaned under a changed parent.
func (t *teardown) lookAtMembersAgain(ctx context.Context) blocker.List {
	if blockers := t.pollNewcomers(ctx); blockers != nil {
		return blockers
	}
	era := t.roster.era
	blockers := t.cleanMembers(ctx, func(m *rosterEntry) bool {
		return m.stage == memberClean && m.lookedIn != era && t.completeCleanupOf(m) == nil
	})
	if blockers == nil && t.roster.era != era { // The shared steps have run too early.
		return blocker.Again("a resource had come back")
	}
	if blockers != nil || t.group.parents.spec.plan == nil {
		return blockers
	}
	parent, err := t.group.parents.settings.store.Reload(ctx, t.parent.obj)
	if err != nil {
		return t.group.parents.apiErrorOrGone("reading the object", err)
	}
	return t.checkInheritanceHolds(ctx, parent)
}

func (t *teardown) keepDependencies(ctx context.Context) blocker.List {
	var dependencies []heldDependency
	for _, m := range t.roster.where(isToBeReleased) {
		dependencies = append(dependencies, m.dependencies...)
	}
	return t.group.keepDependencies(ctx, t.parent, dependencies)
}

func (t *teardown) releaseParent(ctx context.Context) blocker.List {
	blockers := t.shared.release(ctx)
	if blockers == nil {
		t.group.keptLists.Forget(t.parent.obj.GetUID())
	}
	return blockers
}
