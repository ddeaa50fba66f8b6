package finalize

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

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
func (g *siblingGroup) listMembers(ctx context.Context, parent client.Object) (memberList, error) {
	ref := refTo(parent)
	scope := g.link.namespaceOfMembers(ref)
	if g.link.needsNoSharedList() {
		scope = ref.key.String()
	}
	listing := g.listing.For(scope)
	listing.Lock() // A list that is under way may serve this parent too.
	defer listing.Unlock()

	began := clock.Now(ctx)
	if kept := g.keptLists.Take(began, parent.GetUID()); !kept.began.IsZero() {
		return *kept, nil
	}
	served := g.quietDeletingParents(ctx, ref)
	served[ref.key] = ref
	byParent := map[client.ObjectKey][]memberID{}
	err := g.link.visitLiveCandidates(ctx, ref, func(candidate client.Object) bool {
		named := g.link.namedParentLike(candidate, ref)
		if g.link.takesSoleParent(candidate) {
			named = ref
		}
		if other, found := served[named.key]; found && named.matches(other) {
			byParent[named.key] = append(byParent[named.key], idOf(candidate))
		}
		return true
	})
	if err != nil {
		return memberList{}, err
	}
	for key, other := range served {
		if key != ref.key {
			g.keptLists.Put(began, other.uid, &memberList{members: byParent[key], began: began})
		}
	}
	return memberList{members: byParent[ref.key], began: began}, nil
}

// quietDeletingParents returns the parents that a list for ref can serve, if it begins after this call.
func (g *siblingGroup) quietDeletingParents(ctx context.Context, ref parentRef) map[client.ObjectKey]parentRef {
	quiet := map[client.ObjectKey]parentRef{}
	if g.link.needsNoSharedList() {
		return quiet
	}
	opts := []client.ListOption{client.InNamespace(g.link.namespaceOfMembers(ref))}
	// If the cache fails, each parent gets a list of its own.
	parents, _ := g.parents.settings.store.ListCached(ctx, g.parents.spec.kind.Blank(), opts, g.awaitsTeardown)
	for _, parent := range parents {
		other := refTo(parent)
		if !g.locks.HasReaders(other.key) {
			quiet[other.key] = other
		}
	}
	return quiet
}
