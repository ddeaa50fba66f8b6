package siblings

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
)

// loadedParent is a parent as a leaving member finds it.
type loadedParent struct {
	ref  link.ParentRef
	live *engine.Subject // Nil if the parent is gone.
	// successor is set if the parent is gone, and another has its name.
	successor client.Object
}

func (p loadedParent) exists() bool { return p.live != nil }

// object returns nil if the parent is gone.
func (p loadedParent) object() client.Object {
	if p.live == nil {
		return nil
	}
	return p.live.Obj
}

func (p loadedParent) isReplaced() bool { return p.successor != nil }

// stays reports that the parent exists and is not being deleted.
func (p loadedParent) stays() bool { return p.exists() && !object.Deleting(p.live.Obj) }

// loadParent reads the parent live, and blocks if that is paused, or if its teardown covers the member.
func (g *Group) loadParent(ctx context.Context, ref link.ParentRef) (loadedParent, blocker.List) {
	readAt := clock.Now(ctx)
	parent, err := g.link.GetLiveParent(ctx, ref)
	switch {
	case errors.Is(err, link.ErrParentReplaced):
		return loadedParent{ref: ref, successor: parent}, nil
	case errors.Is(err, apistore.ErrGone):
		return loadedParent{ref: ref}, nil
	case err != nil:
		return loadedParent{}, g.Members.APIError("reading "+g.link.Describe(ref), err)
	case g.awaitsTeardown(parent):
		return loadedParent{}, g.waitingForTeardown(ref)
	}
	live, blockers := g.Parents.CheckMayCleanUp(ctx, parent, readAt)
	if blockers != nil {
		return loadedParent{}, blockers.About(g.link.Describe(ref))
	}
	return loadedParent{ref: ref, live: live}, nil
}

// addParent blocks unless the member's parent is there, and allows a cleanup.
func (g *Group) addParent(ctx context.Context, spec *engine.CleanupSpec) blocker.List {
	ref, err := g.link.ParentOf(ctx, spec.Subject.Obj)
	if err != nil {
		return g.linkBlockers(err)
	}
	if ref.IsNone() {
		return nil
	}
	parent, blockers := g.loadParent(ctx, ref)
	if blockers != nil {
		return blockers
	}
	if !parent.stays() {
		return blocker.Waiting(blocker.ReasonNoParent, g.link.Describe(ref)+" is gone or being deleted, so nothing is deleted")
	}
	spec.Parent, spec.Steps = parent.live, g.memberSteps(parent.live.Obj)
	spec.Inherited, blockers = parent.live.GiveUpPolicy(ctx, plan.GiveUpPolicy{})
	return blockers.About(g.link.Describe(ref))
}

// restoreParentFinalizer is for a member that is held. After a replace of the parent, there may be none left that provisions.
func (g *Group) restoreParentFinalizer(ctx context.Context, member *engine.Subject, parent loadedParent) {
	if !parent.stays() || g.Parents.HasFinalizer(parent.live.Obj) || member.StoppedBy() != nil || parent.live.StoppedBy() != nil {
		return
	}
	if engine.IsCopy(member.Unusable) { // It shares nothing.
		return
	}
	if blockers := g.Parents.EnsureFinalizerOnRelated(ctx, parent.live.Obj, engine.Family{}); blockers != nil {
		log.FromContext(ctx).Error(blockers.Err(), "Cannot put the parent's finalizer back")
	}
}
