package siblings

import (
	"context"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/waiting"
)

// Members that the cloud throttles, in a teardown.

// skipIfThrottled spares a member the read and the plan, if it would only be told to wait again.
func (d *departure) skipIfThrottled(ctx context.Context, m *rosterEntry) blocker.List {
	if m.throttled == nil {
		return nil
	}
	if remaining := m.throttled.notBefore.Sub(clock.Now(ctx)); remaining > 0 {
		return m.throttled.last.Repeat(remaining)
	}
	members, step := d.group.Members, m.throttled.last.Step
	err := members.Settings.Throttle.Check(ctx, members.ThrottledCall(m.memory.Quota, m.id.key))
	if err == nil || step == "" {
		return nil
	}
	blockers := members.BlockedBy(blocker.ReasonStepFailed, plan.DescribeStep(step), err)
	blockers[0].Step = step
	return blockers
}

// keepDelays makes throttled members sit out the passes that come too early for them.
func (d *departure) keepDelays(ctx context.Context, results map[*rosterEntry]blocker.List, all blocker.List) {
	if all == nil {
		return
	}
	policy := d.group.Members.Settings.Policy
	nextPass := all.Requeue(policy).After
	for m, blockers := range results {
		if m.throttled == nil || blockers[0].IsWaitingForQuota() {
			continue
		}
		delay, _ := policy.Classifier.RetryAfter(blockers.Err())
		if delay > nextPass {
			m.throttled.notBefore = clock.Now(ctx).Add(min(delay, waiting.MaxDelay))
		}
	}
}
