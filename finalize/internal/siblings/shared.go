package siblings

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/pause"
)

// The stage of a departure that removes what has no user left.

// giveUpForShared decides how far the cleanup of a shared resource may give up. It stays if
// any of its users was retained, and goes past a blocked step only if each of the last ones does.
func giveUpForShared(users []*rosterEntry, wasRetained bool) plan.GiveUpPolicy {
	var giveUp plan.GiveUpPolicy
	if wasRetained {
		giveUp.SkipAllCause = plan.CauseRetain
	}
	for i, user := range users {
		giveUp.SkipAllCause = cmp.Or(user.giveUp.SkipAllCause, giveUp.SkipAllCause)
		giveUp.Destroy = giveUp.Destroy || user.giveUp.Destroy
		if i == 0 || giveUp.AnyStepCause != "" {
			giveUp.AnyStepCause = user.giveUp.AnyStepCause
		}
	}
	return giveUp
}

// cleanUpShared removes the resources of each unused key, and then those of the whole parent.
func (d *departure) cleanUpShared(ctx context.Context) (blockers blocker.List) {
	keys := d.unused.Clone().Delete(wholeParent)
	if keys.Len() > 0 {
		elsewhere, blockers := d.keysUsedElsewhere(ctx)
		if blockers != nil {
			return blockers
		}
		keys = keys.Difference(elsewhere)
	}
	if blockers := d.readRetainedElsewhere(ctx, keys); blockers != nil {
		return blockers
	}
	// Resources that go by the parent's name would now be its successor's.
	if d.parent.isReplaced() && keys.Len() > 0 {
		return d.holdForUnplanned(sets.List(keys))
	}
	for _, key := range sets.List(keys) {
		blockers = append(blockers, d.cleanUpKey(ctx, key).About(key)...)
	}
	hasNoPlan := d.parent.isReplaced() || !d.parent.exists() && d.group.Authored.SharedByOrphan == nil
	switch {
	case blockers != nil || !d.unused.Has(wholeParent):
		return blockers
	case hasNoPlan && d.group.Parents.Spec.Plan != nil:
		return d.holdForUnplanned([]string{wholeParent})
	case hasNoPlan:
		return nil
	}
	return d.cleanUpWhole(ctx)
}

// holdForUnplanned is for the last member of a parent that is gone, without which the shared resources cannot be planned.
func (d *departure) holdForUnplanned(keys []string) blocker.List {
	users := d.usersOf(wholeParent)
	if cause := giveUpForShared(users, d.retainedKeys().HasAll(keys...)).CauseForAll(); cause != "" {
		d.leaveBehind(users[0], []plan.AbandonedStep{{Step: "shared resources", Cause: cause}})
		return nil
	}
	what := strings.TrimSpace("the shared resources " + report.JoinFirst(keys, ", "))
	return blocker.WaitingFor(blocker.PausedPoll, blocker.ReasonNoParent, fmt.Sprintf(
		"this is the last member of %s, which is gone, and without which %s cannot be deleted. Restore it; or delete them by hand, and run: %s",
		d.group.link.Describe(d.parent.ref), what, annotation.Command(d.group.Members.IdentityOf(d.alone.Obj), annotation.DeletionPolicyKey, "retain")))
}

func (d *departure) leaveBehind(reporter *rosterEntry, abandoned []plan.AbandonedStep) {
	d.leftBehind[reporter] = append(d.leftBehind[reporter], abandoned...)
}

// cleanUpKey runs the plan of a key on one of its users, since only they know its resources.
func (d *departure) cleanUpKey(ctx context.Context, key string) blocker.List {
	g := d.group
	users := d.usersOf(key)
	user, blockers := d.loadMember(ctx, users[0])
	if blockers != nil {
		users[0].reopen()
		return blocker.Again("a member has changed") // The next pass deals with it.
	}
	if d.remembered.keyed == nil {
		d.remembered.keyed = map[string]*engine.CleanupMemory{}
	}
	d.remembered.keyed[key] = cmp.Or(d.remembered.keyed[key], &engine.CleanupMemory{})

	c, blockers := d.runShared(ctx, key, engine.CleanupSpec{
		Subject: user,
		Parent:  d.parent.live,
		Memory:  d.remembered.keyed[key],
		Steps: engine.StepSource{Plan: func(ctx context.Context, member client.Object) (engine.StepsFor, error) {
			return g.Authored.SharedByKey(ctx, d.parent.object(), member, key)
		}},
		ProgressName:   "key=" + key,
		AcceptAnyNames: true,
		AlsoNamedBy:    d.parentGiveUp,
	})
	if blockers == nil {
		d.leaveBehind(users[0], c.Abandoned)
	}
	return blockers
}

// cleanUpWhole runs the parent's plan or, if the parent is gone, the one for its last member.
func (d *departure) cleanUpWhole(ctx context.Context) (blockers blocker.List) {
	g, users := d.group, d.usersOf(wholeParent)
	spec := engine.CleanupSpec{
		Subject:          d.alone,
		Memory:           &d.remembered.shared,
		Steps:            engine.StepSource{Plan: g.Authored.SharedByOrphan},
		ProgressName:     "shared",
		IgnoreNamedSteps: true,
	}
	if d.parent.exists() {
		spec = d.parentSpec()
		spec.Users, blockers = d.oneUserOfEachAccount(ctx, users)
	}
	if blockers == nil {
		blockers = d.checkParentIsNoCopy()
	}
	if blockers != nil {
		return blockers
	}

	d.shared, blockers = d.runShared(ctx, wholeParent, spec)
	if blockers == nil && d.alone != nil { // The parent stays, and its release may fail.
		d.leaveBehind(users[0], d.shared.Abandoned)
	}
	return blockers
}

// parentSpec describes the cleanup of the parent itself.
func (d *departure) parentSpec() engine.CleanupSpec {
	return engine.CleanupSpec{
		Subject:        d.parent.live,
		Memory:         &d.remembered.shared,
		Steps:          engine.StepSource{Plan: d.group.Parents.Spec.Plan},
		AcceptAnyNames: d.group.Authored.SharedKeys != nil,
		Slow:           d.slow,
	}
}

// runShared adds to spec what every shared plan has, and runs it.
func (d *departure) runShared(ctx context.Context, key string, spec engine.CleanupSpec) (*engine.Cleanup, blocker.List) {
	users := d.usersOf(key)
	spec.Inherited = d.parentGiveUp.Inherit(giveUpForShared(users, d.retainedKeys().Has(key)))
	spec.Quota, spec.Slow = commonQuota(users), d.slow
	spec.BeforeDelete, spec.FollowsAnother = d.checkParentWasNotRetained, d.alone != nil
	if d.alone == nil {
		spec.BeforeDelete = d.checkNoMemberObjects
	}
	c, blockers := engine.RunCleanup(ctx, spec)
	if c != nil && c.SawResource {
		d.roster.voidLastLook()
	}
	if blockers.IsGone() {
		return nil, blocker.Again(spec.Subject.Engine.Spec.Kind.Name() + " " + spec.Subject.Obj.GetName() + " is gone")
	}
	return c, blockers
}

// usersOf returns the leaving members that use a key.
func (d *departure) usersOf(key string) []*rosterEntry {
	return d.roster.where(func(m *rosterEntry) bool { return isUser(m) && (key == wholeParent || slices.Contains(m.keys, key)) })
}

// commonQuota returns "" unless all the users have one quota.
func commonQuota(users []*rosterEntry) string {
	if len(users) == 0 || slices.ContainsFunc(users, func(m *rosterEntry) bool { return m.memory.Quota != users[0].memory.Quota }) {
		return ""
	}
	return users[0].memory.Quota
}

// oneUserOfEachAccount returns the members whose accounts are checked around the
// parent's steps, so that those are not believed under the wrong credentials.
func (d *departure) oneUserOfEachAccount(ctx context.Context, users []*rosterEntry) ([]*engine.Subject, blocker.List) {
	var chosen []*engine.Subject
	checked := sets.New[string]()
	for _, m := range users {
		// One that is given up on must not hold a parent that has an account of its own to check.
		isExcused := m.giveUp.LeavesCloudUntouched() || m.giveUp.AnyStepCause != "" && d.group.Parents.AccountIn(d.parent.live.Record) != ""
		isChecked := m.account == "" || checked.Has(m.account) || isExcused || d.group.Parents.Spec.Plan == nil
		if isChecked && d.alone == nil { // The pause of a member that leaves alone counts in any case.
			continue
		}
		member, blockers := d.loadMember(ctx, m)
		if blockers.IsGone() {
			continue
		}
		if blockers != nil {
			return nil, blockers.About(d.nameOf(m))
		}
		checked.Insert(m.account)
		chosen = append(chosen, member)
	}
	return chosen, nil
}

// checkParentIsNoCopy blocks if the parent has no record to tell by, and may have been restored with its members.
func (d *departure) checkParentIsNoCopy() blocker.List {
	copies := d.roster.where(func(m *rosterEntry) bool { return m.isCopy })
	if len(copies) == 0 || d.alone != nil || d.parent.live.Record.Found || d.group.Parents.Spec.Plan == nil || d.parentGiveUp.LeavesCloudUntouched() {
		return nil
	}
	return blocker.Invalid(blocker.ReasonInvalidValue, fmt.Errorf(
		"the member %s is a copy, so the shared resources may be its original's: to leave them, run: %s",
		d.nameOf(copies[0]), annotation.Command(d.group.Parents.IdentityOf(d.parent.live.Obj), annotation.DeletionPolicyKey, "retain")))
}

// checkNoMemberObjects looks in the cache for a pause, a new retain or a member that was missed, before each Delete of a shared step.
func (d *departure) checkNoMemberObjects(ctx context.Context) blocker.List {
	g := d.group
	cached, _ := g.link.ListCachedMembers(ctx, d.parent.ref)
	for _, obj := range cached {
		m := d.roster.members[client.ObjectKeyFromObject(obj)]
		wasRetained := m != nil && m.giveUp.LeavesCloudUntouched()
		if !g.mightDependOnShared(obj) || wasRetained && g.Members.Pauses.Annotated(obj) == pause.External {
			continue
		}
		if g.Members.Pauses.SeemsPaused(ctx, obj) || g.Members.IsRetained(obj) && !wasRetained {
			return blocker.Again("a member has been paused or retained") // The next pass names it.
		}
	}
	return d.checkNoMemberWasMissed(ctx)
}
