package plan

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/clock"
)

// bestEffortPatience is how long a best-effort step with no Deadline waits for a cloud that says "later".
const bestEffortPatience = 5 * time.Minute

// standingCause returns the cause for giving up on a step however it is blocked, or "" if there is none.
func (r *runner) standingCause(ctx context.Context, s Step) string {
	if cause := r.opts.GiveUp.CauseFor(s.Name); cause != "" {
		return cause
	}
	if s.Deadline == 0 || !r.hasBeenBlockedFor(ctx, s, s.Deadline) {
		return ""
	}
	if s.BestEffort {
		return CauseBestEffort
	}
	return CauseDeadline
}

// causeToGiveUp returns the cause for going past a step that b blocks, or "" if there is none.
func (r *runner) causeToGiveUp(ctx context.Context, s Step, b blocker.Blocker) string {
	if cause := r.standingCause(ctx, s); cause != "" {
		return cause
	}
	if !s.BestEffort {
		return ""
	}
	failed := !b.IsWaiting() && !b.IsThrottled()
	waitedEnough := b.CloudSaysLater() && r.hasBeenBlockedFor(ctx, s, cmp.Or(s.Deadline, bestEffortPatience))
	if failed || waitedEnough {
		return CauseBestEffort
	}
	return ""
}

func (r *runner) hasBeenBlockedFor(ctx context.Context, s Step, duration time.Duration) bool {
	since, found := r.opts.Stored.BlockedSince(s.Name)
	return found && clock.Now(ctx).Sub(since) >= duration
}

// startDeadline stores the time, if a step that has a deadline is blocked for the first time.
func (r *runner) startDeadline(ctx context.Context, s Step, blockers blocker.List) blocker.List {
	startsIt := func(b blocker.Blocker) bool {
		return !b.IsWaitingForQuota() && (s.Deadline > 0 || s.BestEffort && b.CloudSaysLater())
	}
	_, started := r.opts.Stored.BlockedSince(s.Name)
	if started || ctx.Err() != nil || !slices.ContainsFunc(blockers, startsIt) {
		return nil
	}
	return r.opts.Host.StoreBlocked(ctx, s.Name)
}

// stopDeadline is for a step that is done. If it is blocked again, its deadline starts afresh.
func (r *runner) stopDeadline(ctx context.Context, s Step) blocker.List {
	if _, started := r.opts.Stored.BlockedSince(s.Name); !started || r.opts.Plain {
		return nil
	}
	return r.opts.Host.StoreUnblocked(ctx, s.Name)
}
