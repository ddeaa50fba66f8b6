package siblings

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
)

// A member that has lost its parent. That is no order to destroy anything.

const (
	orphanedCondition = "Orphaned"
	reasonParentFound = "ParentFound"
	// restoreLasts is how long after a member a restore may bring its parent.
	restoreLasts = time.Hour
)

// whatBecameOf says why a member that leaves by itself may not have been meant to, or "" if it has.
func (g *Group) whatBecameOf(ctx context.Context, parent loadedParent, member client.Object) string {
	name := g.link.Describe(parent.ref)
	record, _ := g.Members.RecordOf(ctx, member)
	switch {
	case mayBeRestored(parent, member), parent.isReplaced() && !object.Deleting(member):
		return name + " has another UID than the owner reference, as after a restore; correct the reference if you can"
	case object.Deleting(member) && !parent.exists() && record.Own.StaleOwner:
		return name + " had another UID than the owner reference when this object was deleted, as after a restore"
	case object.Deleting(member) && !parent.exists() && (record.Own.ParentRetained || g.retains.of(ctx, parent.ref.Key).parent):
		return name + " was to be retained, and has gone before its members were released"
	case object.Deleting(member):
		return ""
	case parent.exists():
		return name + " is being deleted without its members' finalizer, and nobody has deleted this object"
	}
	return name + " is gone, or the link to it is wrong, and nobody has deleted this object"
}

// mayBeRestored reports whether the garbage collector may have deleted a member only for its stale owner reference.
// One that really belonged to an earlier parent is older than the present one, and a restored one is not.
func mayBeRestored(parent loadedParent, member client.Object) bool {
	created := member.GetCreationTimestamp().Time
	return parent.isReplaced() && !created.IsZero() && !created.Before(parent.successor.GetCreationTimestamp().Time)
}

// mayBeRestoredUnder is mayBeRestored as the present parent sees it. Such a member is held, and uses what is shared.
func (g *Group) mayBeRestoredUnder(parent loadedParent, obj client.Object) bool {
	named := g.link.NamedParentLike(obj, parent.ref)
	return parent.exists() && named.Key == parent.ref.Key && mayBeRestored(loadedParent{ref: named, successor: parent.object()}, obj)
}

// recordDoubts puts into the member's record the causes of a hold that a restart, or the end of the new parent, would hide.
func (l *leaver) recordDoubts(ctx context.Context) blocker.List {
	member, known := l.alone, l.alone.Record.Own
	if l.parent.exists() || member.Unusable != nil {
		return nil
	}
	recorded, _ := link.ParentsIn(known) // The link may be wrong.
	seen := l.group.retains.of(ctx, cmp.Or(recorded.Key, l.parent.ref.Key))
	staleOwner := known.StaleOwner || object.Deleting(member.Obj) && mayBeRestored(l.parent, member.Obj)
	if seen.areIn(known) && staleOwner == known.StaleOwner {
		return nil
	}
	_, blockers := member.EditRecord(ctx, func(own *annotation.Part) {
		seen.addTo(own)
		own.StaleOwner = staleOwner
	})
	if blockers != nil {
		return blockers
	}
	return blocker.Again("the record was written")
}

// awaitRestoredParent keeps the finalizer of a retained member that a restore has brought before its parent.
// Once released, it could go without telling the parent to keep the shared resources.
func (l *leaver) awaitRestoredParent(ctx context.Context) blocker.List {
	member := l.alone
	wasMadeElsewhere := member.Record.Found && member.Record.Token != string(member.Obj.GetUID()) && member.Obj.GetUID() != ""
	isNew := clock.Now(ctx).Sub(member.Obj.GetCreationTimestamp().Time) < restoreLasts
	if object.Deleting(member.Obj) || l.parent.exists() || !wasMadeElsewhere || !isNew || !l.group.Members.IsRetained(member.Obj) {
		return nil
	}
	return blocker.WaitingFor(blocker.PausedPoll, blocker.ReasonNoParent, member.ParentGone+"; it is retained, and waits for an hour after its restore for the parent")
}

// checkParentWasNotRetained is a look before each Delete of a member, whose pass may have begun before the watch showed the parent's end.
func (d *departure) checkParentWasNotRetained(ctx context.Context) blocker.List {
	if d.alone != nil && !d.parent.exists() && d.alone.ParentGone == "" && d.group.retains.of(ctx, d.parent.ref.Key).parent {
		return blocker.Again("the parent was to be retained")
	}
	return nil
}

// tieTo reports whether an object is a member of a parent. If only its record says so, doubt may say why that is not enough.
func (g *Group) tieTo(ctx context.Context, parent loadedParent, obj client.Object) (isMember bool, doubt string, _ blocker.List) {
	if g.link.IsMemberOf(obj, parent.ref) {
		return true, g.whyDisowned(ctx, parent, obj), nil
	}
	recorded, _ := g.link.RecordedParents(obj)
	linked, err := g.link.CheckedParent(obj)
	if recorded.Key != parent.ref.Key || linked.Key == parent.ref.Key {
		return false, "", nil
	}
	if err == nil {
		_, err = g.link.GetLiveParent(ctx, linked)
	}
	switch {
	case err == nil, errors.Is(err, link.ErrParentReplaced): // A valid link beats the record.
		return false, "", nil
	case !errors.Is(err, apistore.ErrGone):
		return false, "", g.linkBlockers(err)
	case object.Deleting(obj):
		return true, "", nil
	}
	return true, "it was a member, and now names " + g.link.Describe(linked) + ", which does not exist", nil
}

// whyDisowned tells a delete with --cascade=orphan, which asks to keep the members, from a restore
// or a replace. Those drop owner references too, but the member notes that while its parent stays.
func (g *Group) whyDisowned(ctx context.Context, parent loadedParent, member client.Object) string {
	if object.Deleting(member) || !g.link.IsByOwner() || !parent.exists() {
		return ""
	}
	isDisowned := slices.Contains(parent.live.Obj.GetFinalizers(), metav1.FinalizerOrphanDependents)
	if g.link.HasLostLink(member) {
		record, _ := g.Members.RecordOf(ctx, member)
		isDisowned = !record.Own.Unlinked && !record.Outdated
	}
	if isDisowned {
		return "it loses its owner reference along with its parent, as in a delete with --cascade=orphan"
	}
	return ""
}

// reportOrphan leaves a condition and, if the message is new, a Warning.
func (g *Group) reportOrphan(ctx context.Context, member *engine.Subject, message string) {
	g.Members.Reporter.Warn(ctx, member.Obj, blocker.ReasonNoParent, message)
	_, err := g.Members.Conditions.WriteOne(ctx, member.Obj, metav1.Condition{
		Type: orphanedCondition, Status: metav1.ConditionTrue, Reason: blocker.ReasonNoParent, Message: message,
	})
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot save the conditions")
	}
}

// reportSurvivor is for a member that has outlived its parent's teardown, and whose status still tells of
// its resources. One with an owner reference is about to be collected, so it is not worth a write.
func (g *Group) reportSurvivor(ctx context.Context, member client.Object, ref link.ParentRef) {
	if record, _ := g.Members.RecordOf(ctx, member); ref.UID != "" || !record.Own.Released || g.Members.HasFinalizer(member) {
		return
	}
	_, err := g.Members.Conditions.WriteOne(ctx, member, metav1.Condition{
		Type: orphanedCondition, Status: metav1.ConditionTrue, Reason: blocker.ReasonNoParent,
		Message: g.link.Describe(ref) + " is gone, and its teardown has deleted or given up this object's resources",
	})
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot save the conditions")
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
