package engine

import (
	"context"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/clock"
)

// stepHost is the plan.Host of a cleanup.
type stepHost struct{ cleanup *Cleanup }

func (h stepHost) BeforeLook(ctx context.Context) blocker.List {
	spec := h.cleanup.Spec
	if !spec.Subject.isDueALook(ctx) && (spec.Parent == nil || !spec.Parent.isDueALook(ctx)) {
		return nil
	}
	if blockers := spec.Subject.checkStillActive(ctx); blockers != nil {
		return blockers
	}
	return h.cleanup.checkRelatedStillActive(ctx)
}

func (h stepHost) BeforeDelete(ctx context.Context) blocker.List {
	if blockers := h.cleanup.Spec.Subject.checkStillActive(ctx); blockers != nil {
		return blockers
	}
	blockers := h.cleanup.checkRelatedStillActive(ctx)
	if blockers != nil || h.cleanup.Spec.BeforeDelete == nil {
		return blockers
	}
	return h.cleanup.Spec.BeforeDelete(ctx)
}

func (h stepHost) StepStarted(ctx context.Context, step string) (ended func()) {
	return h.cleanup.Spec.Slow.watch(ctx, h.cleanup.Spec.MemberName, step)
}

func (h stepHost) StoreDone(ctx context.Context, step string) blocker.List {
	c := h.cleanup
	if blockers := c.checkAccounts(ctx); blockers != nil {
		return blockers
	}
	return c.editProgress(ctx, func(p *annotation.Progress) { p.SetDone(step) })
}

func (h stepHost) StoreBlocked(ctx context.Context, step string) blocker.List {
	c, now := h.cleanup, clock.Now(ctx)
	return c.editProgress(ctx, func(p *annotation.Progress) { p.SetBlocked(step, now) })
}

func (h stepHost) StoreUnblocked(ctx context.Context, step string) blocker.List {
	return h.cleanup.editProgress(ctx, func(p *annotation.Progress) { p.SetUnblocked(step) })
}

func (c *Cleanup) editProgress(ctx context.Context, change func(*annotation.Progress)) blocker.List {
	write, blockers := c.Spec.Subject.EditProgress(ctx, c.Spec.ProgressName, change)
	if blockers == nil && c.working != nil {
		c.Engine.ShareWrite(write, c.working)
		c.Engine.Conditions.ShareBackup(write.After, c.working)
	}
	return blockers
}

// checkRelatedStillActive looks at a member's parent, or at the users of shared steps.
func (c *Cleanup) checkRelatedStillActive(ctx context.Context) blocker.List {
	related := c.Spec.Users
	if c.Spec.Parent != nil {
		related = []*Subject{c.Spec.Parent}
	}
	for _, other := range related {
		name := other.Engine.Spec.Kind.Name() + " " + other.Obj.GetName()
		blockers := other.checkStillActive(ctx)
		if blockers.IsGone() {
			return blocker.Again(name + " is gone, or has lost its finalizer")
		}
		if blockers != nil {
			return blockers.About(name)
		}
	}
	return nil
}
