package siblings

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
)

// Who uses a shared resource, by the record.

// keysUsedBy returns the keys that a member names, and those that it has named before.
func (g *Group) keysUsedBy(member client.Object, record engine.Record) []string {
	if g.Authored.SharedKeys == nil {
		return nil
	}
	return sets.List(sets.New(g.keysOf(member)...).Insert(record.Own.Keys...))
}

// presentAndFormerParents returns, once each, the parents under which the leaving members have used their keys.
func (d *departure) presentAndFormerParents() []link.ParentRef {
	parents := []link.ParentRef{d.parent.ref}
	for _, m := range d.roster.where(isToBeReleased) {
		for _, former := range m.formerParents {
			if !slices.Contains(parents, former) {
				parents = append(parents, former)
			}
		}
	}
	return parents
}

// keysUsedElsewhere returns the keys of objects that do not leave now, and that have had a
// parent in common with those that do. Only their records show that, so the cache finds them.
func (d *departure) keysUsedElsewhere(ctx context.Context) (sets.Set[string], blocker.List) {
	g, keys := d.group, sets.New[string]()
	for _, parent := range d.presentAndFormerParents() {
		relatives, err := g.link.ListCachedRelatives(ctx, parent)
		if err != nil {
			return nil, g.Members.APIError("listing the former members", err)
		}
		for _, cached := range relatives {
			m := d.roster.members[client.ObjectKeyFromObject(cached)]
			if m != nil && isToBeReleased(m) {
				continue
			}
			live, blockers := g.reloadUser(ctx, cached, d.parent.ref)
			if blockers != nil {
				return nil, blockers
			}
			if live == nil {
				continue
			}
			record, unusable := g.Members.RecordOf(ctx, live)
			_, isWiped := g.Members.RecordIfWiped(ctx, live)
			if (isWiped || g.Members.HasFinalizer(live)) && !g.link.IsMemberOf(live, d.parent.ref) && !engine.IsCopy(unusable) {
				keys.Insert(g.keysUsedBy(live, record)...)
			}
		}
	}
	return keys, nil
}
