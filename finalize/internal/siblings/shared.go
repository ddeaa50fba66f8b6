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
)

// The stage of a departure that removes what has no user left.

// giveUpForShared decides how far the cleanup of a shared resource may give up, from its last
// users, in the order of usersOf. To be retained, it needs every user to be retained. To go
// past a blocked step, it needs every user to be retained or to give up.
func giveUpForShared(users []*rosterEntry) plan.GiveUpPolicy {
	if len(users) == 0 {
		return plan.GiveUpPolicy{}
	}
	giveUp := users[0].giveUp.WithoutNamedSteps()
	for _, user := range users {
		if user.giveUp.SkipAllCause == "" {
			giveUp.SkipAllCause = ""
		}
		if user.giveUp.CauseForAll() == "" {
			giveUp.AnyStepCause = ""
		}
	}
	return giveUp
}

// cleanUpShared removes the resources of each unused key, and then those of the whole parent.
func (d *departure) cleanUpShared(ctx context.Context) blocker.List {
	if d.alone != nil {
		d.leaveBehind(d.roster.where(isToBeReleased)[0], d.group.sharedLeftBehind(d.parent, d.unused))
	}
	if d.parent.isReplaced() { // Resources that go by the parent's name would now be its successor's.
		return nil
	}
	var blockers blocker.List
	for _, key := range sets.List(d.unused.Clone().Delete(wholeParent)) {
		blockers = append(blockers, d.cleanUpKey(ctx, key).About(key)...)
	}
	if blockers == nil && d.unused.Has(wholeParent) {
		blockers = d.cleanUpWhole(ctx)
	}
	return blockers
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

	c, blockers := d.runShared(ctx, users, engine.CleanupSpec{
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
		blockers = d.checkNoUserIsACopy(users)
	}
	if blockers != nil {
		return blockers
	}

	d.shared, blockers = d.runShared(ctx, users, spec)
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
func (d *departure) runShared(ctx context.Context, users []*rosterEntry, spec engine.CleanupSpec) (*engine.Cleanup, blocker.List) {
	spec.Inherited = d.parentGiveUp.Inherit(giveUpForShared(users))
	spec.Quota, spec.Slow = commonQuota(users), d.slow
	if d.alone == nil {
		spec.BeforeDelete = d.checkNoMemberIsPaused
	}
	c, blockers := engine.RunCleanup(ctx, spec)
	if blockers.HasWait() || c != nil && c.SawResource {
		d.roster.voidLastLook()
	}
	if blockers.IsGone() {
		return nil, blocker.Again(spec.Subject.Engine.Spec.Kind.Name() + " " + spec.Subject.Obj.GetName() + " is gone")
	}
	return c, blockers
}

// usersOf returns the leaving members that use a key, sorted so that those without retain or abandon come first.
func (d *departure) usersOf(key string) []*rosterEntry {
	users := d.roster.where(func(m *rosterEntry) bool {
		return isToBeReleased(m) && (key == wholeParent || slices.Contains(m.keys, key))
	})
	slices.SortStableFunc(users, func(a, b *rosterEntry) int {
		return cmp.Or(strings.Compare(a.giveUp.SkipAllCause, b.giveUp.SkipAllCause), strings.Compare(a.giveUp.AnyStepCause, b.giveUp.AnyStepCause))
	})
	return users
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
		isChecked := m.account == "" || checked.Has(m.account) || m.giveUp.LeavesCloudUntouched() || d.group.Parents.Spec.Plan == nil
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

// checkNoUserIsACopy blocks if the parent may have been restored with its members, from a backup in which it had no record yet.
func (d *departure) checkNoUserIsACopy(users []*rosterEntry) blocker.List {
	i := slices.IndexFunc(users, func(m *rosterEntry) bool { return m.isCopy })
	if i < 0 || d.alone != nil || d.group.Parents.Spec.Plan == nil || d.parentGiveUp.LeavesCloudUntouched() {
		return nil
	}
	return blocker.Invalid(blocker.ReasonInvalidValue, fmt.Errorf(
		"the member %s is a copy, so the shared resources may be its original's: to leave them, run: %s",
		d.nameOf(users[i]), annotation.Command(d.group.Parents.IdentityOf(d.parent.live.Obj), annotation.DeletionPolicyKey, "retain")))
}

// checkNoMemberIsPaused looks in the cache, before each Delete of a shared step.
func (d *departure) checkNoMemberIsPaused(ctx context.Context) blocker.List {
	cached, _ := d.group.link.ListCachedMembers(ctx, d.parent.ref)
	for _, obj := range cached {
		if d.group.mightDependOnShared(obj) && d.group.Members.Pauses.SeemsPaused(ctx, obj) {
			return blocker.Again("a member has been paused") // The next pass names it.
		}
	}
	return nil
}
