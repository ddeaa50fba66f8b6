package finalize

import (
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
)

const removingFinalizer = "removing the finalizer"

// release removes the finalizer from the subject of a complete cleanup. Also
// names what other cleanups have left behind for it.
func (c *cleanup) release(ctx context.Context, also ...plan.AbandonedStep) blocker.List {
	if !c.complete {
		return blocker.Again("the cleanup is not complete")
	}
	if blockers := c.spec.subject.checkClusterStillActive(ctx); blockers != nil {
		return blockers
	}
	if c.spec.parent != nil {
		if blockers := c.checkRelatedStillActive(ctx); blockers != nil {
			return blockers
		}
	}
	abandoned := slices.Concat(c.abandoned, also)
	lostTo, blockers := c.spec.subject.release(ctx, abandoned)
	if lostTo == nil {
		return blockers
	}
	blockers = c.countLoss(ctx, lostTo, blockers)
	if blockers != nil {
		return blockers
	}
	return c.releaseDespiteChanges(ctx, abandoned)
}

// release removes the finalizer from the version that was cleaned, or from a
// later one that would have given the same plan. If it loses to other writers,
// it also returns the newest version that it saw.
func (s *subject) release(ctx context.Context, abandoned []plan.AbandonedStep) (lostTo client.Object, _ blocker.List) {
	e := s.engine
	if err := ctx.Err(); err != nil {
		return nil, e.apiError(removingFinalizer, err)
	}
	e.reportAbandoned(ctx, s.obj, abandoned) // After the release there may be no second chance.

	ended := e.expectRelease(ctx, s.obj)
	var newest client.Object
	stored, err := e.settings.store.RemoveFinalizer(ctx, s.newestWithSameInput(), e.spec.finalizer, func(live client.Object) bool {
		newest = live
		return s.isCovered(live)
	})
	ended(err)
	if errors.Is(err, apistore.ErrChanged) {
		return newest, e.apiError(removingFinalizer, err)
	}
	if err != nil {
		return nil, e.apiError(removingFinalizer, err)
	}
	s.noteReleased(ctx, stored)
	return nil, nil
}

// isCovered reports whether the subject's cleanup also covers a newer version of it.
func (s *subject) isCovered(newer client.Object) bool {
	input := s.engine.spec.input
	if !s.engine.isActiveByAnnotations(newer) {
		return false
	}
	if s.ownWrites != nil {
		return input.Covers(*s.ownWrites, newer)
	}
	return input.Same(s.obj, newer)
}

// noteReleased takes what is stored after the release, which is nil if the object is gone.
func (s *subject) noteReleased(ctx context.Context, stored client.Object) {
	s.engine.reporter.Released(ctx, s.obj)
	s.engine.memory.Forget(s.obj.GetUID())
	s.engine.recordCopies.Forget(s.obj.GetUID())
	if stored != nil {
		s.engine.saveCompletedCondition(ctx, snapshot{obj: stored, pause: s.snapshot().pause})
	}
}
