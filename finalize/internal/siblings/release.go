package siblings

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
)

// The last stage of a departure.

// release lets the members go before the parent: while the parent has the finalizer, a teardown can finish the job.
func (d *departure) release(ctx context.Context) blocker.List {
	if !d.unused.Has(wholeParent) || !d.parent.exists() || !d.group.Parents.HasFinalizer(d.parent.live.Obj) {
		return runStages(ctx, d.noteRetained, d.releaseMembers)
	}
	return runStages(ctx, d.noteRetained, d.keepDependencies, d.releaseMembers, d.releaseParent)
}

// keepDependencies makes the parent a user of its members' dependencies. The
// shared steps run again if the parent's release fails, and may need those.
func (d *departure) keepDependencies(ctx context.Context) blocker.List {
	var held []heldDependency
	for _, m := range d.roster.where(isToBeReleased) {
		held = append(held, m.dependencies...)
	}
	if len(held) == 0 || d.group.Parents.Spec.Plan == nil || d.parent.live.Unusable != nil {
		return nil
	}
	_, blockers := d.parent.live.EditProgress(ctx, annotation.OwnPlan, func(progress *annotation.Progress) {
		for _, dependency := range held {
			progress.SetHeld(dependency.finalizer, dependency.key)
		}
	})
	if blockers.IsGone() {
		return blocker.Again("the parent is gone")
	}
	return blockers
}

// heldDependency is a dependency, with the finalizer of its Hold.
type heldDependency struct {
	finalizer string
	key       client.ObjectKey
}

func (g *Group) dependenciesOf(ctx context.Context, member client.Object) []heldDependency {
	var held []heldDependency
	for _, hold := range g.Members.Holds {
		if finalizer, key, found := hold.HeldFor(ctx, member); found {
			held = append(held, heldDependency{finalizer: finalizer, key: key})
		}
	}
	return held
}

// releaseMembers removes the finalizer from every member. All are clean, so each goes by itself.
func (d *departure) releaseMembers(ctx context.Context) blocker.List {
	members := d.roster.where(isToBeReleased)
	results := d.forEach(ctx, members, d.releaseMember)
	return d.summarize(members, results)
}

func (d *departure) releaseMember(ctx context.Context, m *rosterEntry) blocker.List {
	c := d.completeCleanupOf(m)
	var blockers blocker.List
	if c == nil {
		c, blockers = d.resumeCleanup(ctx, m)
	}
	if blockers == nil {
		blockers = c.Release(ctx, d.leftBehind[m]...)
	}
	if blockers == nil || blockers.IsGone() {
		m.stage = memberOut
		return nil
	}
	if c != nil && c.Complete || blockers.HasWait() || blockers.IsAgain() {
		m.reopen()
	}
	return blockers
}

// resumeCleanup returns the cleanup of a member whose last look was in an earlier
// pass. Only a live read may release, of the member and of the Kubernetes objects that it awaits.
func (d *departure) resumeCleanup(ctx context.Context, m *rosterEntry) (*engine.Cleanup, blocker.List) {
	member, blockers := d.loadMember(ctx, m)
	if blockers != nil {
		return nil, blockers
	}
	if !d.isCovered(m, member.Obj) {
		return nil, blocker.Again("it has changed since the last look")
	}
	spec := d.memberSpec(m, member)
	spec.KubernetesOnly = true
	c, blockers := engine.NewCleanup(ctx, spec)
	if blockers == nil && m.outcome.asksKubernetes {
		blockers = c.Run(ctx)
	}
	if blockers != nil {
		return nil, blockers
	}
	if m.outcome.abandoned != nil {
		c.Abandoned = m.outcome.abandoned
	}
	c.Complete = true
	return c, nil
}

func (d *departure) releaseParent(ctx context.Context) blocker.List {
	if d.alone == nil {
		return d.shared.Release(ctx)
	}
	_, blockers := d.parent.live.Release(ctx, nil)
	if blockers != nil { // The member is gone, and the parent's finalizer merely idles until a teardown.
		log.FromContext(ctx).Info("The parent keeps its finalizer", "cause", blockers.Err().Error())
	}
	return nil
}
