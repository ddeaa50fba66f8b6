package siblings

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/internal/clock"
)

// listLasts is how long one live list serves teardowns.
const listLasts = 30 * time.Second

// memberList is the members of one deleting parent, as a live list showed them.
type memberList struct {
	members []memberID
	began   time.Time
}

// listMembers returns the members of a parent whose lock the caller holds.
//
// Owner references cannot narrow a list, so a list for each parent would cost
// the square of their number. One list also serves every other parent that was
// known to be deleting, with no provisioning in flight, when it began: a member
// that provisions later reads that parent live first, and stops.
func (g *Group) listMembers(ctx context.Context, parent client.Object) (memberList, error) {
	ref := link.RefTo(parent)
	scope := g.link.NamespaceOfMembers(ref)
	if g.link.NeedsNoSharedList() {
		scope = ref.Key.String()
	}
	listing := g.listing.For(scope)
	listing.Lock() // A list that is under way may serve this parent too.
	defer listing.Unlock()

	began := clock.Now(ctx)
	if kept := g.keptLists.Take(began, parent.GetUID()); !kept.began.IsZero() {
		return *kept, nil
	}
	served := g.quietDeletingParents(ctx, ref)
	served[ref.Key] = ref
	byParent := map[client.ObjectKey][]memberID{}
	err := g.link.VisitLiveCandidates(ctx, ref, func(candidate client.Object) bool {
		named := g.link.NamedParentLike(candidate, ref)
		if g.link.TakesSoleParent(candidate) {
			named = ref
		}
		if other, found := served[named.Key]; found && named.Matches(other) {
			byParent[named.Key] = append(byParent[named.Key], idOf(candidate))
		}
		return true
	})
	if err != nil {
		return memberList{}, err
	}
	for key, other := range served {
		if key != ref.Key {
			g.keptLists.Put(began, other.UID, &memberList{members: byParent[key], began: began})
		}
	}
	return memberList{members: byParent[ref.Key], began: began}, nil
}

// quietDeletingParents returns the parents that a list for ref can serve, if it begins after this call.
func (g *Group) quietDeletingParents(ctx context.Context, ref link.ParentRef) map[client.ObjectKey]link.ParentRef {
	quiet := map[client.ObjectKey]link.ParentRef{}
	if g.link.NeedsNoSharedList() {
		return quiet
	}
	opts := []client.ListOption{client.InNamespace(g.link.NamespaceOfMembers(ref))}
	// If the cache fails, each parent gets a list of its own.
	parents, _ := g.Parents.Settings.Store.ListCached(ctx, g.Parents.Spec.Kind.Blank(), opts, g.awaitsTeardown)
	for _, parent := range parents {
		other := link.RefTo(parent)
		if !g.locks.HasReaders(other.Key) {
			quiet[other.Key] = other
		}
	}
	return quiet
}
