package siblings

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/internal/clock"
)

// Who uses a shared resource, by the record, and who has used it and was retained.

// keysUsedBy returns the keys that a member names, and those that it has named before.
func (g *Group) keysUsedBy(member client.Object, record engine.Record) []string {
	if g.Authored.SharedKeys == nil {
		return nil
	}
	return sets.List(sets.New(g.keysOf(member)...).Insert(record.Own.Keys...))
}

// keysUsedElsewhere returns the keys of objects that do not leave now, and that have had a
// parent in common with those that do. Only their records show that, so the cache finds them.
func (d *departure) keysUsedElsewhere(ctx context.Context) (sets.Set[string], blocker.List) {
	g, keys := d.group, sets.New[string]()
	parents := []link.ParentRef{d.parent.ref}
	for _, m := range d.roster.where(isToBeReleased) {
		parents = append(parents, m.formerParents...)
	}
	for _, parent := range parents {
		relatives, err := g.link.ListCachedRelatives(ctx, parent)
		if err != nil {
			return nil, g.Members.APIError("listing the former members", err)
		}
		for _, cached := range relatives {
			m := d.roster.members[client.ObjectKeyFromObject(cached)]
			if m != nil && isToBeReleased(m) || !g.Members.HasFinalizer(cached) {
				continue
			}
			live, err := g.Members.Settings.Store.Reload(ctx, cached)
			if errors.Is(err, apistore.ErrGone) {
				continue
			}
			if err != nil {
				return nil, g.Members.APIError("reading a former member", err)
			}
			record, unusable := g.Members.RecordOf(ctx, live)
			if g.Members.HasFinalizer(live) && !g.link.IsMemberOf(live, d.parent.ref) && !engine.IsCopy(unusable) {
				keys.Insert(g.keysUsedBy(live, record)...)
			}
		}
	}
	return keys, nil
}

// retainedKeys returns what must stay for a retained member, of this departure or of an earlier one.
func (d *departure) retainedKeys() sets.Set[string] {
	keys := sets.New[string]()
	if d.parent.exists() {
		keys.Insert(d.parent.live.Record.Own.SharedRetained...)
	}
	for _, m := range d.roster.where(isUser) {
		keys.Insert(m.sharedRetained...)
		if m.isRetained {
			keys.Insert(wholeParent).Insert(m.keys...)
		}
	}
	return keys
}

// noteRetained comes before the members' release, after which only the parent can know of them.
func (d *departure) noteRetained(ctx context.Context) blocker.List {
	g, retained := d.group, d.retainedKeys()
	if g.Parents.Spec.Plan == nil {
		retained.Delete(wholeParent)
	}
	if retained.Len() == 0 {
		return nil
	}
	if !d.parent.ref.IsNone() {
		g.retains.edit(ctx, d.parent.ref.Key, func(seen *seenRetains) { seen.keys = seen.keys.Union(retained) })
	}
	parent, blockers := d.parentOfTheShared(ctx)
	if !parent.exists() || parent.live.Unusable != nil || sets.New(parent.live.Record.Own.SharedRetained...).IsSuperset(retained) {
		return blockers
	}
	_, blockers = parent.live.EditRecord(ctx, func(own *annotation.Part) {
		own.SharedRetained = sets.List(retained.Insert(own.SharedRetained...))
	})
	if blockers.IsGone() {
		return blocker.Again("the parent is gone")
	}
	return blockers
}

// parentOfTheShared is for a member whose owner reference is stale too. Its
// record names the parent that will delete the shared resources one day.
func (d *departure) parentOfTheShared(ctx context.Context) (loadedParent, blocker.List) {
	if d.parent.exists() || d.alone == nil {
		return d.parent, nil
	}
	recorded, _ := d.group.link.RecordedParents(d.alone.Obj)
	if recorded.IsNone() {
		return d.parent, nil
	}
	readAt := clock.Now(ctx)
	parent, err := d.group.link.GetLiveParent(ctx, recorded)
	if errors.Is(err, apistore.ErrGone) {
		return d.parent, nil
	}
	if err != nil {
		return d.parent, d.group.Members.APIError("reading "+d.group.link.Describe(recorded), err)
	}
	live, blockers := d.group.Parents.CheckMayCleanUp(ctx, parent, readAt)
	if blockers != nil {
		return d.parent, blockers.About(d.group.link.Describe(recorded))
	}
	return loadedParent{ref: recorded, live: live}, nil
}

// bequeath writes into each heir's record the keys that it is to clean up, whatever its spec says by then, and
// those that must stay. The parent has the second sort too, so a failure blocks only if there is no parent.
func (l *leaver) bequeath(ctx context.Context) blocker.List {
	g, retained := l.group, l.retainedKeys()
	for _, key := range sets.List(sets.KeySet(l.heirs)) {
		heir := l.heirs[key]
		record, _ := g.Members.Records.ReadMetadata(heir)
		lacksKey := key != wholeParent && !slices.Contains(record.Own.Keys, key)
		lacksNote := retained.Has(key) && !slices.Contains(record.Own.SharedRetained, key) && (key != wholeParent || g.Authored.SharedByOrphan != nil)
		if !lacksKey && !lacksNote {
			continue
		}
		if state := g.Members.Pauses.Annotated(heir); lacksNote && !l.parent.exists() && !g.Members.Pauses.IsActive(heir) { // Nothing may be written to it.
			return engine.PausedBy(state).About(heir.GetName())
		}
		whole := g.Members.Spec.Kind.Blank()
		whole.SetNamespace(heir.GetNamespace())
		whole.SetName(heir.GetName())
		whole.SetUID(heir.GetUID())
		whole.SetFinalizers(heir.GetFinalizers())
		_, err := g.Members.EditRecord(ctx, whole, func(record *engine.Record) error {
			if lacksKey {
				record.Own.Keys = sets.List(sets.New(record.Own.Keys...).Insert(key))
			}
			if lacksNote {
				record.Own.SharedRetained = sets.List(sets.New(record.Own.SharedRetained...).Insert(key))
			}
			return nil
		})
		if err != nil && lacksNote && !l.parent.exists() {
			return g.Members.APIError("telling "+heir.GetName()+" what must stay", apistore.GoneAsChanged(err))
		}
		if err != nil {
			log.FromContext(ctx).Info("Cannot write to the record of the sibling that takes over", "sibling", heir.GetName(), "cause", err.Error())
		}
	}
	return nil
}
