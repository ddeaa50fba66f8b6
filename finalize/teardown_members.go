package finalize

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/waiting"
)

// The stages of a teardown that go through its members.

// cleanMembers runs the cleanup of those that match, going on past failures.
func (t *teardown) cleanMembers(ctx context.Context, match func(*rosterEntry) bool) blocker.List {
	members := t.roster.where(match)
	results := t.forEach(ctx, members, t.cleanMember)

	// Those that stood aside for a probe need not wait for the next pass if it has got through.
	var turnedAway []*rosterEntry
	for _, m := range members {
		if slices.ContainsFunc(results[m], blocker.Blocker.IsWaitingForQuota) {
			turnedAway = append(turnedAway, m)
		}
	}
	maps.Copy(results, t.forEach(ctx, turnedAway, t.cleanMember))

	blockers := t.summarize(members, results)
	if blockers.HasWait() {
		t.roster.voidLastLook()
	}
	t.keepDelays(ctx, results, blockers)
	return blockers
}

// cleanMember runs one member's cleanup, and notes how far it got.
func (t *teardown) cleanMember(ctx context.Context, m *rosterEntry) blocker.List {
	if stopped := t.parent.stoppedBy(); stopped != nil {
		return blocker.Again("the teardown has stopped")
	}
	if blockers := t.skipIfThrottled(ctx, m); blockers != nil {
		return blockers
	}
	m.throttled = nil
	inputs := m.memory.inputs
	member, blockers := t.loadMember(ctx, m)
	var c *cleanup
	if blockers == nil {
		c, blockers = runCleanup(ctx, t.memberSpec(m, member))
	}
	sawResource := c != nil && c.sawResource
	if sawResource {
		t.mu.Lock()
		t.roster.voidLastLook()
		t.mu.Unlock()
	}
	switch {
	case blockers.IsGone():
		m.stage = memberOut
		return nil
	case blockers == nil:
		t.noteClean(ctx, m, c)
		return nil
	case blockers.IsThrottled():
		m.throttled = &throttledMember{last: blockers[0].WithoutError()}
	}
	// A member whose last look has only failed is still clean, so that the look can go on from it.
	if sawResource || blockers.HasWait() || m.memory.inputs != inputs {
		m.stage = memberPending
	}
	return blockers
}

// loadMember reads a member live, since the list may be minutes old. It returns Gone if the member needs nothing.
func (t *teardown) loadMember(ctx context.Context, m *rosterEntry) (*subject, blocker.List) {
	g, readAt := t.group, clock.Now(ctx)
	obj := g.members.spec.kind.Blank()
	err := g.members.settings.store.GetLive(ctx, m.id.key, obj)
	if err != nil {
		return nil, g.members.apiErrorOrGone("reading the object", err)
	}
	m.version = obj.GetResourceVersion()
	if obj.GetUID() != m.id.uid || !g.link.isMemberOf(obj, refTo(t.parent.obj)) || !g.mightDependOnShared(obj) {
		return nil, blocker.Gone()
	}
	if g.link.takesSoleParent(obj) { // Beside another parent, it may be that one's.
		if _, err := g.link.parentOf(ctx, obj); err != nil {
			return nil, g.linkBlockers(err)
		}
	}
	return g.members.checkMayCleanUp(ctx, obj, readAt)
}

func (t *teardown) memberSpec(m *rosterEntry, member *subject) cleanupSpec {
	return cleanupSpec{
		subject:        member,
		memory:         &m.memory,
		steps:          t.group.memberSteps(t.parent.obj),
		acceptAnyNames: t.group.sharedKeys != nil,
		inherited:      t.shared.giveUp,
		parent:         t.parent,
		slow:           t.slow,
		memberName:     t.nameOf(m),
	}
}

func (t *teardown) noteClean(ctx context.Context, m *rosterEntry, c *cleanup) {
	isLastLook := m.stage == memberClean
	m.stage = memberClean
	m.outcome = cleanOutcome{abandoned: c.abandoned, asksKubernetes: c.asksKubernetes}
	if own := c.spec.subject.ownWrites; own != nil && c.engine.spec.input.Digest(own.Left) != m.memory.inputs.object {
		m.outcome.ownWrites = own
	}
	m.hasAccount = c.engine.checksAccountOf(c.spec.subject.obj) && c.giveUp.CauseForAll() == ""
	m.keys, m.retained = t.group.keysOf(c.spec.subject.obj), c.giveUp.SkipAllCause != ""
	m.isCopy = c.engine.checkNotACopy(c.spec.subject.obj) != nil
	m.dependencies = c.engine.heldDependenciesOf(c.spec.subject.obj)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.complete[m] = c
	m.lookedIn, t.roster.movedAt = t.roster.era, clock.Now(ctx)
	if !isLastLook {
		m.lookedIn--
	}
}

// skipIfThrottled spares a member the read and the plan, if it would only be told to wait again.
func (t *teardown) skipIfThrottled(ctx context.Context, m *rosterEntry) blocker.List {
	if m.throttled == nil {
		return nil
	}
	if remaining := m.throttled.notBefore.Sub(clock.Now(ctx)); remaining > 0 {
		return m.throttled.last.Repeat(remaining)
	}
	members, step := t.group.members, m.throttled.last.Step
	err := members.settings.throttle.Check(ctx, members.throttledCall(m.memory.quota, m.id.key))
	if err == nil || step == "" {
		return nil
	}
	blockers := members.blockedBy(blocker.ReasonStepFailed, plan.DescribeStep(step), err)
	blockers[0].Step = step
	return blockers
}

// keepDelays makes throttled members sit out the passes that come too early for them.
func (t *teardown) keepDelays(ctx context.Context, results map[*rosterEntry]blocker.List, all blocker.List) {
	if all == nil {
		return
	}
	policy := t.group.members.settings.policy
	nextPass := all.Requeue(policy).After
	for m, blockers := range results {
		if m.throttled == nil || blockers[0].IsWaitingForQuota() {
			continue
		}
		delay, _ := policy.Classifier.RetryAfter(blockers.Err())
		if delay > nextPass {
			m.throttled.notBefore = clock.Now(ctx).Add(min(delay, waiting.MaxDelay))
		}
	}
}

// completeCleanupOf returns nil unless this pass has completed the member's cleanup.
func (t *teardown) completeCleanupOf(m *rosterEntry) *cleanup {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.complete[m]
}

// releaseMembers removes the finalizer from every member. All are clean, so each goes by itself.
func (t *teardown) releaseMembers(ctx context.Context) blocker.List {
	members := t.roster.where(isToBeReleased)
	results := t.forEach(ctx, members, t.releaseMember)
	return t.summarize(members, results)
}

func (t *teardown) releaseMember(ctx context.Context, m *rosterEntry) blocker.List {
	c := t.completeCleanupOf(m)
	var blockers blocker.List
	if c == nil {
		c, blockers = t.resumeCleanup(ctx, m)
	}
	if blockers == nil {
		blockers = c.release(ctx, t.abandonedByKey[m]...)
	}
	if blockers == nil || blockers.IsGone() {
		m.stage = memberOut
		return nil
	}
	if c != nil && c.complete || blockers.HasWait() || blockers.IsAgain() {
		m.reopen()
	}
	return blockers
}

// resumeCleanup returns the cleanup of a member whose last look was in an earlier
// pass. Only a live read may release, of the member and of the Kubernetes objects that it awaits.
func (t *teardown) resumeCleanup(ctx context.Context, m *rosterEntry) (*cleanup, blocker.List) {
	member, blockers := t.loadMember(ctx, m)
	if blockers != nil {
		return nil, blockers
	}
	if !t.isCovered(m, member.obj) {
		return nil, blocker.Again("it has changed since the last look")
	}
	spec := t.memberSpec(m, member)
	spec.kubernetesOnly = true
	c, blockers := newCleanup(ctx, spec)
	if blockers == nil && m.outcome.asksKubernetes {
		blockers = c.run(ctx)
	}
	if blockers != nil {
		return nil, blockers
	}
	if m.outcome.abandoned != nil {
		c.abandoned = m.outcome.abandoned
	}
	c.complete = true
	return c, nil
}

// forEach runs a stage for some members, several at a time. They share no
// context that one of them can cancel, so none sees another's failure.
func (t *teardown) forEach(ctx context.Context, members []*rosterEntry, stage func(context.Context, *rosterEntry) blocker.List) map[*rosterEntry]blocker.List {
	unfinished := blocker.Invalid(blocker.ReasonStepFailed, errors.New("its cleanup ended without a result"))
	results := make([]blocker.List, len(members))
	var workers errgroup.Group
	workers.SetLimit(t.group.parallelism)
	for i, m := range members {
		results[i] = unfinished // It stays so after a panic.
		workers.Go(func() error {
			ctx := log.IntoContext(ctx, log.FromContext(ctx, "member", t.nameOf(m)))
			return plan.Recover(ctx, func(ctx context.Context) error {
				results[i] = stage(ctx, m)
				return nil
			})
		})
	}
	_ = workers.Wait() // Only a panic is an error, and that has been logged.

	byMember := make(map[*rosterEntry]blocker.List, len(members))
	for i, m := range members {
		byMember[m] = results[i]
	}
	return byMember
}

// summarize gives the members' blockers as the parent's. A pause of the parent itself stands alone.
func (t *teardown) summarize(members []*rosterEntry, results map[*rosterEntry]blocker.List) blocker.List {
	if stopped := t.parent.stoppedBy(); stopped != nil {
		return stopped
	}
	var all blocker.List
	blocked := 0
	for _, m := range members {
		if results[m] != nil {
			blocked++
			all = append(all, results[m].OfMember(t.nameOf(m))...)
		}
	}
	if blocked == 0 {
		return nil
	}
	all.SortByUrgency()
	all[0].Message = fmt.Sprintf("held by %d of %d members: %s", blocked, len(t.roster.members), all[0].Message)
	return all
}

func (t *teardown) nameOf(m *rosterEntry) string { return relativeName(m.id.key, t.parent.obj) }
