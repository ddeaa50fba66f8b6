package engine

import (
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/object"
)

const removingFinalizer = "removing the finalizer"

// Release removes the finalizer from the subject of a complete cleanup. Also
// names what other cleanups have left behind for it.
func (c *Cleanup) Release(ctx context.Context, also ...plan.AbandonedStep) blocker.List {
	if !c.Complete {
		return blocker.Again("the cleanup is not complete")
	}
	if blockers := c.Spec.Subject.checkClusterStillActive(ctx); blockers != nil {
		return blockers
	}
	if c.Spec.Parent != nil {
		if blockers := c.checkRelatedStillActive(ctx); blockers != nil {
			return blockers
		}
	}
	abandoned := slices.Concat(c.Abandoned, also)
	lostTo, blockers := c.Spec.Subject.Release(ctx, abandoned)
	if lostTo == nil {
		return blockers
	}
	blockers = c.CountLoss(ctx, lostTo, blockers)
	if blockers != nil {
		return blockers
	}
	return c.releaseDespiteChanges(ctx, abandoned)
}

// Release removes the finalizer from the version that was cleaned, or from a
// later one that would have given the same plan. If it loses to other writers,
// it also returns the newest version that it saw.
func (s *Subject) Release(ctx context.Context, abandoned []plan.AbandonedStep) (lostTo client.Object, _ blocker.List) {
	e := s.Engine
	if err := ctx.Err(); err != nil {
		return nil, e.APIError(removingFinalizer, err)
	}
	e.reportAbandoned(ctx, s.Obj, abandoned) // After the release there may be no second chance.

	ended := e.Watches.expectRelease(ctx, s.Obj)
	var newest client.Object
	record := e.releasedRecord(ctx, len(abandoned) > 0)
	stored, err := e.Settings.Store.RemoveFinalizer(ctx, s.newestWithSameInput(), e.Spec.Finalizer, record, func(live client.Object) bool {
		newest = live
		return s.isCovered(live)
	})
	ended(err)
	if errors.Is(err, apistore.ErrChanged) {
		return newest, e.APIError(removingFinalizer, err)
	}
	if err != nil {
		return nil, e.APIError(removingFinalizer, err)
	}
	return nil, s.endRelease(ctx, stored, len(abandoned) > 0)
}

// checkNotReplaced blocks if a replace has taken the finalizer off, and not the release. The record then
// lacks the note of a release, so the finalizer comes back, and must come off before a parent may go.
func (s *Subject) checkNotReplaced(stored client.Object) blocker.List {
	if stored != nil && !object.Deleting(stored) && s.Record.Found && !annotation.HasRecord(stored) {
		return blocker.Again("the object has been replaced")
	}
	return nil
}

// isCovered reports whether the subject's cleanup also covers a newer version of it.
func (s *Subject) isCovered(newer client.Object) bool {
	input := s.Engine.Spec.Input
	if !s.Engine.Pauses.IsActive(newer) || s.hasNewBequest(newer) {
		return false
	}
	if s.OwnWrites != nil {
		return input.Covers(*s.OwnWrites, newer)
	}
	return input.Same(s.Obj, newer)
}

// hasNewBequest reports whether a retained sibling has told a member what must stay, which the member has to pass on before it goes.
func (s *Subject) hasNewBequest(newer client.Object) bool {
	if s.Engine.Parents == nil {
		return false
	}
	record, _ := s.Engine.Records.ReadMetadata(newer)
	return !hasAll(s.Record.Own.SharedRetained, record.Own.SharedRetained)
}

// endRelease takes what is stored after the release, which is nil if the object is gone.
func (s *Subject) endRelease(ctx context.Context, stored client.Object, leavesResources bool) blocker.List {
	if blockers := s.checkNotReplaced(stored); blockers != nil {
		return blockers
	}
	e := s.Engine
	// After a replace, the old backup would put the finalizer back. A deletion would then destroy what was left, or need
	// a dependency that has been let go. A clean member is spared the write: it is collected, or gets its Orphaned condition.
	isCleanMember := e.Parents != nil && !leavesResources
	if stored != nil && !object.Deleting(stored) && !isCleanMember && e.Records.HasBackup(stored) {
		e.Conditions.SaveBackup(ctx, Snapshot{Obj: stored})
	}
	e.Reporter.Released(ctx, s.Obj)
	e.forget(s.Obj.GetUID())
	if stored != nil {
		e.Conditions.saveCompleted(ctx, Snapshot{Obj: stored, pause: s.snapshot().pause})
	}
	return nil
}
