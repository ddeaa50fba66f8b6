package oracle

import (
	"slices"
	"strings"
	"time"

	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// Rule 1.

// Limit is an assumption that the README states, under which a resource may be left.
type Limit string

// The limits.
const (
	WipedFinalizer  Limit = "deleted before a wiped finalizer could be put back"
	WipedInDeletion Limit = "a replace took the finalizer off during the deletion"
	LostToken       Limit = "a replace wiped the token, and no copy was left"
	LostEntry       Limit = "a replace wiped the entry that alone showed it, and no copy was left"
	LostAccount     Limit = "a replace wiped the account as the credentials changed, and no copy was left"
	CannotBeFound   Limit = "not declared, and not to be found from the object"
	CameBackLate    Limit = "made again by someone else after the last look"
	AccountReturned Limit = "the credentials left the account and returned within the last pass"
)

// Leftovers is what has outlived the objects.
type Leftovers struct {
	// Limits has those that have excused a resource.
	Limits []Limit
	// Unordered says that a machine has left a resource, excused or not, through
	// nobody's order and through nothing that someone did during its deletion.
	Unordered bool
}

// CheckLeaks judges each resource that has outlived its owner, or its owner's parent.
func (o *Oracle) CheckLeaks() Leftovers {
	var left Leftovers
	for _, r := range o.cloud.Resources {
		w := o.ownerOf(r)
		outlived := outlivedBy(r, w)
		if outlived == nil {
			continue
		}
		concerned := w.andParent()
		if isShared(r) {
			concerned = append(concerned, w.members...)
		}
		ordered := slices.ContainsFunc(concerned, func(other *owner) bool { return o.wasOrderedToLeave(other, r) })
		limit := o.limitThatExcuses(r, concerned)
		byOthers := ordered || limit == WipedInDeletion || limit == CameBackLate || w.editedInDeletion
		left.Unordered = left.Unordered || !byOthers && isLikePlainLoop(w, limit) && outlived == w && !isShared(r)
		symptom := Leak
		if isShared(r) {
			symptom = SharedLeak
		}
		switch {
		case ordered && slices.ContainsFunc(concerned, o.hasAnnounced):
		case !w.forced.IsZero() && !r.ExistsAt(time.Now()): // The pass that was under way has finished the cleanup.
		case limit != "":
			left.Limits = append(left.Limits, limit)
		case ordered:
			o.report(symptom, "%s is gone and has left %s by order, but no event says so", outlived, r)
		default:
			o.report(symptom, "%s is gone, and has left %s", outlived, r)
		}
	}
	return left
}

// isLikePlainLoop is false where the plain loop avoids a leak only because it knows of no Cluster and no parent.
func isLikePlainLoop(w *owner, limit Limit) bool {
	// With no record left it passes for a new object, which waits for its Cluster.
	lacksCluster := w.forgotten && strings.Contains(w.current.says, "ClusterMissing")
	// The loop begins only at the object's own deletion, by when the cloud shows more.
	wasCleanedSooner := limit == CannotBeFound && !w.released.IsZero() && w.deleted.Sub(w.released) > 5*time.Second
	return !lacksCluster && !wasCleanedSooner
}

// outlivedBy returns the owner or parent that went before r, if one did.
func outlivedBy(r *cloud.Resource, w *owner) *owner {
	if w == nil {
		return nil
	}
	for _, member := range w.members {
		if r.Sort == cloud.Domain && member.unlinked.overlaps(w.deleted, w.gone) && !r.ExistsAt(member.gone) {
			return nil // Only that member knew of it.
		}
	}
	if !w.gone.IsZero() && r.ExistsAt(w.gone) {
		return w
	}
	if p := w.parent; p != nil && !p.gone.IsZero() && r.ExistsAt(p.gone) && !w.unlinked.overlaps(p.deleted, p.gone) {
		return p
	}
	return nil
}

// wasOrderedToLeave goes by the orders that stood at w's release, or shortly before.
func (o *Oracle) wasOrderedToLeave(w *owner, r *cloud.Resource) bool {
	released := o.ownerOf(r).released
	if isShared(r) || released.IsZero() {
		released = w.released
	}
	since := released.Add(-10 * time.Minute)
	if isShared(r) && !w.deleted.IsZero() && w.deleted.Before(since) { // A member's retain is noted for good, once a cleanup has met it.
		since = w.deleted
	}
	stood := func(order history) bool { return order.overlaps(since, released) }
	const skew = 3 * time.Minute // Of the controller's clock.
	pastDeadline := o.stage.Has(trait.Deadline) && !w.deleted.IsZero() && released.Sub(w.deleted) > o.deadline-skew
	isBestEffort := o.stage.Has(trait.BestEffort) && r.Sort == cloud.Volume && w.announced
	leftUnderRetain := isShared(r) && w.parent != nil && (w.leftWhileRetained || !w.deleted.IsZero() && w.parent.retained.overlaps(w.deleted, w.released))
	return stood(w.retained) || leftUnderRetain || stood(w.abandonedAll) || stood(w.abandonedServer) && r.Sort == cloud.Server ||
		!w.forced.IsZero() || pastDeadline || isBestEffort
}

// hasAnnounced is also true of a forced removal that no watch could see.
func (o *Oracle) hasAnnounced(w *owner) bool {
	if w.announced || w.forced.IsZero() {
		return w.announced
	}
	isWatched := !o.stage.Has(trait.NoWatch)
	if w.members != nil {
		isWatched = !o.stage.Has(trait.TeardownFirst)
	}
	return !isWatched || o.downtimes.overlaps(w.forced.Add(-time.Second), w.forced.Add(time.Minute))
}

// limitThatExcuses returns "" if the library could have removed r.
func (o *Oracle) limitThatExcuses(r *cloud.Resource, concerned []*owner) Limit {
	w := o.ownerOf(r)
	switch {
	case slices.ContainsFunc(concerned, func(w *owner) bool { return w.stripped }):
		return WipedInDeletion
	case slices.ContainsFunc(concerned, func(w *owner) bool { return w.unguarded }):
		return WipedFinalizer
	case !r.CameBack.IsZero() && !o.missed[r]:
		return CameBackLate
	case slices.ContainsFunc(concerned, o.accountReturnedInLastPass):
		return AccountReturned
	case r.Tag != r.Group && w.forgotten:
		return LostToken
	case w.forgotten && o.otherAccount.overlaps(w.deleted, w.released):
		return LostAccount
	case o.unrecorded[r] && !slices.ContainsFunc(concerned, func(w *owner) bool { return isWanted(w, r) }):
		return LostEntry
	case o.unrecorded[r] && o.stage.Has(trait.Untagged) && o.stage.Has(trait.Adopts): // Adopt alone decides, and says no.
		return LostEntry
	case r.Tag == r.Group && !o.canBeFound(r, concerned):
		return CannotBeFound
	}
	return ""
}

func (o *Oracle) accountReturnedInLastPass(w *owner) bool {
	return !w.planned.IsZero() && slices.ContainsFunc(o.otherAccount, func(s span) bool {
		return !s.since.Before(w.planned) && !s.until.IsZero() && !s.until.After(w.released)
	})
}

// canBeFound reports whether a plan can find a resource that the library was not told of.
func (o *Oracle) canBeFound(r *cloud.Resource, concerned []*owner) bool {
	maker := o.instances[r.Maker.Object]
	isUnawaited := r.Visible.After(r.Answered) || maker != maker.owner.current // It has moved during the call.
	showedLate := isUnawaited && slices.ContainsFunc(concerned, func(w *owner) bool {
		began := w.deleted
		if !w.destroyed.IsZero() && (w.deleted.IsZero() || w.released.Before(w.deleted)) { // That order has begun its last cleanup.
			began = w.destroyed
		}
		return !began.IsZero() && r.Visible.After(began)
	})
	return !showedLate && (isShared(r) || !o.isMissedByPlan(r))
}

// isMissedByPlan reports whether steps that go by the spec or the status do not find r.
func (o *Oracle) isMissedByPlan(r *cloud.Resource) bool {
	fromStatus := o.stage.Has(trait.PlanFromStatus)
	dropped := !isWanted(o.ownerOf(r), r) && (fromStatus || o.stage.Has(trait.PlanFromSpec))
	return dropped || o.hasTwin(r) && fromStatus
}

func (o *Oracle) hasTwin(r *cloud.Resource) bool {
	return slices.ContainsFunc(o.cloud.Resources, func(other *cloud.Resource) bool { return other != r && other.Spec == r.Spec })
}

// noteMissable finds the resources that came back before a cleanup was last told
// that its work is not over. A look that follows that would have found them.
func (o *Oracle) noteMissable(call cloud.Call, met *cloud.Resource) {
	const teardownSpread = 10 * time.Second // Between the first member's plan and the last's.
	metOwner := o.ownerOf(met)
	for _, r := range o.cloud.Resources {
		isPruned := o.stage.Has(trait.Prunes) && o.ownerOf(r) != nil && !isWanted(o.ownerOf(r), r) // That was its last look.
		if r.CameBack.IsZero() || metOwner == nil || isPruned {
			continue
		}
		if o.stage.Has(trait.Untagged) && !o.ownerOf(r).destroyed.IsZero() && o.hasTwin(r) { // It was made anew, and only the ID shows whose one is.
			continue
		}
		w, since := o.ownerOf(r), call.Connected.Sub(r.CameBack)
		inTeardown := w.parent != nil && !w.parent.deleted.IsZero() && slices.Contains(metOwner.andParent(), w.parent)
		isSameRun := !w.planned.After(r.CameBack) && call.Connected.Sub(w.lastCalled) < teardownSpread // A slow plan has only just ended.
		isReplanned := w.planned.After(r.CameBack) && !o.stage.Has(trait.SharedKeys)                   // A key's plan passes for its member's own.
		leavesAlone := metOwner == w.parent && len(metOwner.members) == 1 && metOwner.deleted.IsZero() && isReplanned
		isCleanedUp := !w.gone.IsZero() || !w.destroyed.IsZero() && !w.current.isGuarded()
		if r == met && !isCleanedUp || w.current.isGuarded() && (metOwner == w && since > 0 || inTeardown && since > teardownSpread && !isSameRun || leavesAlone) {
			o.missed[r] = true
		}
	}
}
