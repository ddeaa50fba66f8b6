package oracle

import (
	"slices"
	"time"

	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// Rule 2.

// grace is the second in which a Delete may still begin after an order, and the time of a look.
const grace = time.Second + 100*time.Millisecond

// Deleted implements cloud.Witness.
func (o *Oracle) Deleted(call cloud.Call, r *cloud.Resource) {
	caller, w := o.instances[call.Object], o.ownerOf(r)
	if w == nil {
		o.report(DeletedStrangers, "%s deletes %s, which is a stranger's", caller, r)
		return
	}
	ordered := call.Asked.Add(-grace)
	// What is shared is there for those users that still have resources of their own.
	users := slices.DeleteFunc(slices.Clone(o.users[r]), func(user *owner) bool { return !o.uses(user, r) })
	for _, keeper := range slices.Concat(w.andParent(), users) {
		isOverruled := keeper.members != nil && !keeper.gone.IsZero() && caller.last.GetAnnotations()[PolicyKey] == "destroy"
		if keeper.retained.isOpenSince(ordered) && !isOverruled && !o.wentUnseen(keeper) && !hasLostItsRetain(keeper) {
			o.report(DeletedRetained, "%s deletes %s, although %s is retained", caller, r, keeper)
		}
	}
	for _, i := range o.pausersOf(caller, slices.Concat(w.andParent(), users)) {
		if i.paused.isOpenSince(ordered) {
			o.report(DeletedPaused, "%s deletes %s, although %s is paused", caller, r, i)
		}
	}
	if !isShared(r) {
		users = []*owner{w}
	}
	for _, user := range users {
		if !user.isMeant() && isWanted(user, r) {
			o.report(DeletedUnmeant, "%s deletes %s, although nobody meant to delete %s", caller, r, user)
		}
	}
}

// wentUnseen reports whether a parent lost its finalizer while no process could pass its retain on to the members.
func (o *Oracle) wentUnseen(w *owner) bool {
	wasDown := o.downtimes.overlaps(w.released.Add(-time.Second), w.released.Add(time.Second))
	wasUnwatched := o.stage.Has(trait.NoWatch) && o.stage.Has(trait.TeardownFirst) && !w.retained.isOpenSince(w.released.Add(-attention))
	return w.members != nil && (w.stripped || !w.forced.IsZero()) && (wasDown || wasUnwatched)
}

// hasLostItsRetain reports whether a replace has wiped the order, and every note of it was lost too.
func hasLostItsRetain(w *owner) bool {
	onlyItsParentKnew := w.parent != nil && !w.gone.IsZero()
	return w.forgotten && w.current.last.GetAnnotations()[PolicyKey] == "" || onlyItsParentKnew && w.parent.forgotten
}

// pausersOf returns the objects beside caller whose pause must stop it.
func (o *Oracle) pausersOf(caller *instance, owners []*owner) []*instance {
	return slices.DeleteFunc(slices.Clone(o.inOrder), func(i *instance) bool {
		isNearby := i.server == caller.server && i.last.GetNamespace() == caller.last.GetNamespace() && !i.isGone
		return i != caller && (!isNearby || kube.KindOf(i.last) != "Cluster" && !slices.Contains(owners, i.owner))
	})
}

func isShared(r *cloud.Resource) bool { return r.Sort == cloud.Zone || r.Sort == cloud.Domain }

// ownerOf returns nil for a stranger's resource. One that is found by name belongs to the object of that name.
func (o *Oracle) ownerOf(r *cloud.Resource) *owner {
	switch {
	case r.Maker == nil:
		return nil
	case r.Tag == r.Group:
		return o.owners[r.Group]
	}
	return o.instances[r.Maker.Object].owner
}

// isWanted reports whether w's spec asks for r.
func isWanted(w *owner, r *cloud.Resource) bool {
	spec := kube.Content(w.current.last).Spec
	switch r.Sort {
	case cloud.Volume:
		return slices.Contains(spec.Volumes, r.Name)
	case cloud.Domain:
		return spec.Domain == r.Name
	}
	return true
}

// uses reports whether a member still depends on a shared resource. One that has
// been given up, or stripped of its finalizer in a deletion, does not.
func (o *Oracle) uses(member *owner, shared *cloud.Resource) bool {
	retainedInTime := member.retained.isOpen() && (member.released.IsZero() || member.retained.isOpenSince(member.released))
	isKept := retainedInTime && member.forced.IsZero() && !member.stripped && !member.unguarded || member.current.isGuarded()
	isKept = isKept || !member.wiped.IsZero() && !member.stripped && !member.forgotten && member.deleted.IsZero() && member.parent.deleted.IsZero()
	hasLeft := member.unlinked.isOpen() && member.parent.meant
	return isKept && !hasLeft && isWanted(member, shared) && slices.ContainsFunc(o.cloud.Resources, func(r *cloud.Resource) bool {
		return o.ownerOf(r) == member && r.ExistsAt(time.Now()) && r.CameBack.IsZero()
	})
}

// Met implements cloud.Witness.
func (o *Oracle) Met(call cloud.Call, met *cloud.Resource) {
	caller := o.instances[call.Object].owner
	if !call.CleansUp {
		if isShared(met) && caller.parent == o.ownerOf(met) && !slices.Contains(o.users[met], caller) {
			o.users[met] = append(o.users[met], caller)
		}
		return
	}
	if o.stage.Has(trait.ComesBack) {
		o.noteMissable(call, met)
	}
}
