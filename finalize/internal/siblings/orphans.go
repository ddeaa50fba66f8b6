package siblings

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/object"
)

// A member whose parent is gone.

const (
	orphanedCondition = "Orphaned"
	reasonParentFound = "ParentFound"
)

const staleOwner = " has another UID than the owner reference, as after a restore: "

// checkMayCleanUpOrphan blocks unless the parent's absence is proof that the
// member's resources are no longer wanted. Either way the member says what happens.
func (g *Group) checkMayCleanUpOrphan(ctx context.Context, member *engine.Subject, parent loadedParent) blocker.List {
	if object.Deleting(member.Obj) {
		return g.checkNotCollectedAfterRestore(ctx, member.Obj, parent)
	}
	name := g.link.Describe(parent.ref)
	var held string
	switch {
	case parent.isReplaced():
		held = name + staleOwner + "to keep the resources, correct the reference; to delete them, remove it and delete this object"
	case g.Authored.HoldOrphans:
		held = name + " is gone: restore it or correct the link to keep the resources, or delete this object"
	}
	if held != "" {
		g.reportOrphan(ctx, member, held)
		return blocker.WaitingFor(blocker.PausedPoll, blocker.ReasonNoParent, held)
	}
	if !g.Authored.ReleaseOrphans {
		g.reportOrphan(ctx, member, name+" is gone, so this object's resources are being deleted")
	}
	return nil
}

// checkNotCollectedAfterRestore blocks for a member that the garbage collector may have
// deleted only for its stale owner reference. A member that really belonged
// to an earlier parent is older than the present one. A restored one is not.
func (g *Group) checkNotCollectedAfterRestore(ctx context.Context, member client.Object, parent loadedParent) blocker.List {
	created := member.GetCreationTimestamp().Time
	if !parent.isReplaced() || created.IsZero() || created.Before(parent.successor.GetCreationTimestamp().Time) {
		return nil
	}
	giveUp, blockers := g.Members.GiveUpPolicyOf(ctx, member)
	if blockers != nil || g.Authored.ReleaseOrphans || giveUp.LeavesCloudUntouched() || giveUp.AnyStepCause == plan.CauseAbandon {
		return blockers
	}
	remedy := "to keep the resources, annotate this object with " + annotation.DeletionPolicyKey + "=retain; to delete them, remove the reference"
	return blocker.Waiting(blocker.ReasonNoParent, g.link.Describe(parent.ref)+staleOwner+remedy)
}

// reportOrphan leaves a condition and, if the message is new, a Warning.
func (g *Group) reportOrphan(ctx context.Context, member *engine.Subject, message string) {
	g.Members.Reporter.Warn(ctx, member.Obj, blocker.ReasonNoParent, message)
	stored, err := g.Members.Conditions.WriteOne(ctx, member.Obj, metav1.Condition{
		Type: orphanedCondition, Status: metav1.ConditionTrue, Reason: blocker.ReasonNoParent, Message: message,
	})
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot save the conditions")
	}
	if stored != nil {
		member.NoteWritten(stored)
	}
}

// clearOrphaned ends the pass if it has to take that condition back.
func (g *Group) clearOrphaned(ctx context.Context, member client.Object) blocker.List {
	if !g.Members.Conditions.IsTrue(member, orphanedCondition) {
		return nil
	}
	_, err := g.Members.Conditions.WriteOne(ctx, member, metav1.Condition{Type: orphanedCondition, Status: metav1.ConditionFalse, Reason: reasonParentFound})
	if err != nil {
		return g.Members.APIErrorOrGone("saving the Orphaned condition", err)
	}
	return blocker.Again("the parent is back")
}

// sharedLeftBehind names what the last member of a parent that is gone cannot clean up.
func (g *Group) sharedLeftBehind(parent loadedParent, keys sets.Set[string]) []plan.AbandonedStep {
	hasNoPlan := g.Parents.Spec.Plan != nil && (parent.isReplaced() || g.Authored.SharedByOrphan == nil)
	leavesKeyed := parent.isReplaced() && keys.Clone().Delete(wholeParent).Len() > 0
	if parent.exists() || !leavesKeyed && (!hasNoPlan || !keys.Has(wholeParent)) {
		return nil
	}
	return []plan.AbandonedStep{{Step: "shared resources", Cause: plan.CauseOrphan}}
}
