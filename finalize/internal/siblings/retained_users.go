package siblings

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

// What a retained member has used must stay after it has gone. So it leaves notes, on parents and on the siblings that take over.

// retainedKeys returns what must stay for a retained member, of this departure or of an earlier one.
func (d *departure) retainedKeys() sets.Set[string] {
	keys := d.retainedElsewhere.Clone()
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

// noteRetained comes before the members' release, after which only the notes tell of them.
func (d *departure) noteRetained(ctx context.Context) blocker.List {
	g, retained := d.group, d.retainedKeys()
	if g.Parents.Spec.Plan == nil {
		retained.Delete(wholeParent)
	}
	if blockers := g.noteOn(ctx, d.parent, retained); blockers != nil {
		return blockers
	}
	for _, m := range d.roster.where(isUser) { // A parent that is retained needs no note of that, but the others do.
		if m.giveUp.LeavesCloudUntouched() {
			retained.Insert(m.keys...)
		}
	}
	if retained.Len() == 0 {
		return nil
	}
	others, blockers := d.otherParentsToTell(ctx, retained)
	if blockers != nil {
		return blockers
	}
	for _, other := range others {
		if blockers := g.noteOnOtherParent(ctx, other); blockers != nil {
			return blockers
		}
	}
	return nil
}

func (g *Group) noteOn(ctx context.Context, parent loadedParent, retained sets.Set[string]) blocker.List {
	if !parent.ref.IsNone() && retained.Len() > 0 {
		g.retains.edit(ctx, parent.ref.Key, func(seen *seenRetains) { seen.keys = seen.keys.Union(retained) })
	}
	if !parent.exists() || parent.live.Unusable != nil || sets.New(parent.live.Record.Own.SharedRetained...).IsSuperset(retained) {
		return nil
	}
	_, blockers := parent.live.EditRecord(ctx, func(own *annotation.Part) {
		own.SharedRetained = sets.List(retained.Union(sets.New(own.SharedRetained...)))
	})
	if blockers.IsGone() {
		return blocker.Again("the parent is gone")
	}
	return blockers
}

// note is what must stay under one parent.
type note struct {
	parent link.ParentRef
	keys   sets.Set[string]
}

// otherParentsToTell returns those under which the retained resources could be deleted one day: the one that
// has taken the name in a stale owner reference, those that the members have had, and those that former members have now.
func (d *departure) otherParentsToTell(ctx context.Context, retained sets.Set[string]) ([]note, blocker.List) {
	g := d.group
	var notes []note
	add := func(parent link.ParentRef, keys sets.Set[string]) {
		if parent.IsNone() || keys.Len() == 0 {
			return
		}
		if i := slices.IndexFunc(notes, func(n note) bool { return n.parent == parent }); i >= 0 {
			notes[i].keys = notes[i].keys.Union(keys)
		} else {
			notes = append(notes, note{parent: parent, keys: keys})
		}
	}
	if d.parent.isReplaced() {
		recorded, _ := g.link.RecordedParents(d.alone.Obj)
		add(recorded, retained)
	}
	for _, m := range d.roster.where(isUser) {
		for _, former := range m.formerParents {
			add(former, retained.Intersection(sets.New(m.keys...)))
		}
	}
	if g.Authored.SharedKeys == nil || d.parent.ref.IsNone() {
		return notes, nil
	}
	moved, err := g.link.ListCachedFormerMembers(ctx, d.parent.ref)
	if err != nil {
		return nil, g.Members.APIError("listing the former members", err)
	}
	for _, cached := range moved {
		member := object.Copy(cached) // The author's functions may change it.
		record, _ := g.Members.RecordOf(ctx, member)
		if current, _ := link.ParentsIn(record.Own); current.Key != d.parent.ref.Key && g.mayBeUser(ctx, member) {
			add(current, retained.Intersection(sets.New(g.keysUsedBy(member, record)...)))
		}
	}
	return notes, nil
}

// noteOnOtherParent waits for the end of a pause only if that parent lacks the note. One that another manager has runs no step.
func (g *Group) noteOnOtherParent(ctx context.Context, n note) blocker.List {
	readAt := clock.Now(ctx)
	parent, err := g.link.GetLiveParent(ctx, n.parent)
	if errors.Is(err, apistore.ErrGone) || err == nil && g.Parents.Pauses.Annotated(parent) == pause.External {
		return g.noteOn(ctx, loadedParent{ref: n.parent}, n.keys)
	}
	if err != nil {
		return g.Members.APIError("reading "+g.link.Describe(n.parent), err)
	}
	if record, _ := g.Parents.RecordOf(ctx, parent); sets.New(record.Own.SharedRetained...).IsSuperset(n.keys) {
		return nil
	}
	live, blockers := g.Parents.CheckMayCleanUp(ctx, parent, readAt)
	if blockers != nil {
		return blockers.About(g.link.Describe(n.parent))
	}
	return g.noteOn(ctx, loadedParent{ref: n.parent, live: live}, n.keys)
}

// readRetainedElsewhere takes in the notes on keys that are about to go. It comes after the look for their
// users, since a member of another parent holds no lock here, and may have left its note just before that.
func (d *departure) readRetainedElsewhere(ctx context.Context, keys sets.Set[string]) blocker.List {
	if keys.Len() == 0 {
		return nil
	}
	g := d.group
	for _, ref := range d.presentAndFormerParents() {
		parent, err := g.link.GetLiveParent(ctx, ref)
		noted := g.retains.of(ctx, ref.Key).keys
		switch {
		case err == nil:
			record, _ := g.Parents.RecordOf(ctx, parent)
			noted = sets.New(record.Own.SharedRetained...)
		case !errors.Is(err, apistore.ErrGone):
			return g.Members.APIError("reading "+g.link.Describe(ref), err)
		}
		d.retainedElsewhere = d.retainedElsewhere.Union(noted.Intersection(keys))
	}
	return nil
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
