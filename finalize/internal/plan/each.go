package plan

import (
	"context"
	"slices"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/clock"
)

// runList runs a step that has a list of IDs. It skips those that are known to
// be gone, so that a list which is longer than the cloud's burst still gets done.
func (r *runner) runList(ctx context.Context, s Step) blocker.List {
	var due, skipped []Step
	for _, one := range s.parts(ctx) {
		// A Once step gets no later look.
		if r.memory.isGone(one) && !r.isStale && !s.Once {
			skipped = append(skipped, one)
		} else {
			due = append(due, one)
		}
	}
	r.passedCount += len(skipped)
	blockers := r.attemptEach(ctx, s, due)
	if blockers != nil || len(skipped) == 0 {
		return r.conclude(ctx, s, blockers)
	}
	r.done = append(r.done, s.Name)
	r.skipped = append(r.skipped, skippedIDs{step: s, parts: skipped})
	return nil
}

// skippedIDs are those of one step.
type skippedIDs struct {
	step  Step
	parts []Step
}

// attemptEach goes on past failures.
func (r *runner) attemptEach(ctx context.Context, s Step, parts []Step) blocker.List {
	var blockers blocker.List
	for _, one := range parts {
		blocked := r.try(ctx, one)
		if r.interrupted {
			return blocked
		}
		if blocked == nil {
			r.memory.setGone(clock.Now(ctx), one)
			r.result.Learned = true
		}
		blockers = append(blockers, blocked...)
		if blocked != nil && r.hasTriedInVain() && r.standingCause(ctx, s) != "" { // Someone waits for the release.
			break
		}
	}
	return blockers
}

// lookAtSkipped is the last look, once nothing else is left to do. If it finds
// a resource, the later steps have run too early, and the plan must run again.
func (r *runner) lookAtSkipped(ctx context.Context) blocker.List {
	era := r.memory.era
	for _, skipped := range r.skipped {
		due := slices.DeleteFunc(skipped.parts, func(one Step) bool { return !r.memory.needsLastLook(one) })
		r.result.TrustsEarlierLook = r.result.TrustsEarlierLook || len(due) < len(skipped.parts)
		blockers := r.conclude(ctx, skipped.step, r.attemptEach(ctx, skipped.step, due))
		if blockers != nil {
			return blockers
		}
	}
	if r.memory.era != era && r.result.Abandoned == nil {
		return blocker.Again("a resource had come back")
	}
	return nil
}

// parts returns a step for each ID of a list, or else the step itself.
func (s Step) parts(ctx context.Context) []Step {
	if s.List == nil {
		return []Step{s}
	}
	items := s.List(ctx)
	parts := make([]Step, len(items))
	for i, item := range items {
		parts[i] = s
		parts[i].item, parts[i].Delete, parts[i].Observe = item, item.Delete, item.Observe
	}
	return parts
}
