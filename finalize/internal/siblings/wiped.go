package siblings

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/internal/object"
)

// A replace takes a member's finalizer off, and may take its record and its link. It still uses the shared
// resources. Its own pass puts the first two back, but perhaps only after a sibling has deleted those.

// wasWipedUnder reports whether an object was wiped as a member of the parent, or as a former one.
func (g *Group) wasWipedUnder(ctx context.Context, obj client.Object, parent link.ParentRef) bool {
	record, isWiped := g.Members.RecordIfWiped(ctx, obj)
	return isWiped && parent.IsAmong(link.ParentsIn(record.Own))
}

// mayBeUser is mightDependOnShared that also counts a wiped member.
func (g *Group) mayBeUser(ctx context.Context, member client.Object) bool {
	_, isWiped := g.Members.RecordIfWiped(ctx, member)
	return isWiped || g.mightDependOnShared(member)
}

// isWipedElsewhere is true of a wiped object that has moved to another parent, and perhaps to another controller.
func (g *Group) isWipedElsewhere(ctx context.Context, obj client.Object, parent link.ParentRef) bool {
	record, isWiped := g.Members.RecordIfWiped(ctx, obj)
	current, _ := link.ParentsIn(record.Own)
	return isWiped && !g.link.IsMemberOf(obj, parent) && (current.Key != parent.Key || !g.Members.Accepts(obj))
}

// putBackIfWiped returns Gone unless a replace has taken the finalizer off a live member of the parent.
func (g *Group) putBackIfWiped(ctx context.Context, member client.Object, parent link.ParentRef) blocker.List {
	if object.Deleting(member) || g.isWipedElsewhere(ctx, member, parent) {
		return blocker.Gone()
	}
	state, err := g.Members.Pauses.Checker.Check(ctx, member) // An unknown state allows no write.
	if blockers := g.Members.Attend(ctx, member, state); blockers != nil {
		return blockers
	}
	if _, isWiped := g.Members.RecordIfWiped(ctx, member); !isWiped {
		return blocker.Gone()
	}
	if err != nil {
		return g.Members.Pauses.CheckFailed("checking for a pause", err)
	}
	return engine.PausedBy(state)
}

// reloadUser returns the live version of a cached relative, or nil if that uses nothing. It blocks for a wiped member of the parent.
func (g *Group) reloadUser(ctx context.Context, cached client.Object, parent link.ParentRef) (client.Object, blocker.List) {
	if !g.mayBeUser(ctx, cached) {
		return nil, nil
	}
	live, err := g.Members.Settings.Store.Reload(ctx, cached)
	switch {
	case errors.Is(err, apistore.ErrGone):
		return nil, nil
	case err != nil:
		return nil, g.Members.APIError("reading "+cached.GetName(), err)
	case g.mightDependOnShared(live), g.isWipedElsewhere(ctx, live, parent):
		return live, nil
	}
	if blockers := g.putBackIfWiped(ctx, live, parent); !blockers.IsGone() {
		return nil, blockers.About(cached.GetName())
	}
	return nil, nil
}
