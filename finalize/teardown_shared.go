package finalize

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
)

// The stage of a teardown that removes what the members share.

func (t *teardown) sharedSpec() cleanupSpec {
	return cleanupSpec{
		subject:        t.parent,
		memory:         &t.remembered.own,
		steps:          stepSource{plan: t.group.parents.spec.plan},
		acceptAnyNames: t.group.sharedKeys != nil,
		slow:           t.slow,
	}
}

// cleanUpShared removes the shared resources, once every member is clean.
func (t *teardown) cleanUpShared(ctx context.Context) blocker.List {
	blockers := t.cleanUpKeyed(ctx)
	if blockers == nil {
		blockers = t.runSharedPlan(ctx)
	}
	if blockers.HasWait() {
		t.roster.voidLastLook()
	}
	return blockers
}

// cleanUpKeyed runs the steps of each key on one of its users: the first that is not retained, if there is one.
func (t *teardown) cleanUpKeyed(ctx context.Context) blocker.List {
	userOf := map[string]*rosterEntry{}
	for _, m := range t.roster.where(isToBeReleased) {
		for _, key := range m.keys {
			if userOf[key] == nil || userOf[key].retained && !m.retained {
				userOf[key] = m
			}
		}
	}
	specs := map[string]cleanupSpec{}
	for key, m := range userOf {
		member, blockers := t.loadMember(ctx, m)
		if blockers != nil {
			m.reopen()
			return blocker.Again("a member has changed") // The next pass deals with it.
		}
		spec := t.group.keyedSpec(key, member, t.parent, t.remembered)
		spec.inherited, spec.alsoNamedBy = t.shared.giveUp, t.shared.giveUp
		spec.beforeDelete, spec.slow = t.checkNoMemberIsPaused, t.slow
		specs[key] = spec
	}
	abandoned, sawResource, blockers := cleanUpKeyed(ctx, specs)
	if sawResource {
		t.roster.voidLastLook()
	}
	for _, key := range slices.Sorted(maps.Keys(abandoned)) {
		t.abandonedByKey[userOf[key]] = append(t.abandonedByKey[userOf[key]], abandoned[key]...)
	}
	return blockers
}

func (t *teardown) runSharedPlan(ctx context.Context) blocker.List {
	blockers := t.checkNoMemberIsACopy()
	if blockers != nil {
		return blockers
	}
	spec := t.sharedSpec()
	spec.beforeDelete = t.checkNoMemberIsPaused
	spec.users, spec.quota, blockers = t.usersOfShared(ctx)
	if blockers != nil {
		return blockers
	}
	t.shared, blockers = newCleanup(ctx, spec)
	if blockers != nil {
		return blockers
	}
	blockers = t.shared.run(ctx)
	if t.shared.sawResource {
		t.roster.voidLastLook()
	}
	return blockers
}

// checkNoMemberIsACopy blocks if the parent, which has no record to tell by, may have been restored with its members.
func (t *teardown) checkNoMemberIsACopy() blocker.List {
	copies := t.roster.where(func(m *rosterEntry) bool { return isToBeReleased(m) && m.isCopy })
	if len(copies) == 0 || t.group.parents.spec.plan == nil || t.shared.giveUp.SkipAllCause != "" {
		return nil
	}
	return blocker.Invalid(blocker.ReasonInvalidValue, fmt.Errorf(
		"the member %s is a copy, so the shared resources may be its original's: annotate this object with %s=retain, or remove that member's %s",
		t.nameOf(copies[0]), AnnotationDeletionPolicy, AnnotationCreate))
}

// usersOfShared returns one member of each recorded account, so that the shared
// steps are not believed under the wrong credentials, and the members' quota if they have just one.
func (t *teardown) usersOfShared(ctx context.Context) (users []*subject, quota string, _ blocker.List) {
	if t.group.parents.spec.plan == nil {
		return nil, "", nil
	}
	quotas, checked := sets.New[string](), sets.New[string]()
	for _, m := range t.roster.where(isToBeReleased) {
		quotas.Insert(m.memory.quota)
		if !m.hasAccount || checked.Has(m.memory.quota) {
			continue
		}
		member, blockers := t.loadMember(ctx, m)
		if blockers.IsGone() {
			continue
		}
		if blockers != nil {
			return nil, "", blockers.About(t.nameOf(m))
		}
		checked.Insert(m.memory.quota)
		users = append(users, member)
	}
	if quotas.Len() == 1 {
		quota = quotas.UnsortedList()[0]
	}
	return users, quota, nil
}

// checkNoMemberIsPaused looks in the cache, before each Delete of a shared step.
func (t *teardown) checkNoMemberIsPaused(ctx context.Context) blocker.List {
	cached, _ := t.group.link.listCachedMembers(ctx, refTo(t.parent.obj))
	for _, obj := range cached {
		if t.group.mightDependOnShared(obj) && t.group.members.seemsPaused(ctx, obj) {
			return blocker.Again("a member has been paused") // The next pass names it.
		}
	}
	return nil
}
