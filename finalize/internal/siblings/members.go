package siblings

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/clock"
)

// The stages of a departure that go through its members.

// cleanMembers runs the cleanup of those that match, going on past failures.
func (d *departure) cleanMembers(ctx context.Context, match func(*rosterEntry) bool) blocker.List {
	members := d.roster.where(match)
	if d.roster.isLarge() {
		d.parent.live.InACrowd = true
	}
	results := d.forEach(ctx, byTurn(members), d.cleanMember)
	blockers := d.summarize(members, results)
	d.keepDelays(ctx, results, blockers)
	return blockers
}

// cleanMember runs one member's cleanup, and notes how far it got.
func (d *departure) cleanMember(ctx context.Context, m *rosterEntry) blocker.List {
	if stopped := d.stoppedBy(); stopped != nil {
		return blocker.Again("the teardown has stopped")
	}
	if blockers := m.sitOut(ctx); blockers != nil {
		return blockers
	}
	m.isReopened = false
	d.beginLastLook(m)
	inputs := m.memory.Inputs
	member, blockers := d.loadMember(ctx, m)
	var c *engine.Cleanup
	if blockers == nil {
		c, blockers = engine.RunCleanup(ctx, d.memberSpec(m, member))
	}
	sawResource := c != nil && c.SawResource
	if sawResource {
		d.mu.Lock()
		d.roster.voidLastLook()
		d.mu.Unlock()
	}
	switch {
	case blockers.IsGone():
		m.stage = memberOut
		return nil
	case blockers == nil:
		d.noteClean(ctx, m, c)
		return nil
	}
	m.noteBlocked(clock.Now(ctx), blockers)
	// A member whose last look has only failed is still clean, so that the look can go on from it.
	if sawResource || blockers.HasWait() || m.memory.Inputs != inputs {
		m.stage = memberPending
	}
	return blockers
}

// beginLastLook makes the last look at a clean member cover the IDs of its lists, once in each era.
func (d *departure) beginLastLook(m *rosterEntry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if m.stage == memberClean && m.lookBeganIn != d.roster.era {
		m.lookBeganIn = d.roster.era
		m.memory.VoidLastLook()
	}
}

// loadMember reads a member live, since the list may be minutes old. It returns Gone if the member needs nothing.
func (d *departure) loadMember(ctx context.Context, m *rosterEntry) (*engine.Subject, blocker.List) {
	if d.alone != nil { // Its pass has just read it.
		return d.alone, nil
	}
	g, readAt := d.group, clock.Now(ctx)
	obj := g.Members.Spec.Kind.Blank()
	err := g.Members.Settings.Store.GetLive(ctx, m.id.key, obj)
	if err != nil {
		return nil, g.Members.APIErrorOrGone("reading the object", err)
	}
	m.version = obj.GetResourceVersion()
	if obj.GetUID() != m.id.uid {
		return nil, blocker.Gone()
	}
	if !g.mightDependOnShared(obj) {
		return nil, g.putBackIfWiped(ctx, obj, d.parent.ref)
	}
	isMember, doubt, blockers := g.tieTo(ctx, d.parent, obj)
	if blockers != nil {
		return nil, blockers
	}
	if !isMember {
		return nil, blocker.Gone()
	}
	if g.link.TakesSoleParent(obj) { // Beside another parent, it may be that one's.
		if _, err := g.link.ParentOf(ctx, obj); err != nil {
			return nil, g.linkBlockers(err)
		}
	}
	member, blockers := g.Members.CheckMayCleanUp(ctx, obj, readAt)
	member.ParentGone, member.InACrowd = doubt, d.roster.isLarge()
	return member, blockers
}

func (d *departure) memberSpec(m *rosterEntry, member *engine.Subject) engine.CleanupSpec {
	return engine.CleanupSpec{
		Subject:        member,
		Memory:         m.memory,
		Steps:          d.group.memberSteps(d.parent.object()),
		AcceptAnyNames: d.group.Authored.SharedKeys != nil,
		Inherited:      d.parentGiveUp,
		Parent:         d.parent.live,
		BeforeDelete:   d.checkParentWasNotRetained,
		Slow:           d.slow,
		MemberName:     d.nameOf(m),
	}
}

func (d *departure) noteClean(ctx context.Context, m *rosterEntry, c *engine.Cleanup) {
	isLastLook := m.stage == memberClean
	m.stage, m.rest = memberClean, nil
	m.outcome = cleanOutcome{abandoned: c.Abandoned, asksKubernetes: c.AsksKubernetes}
	if own := c.Spec.Subject.OwnWrites; own != nil && (own.CleanedBefore != plan.Digest{} || c.Engine.Spec.Input.Digest(own.Left) != m.memory.Inputs.Object) {
		m.outcome.ownWrites = own
	}
	member := c.Spec.Subject
	m.account, m.giveUp = c.Engine.AccountIn(member.Record), c.GiveUp
	m.keys, m.sharedRetained = d.group.keysUsedBy(member.Obj, member.Record), member.Record.Own.SharedRetained
	m.isCopy = engine.IsCopy(member.Unusable)
	m.isRetained = c.GiveUp.LeavesCloudUntouched() && (d.alone != nil || !d.parentGiveUp.LeavesCloudUntouched() || c.Engine.IsRetained(member.Obj))
	m.formerParents = nil
	if len(m.keys) > 0 {
		recorded, former := d.group.link.RecordedParents(member.Obj)
		m.formerParents = slices.DeleteFunc(append(former, recorded), func(ref link.ParentRef) bool { return ref.IsNone() || ref.Key == d.parent.ref.Key })
	}
	m.dependencies = d.group.dependenciesOf(ctx, c.Spec.Subject.Obj)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.complete[m] = c
	m.lookedIn, d.roster.movedAt = d.roster.era, clock.Now(ctx)
	if !isLastLook {
		m.lookedIn--
	}
}

// completeCleanupOf returns nil unless this pass has completed the member's cleanup.
func (d *departure) completeCleanupOf(m *rosterEntry) *engine.Cleanup {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.complete[m]
}

// forEach runs a stage for some members, several at a time. They share no
// context that one of them can cancel, so none sees another's failure.
func (d *departure) forEach(ctx context.Context, members []*rosterEntry, stage func(context.Context, *rosterEntry) blocker.List) map[*rosterEntry]blocker.List {
	if d.alone != nil && len(members) > 0 {
		return map[*rosterEntry]blocker.List{members[0]: stage(ctx, members[0])}
	}
	unfinished := blocker.Invalid(blocker.ReasonStepFailed, errors.New("its cleanup ended without a result"))
	results := make([]blocker.List, len(members))
	var workers errgroup.Group
	workers.SetLimit(d.group.Authored.Parallelism)
	for i, m := range members {
		results[i] = unfinished // It stays so after a panic.
		workers.Go(func() error {
			ctx := log.IntoContext(ctx, log.FromContext(ctx, "member", d.nameOf(m)))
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

// summarize gives the members' blockers as those of the object whose pass this is. A pause of the parent itself stands alone.
func (d *departure) summarize(members []*rosterEntry, results map[*rosterEntry]blocker.List) blocker.List {
	if d.alone != nil && len(members) > 0 {
		return results[members[0]]
	}
	if stopped := d.stoppedBy(); stopped != nil {
		return stopped
	}
	var all blocker.List
	blocked := 0
	for _, m := range members {
		if results[m] != nil {
			blocked++
			all = append(all, results[m].OfMember(d.nameOf(m))...)
		}
	}
	if blocked == 0 {
		return nil
	}
	all.SortByUrgency()
	all[0].Message = fmt.Sprintf("held by %d of %d members: %s", blocked, len(d.roster.members), all[0].Message)
	return all
}

// nameOf names a member in a message on its parent. In its own pass it needs no name.
func (d *departure) nameOf(m *rosterEntry) string {
	if d.alone != nil {
		return ""
	}
	return link.RelativeName(m.id.key, d.parent.live.Obj)
}

// stoppedBy returns the pause or the removal of the parent, if a look has found one.
func (d *departure) stoppedBy() blocker.List {
	if !d.parent.exists() {
		return nil
	}
	return d.parent.live.StoppedBy()
}

// isCovered reports whether a member's last cleanup also covers this version of it.
func (d *departure) isCovered(m *rosterEntry, obj client.Object) bool {
	input := d.group.Members.Spec.Input
	return input.Digest(obj) == m.memory.Inputs.Object || m.outcome.ownWrites != nil && input.Covers(*m.outcome.ownWrites, obj)
}
