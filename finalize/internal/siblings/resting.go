package siblings

import (
	"context"
	"slices"
	"time"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/clock"
)

// A teardown comes back for the first member that is due. The others sit that pass out.

// rest is the wait of a member that is blocked.
type rest struct {
	said  blocker.Blocker
	since time.Time
	// until is zero unless the teardown comes back sooner, for others.
	until time.Time
}

// sitOut spares a member the read and the plan, if it has not changed and its time has not come.
func (m *rosterEntry) sitOut(ctx context.Context) blocker.List {
	if m.rest == nil || m.isReopened {
		return nil
	}
	if remaining := m.rest.until.Sub(clock.Now(ctx)); remaining > 0 {
		return m.rest.said.Repeat(remaining)
	}
	return m.memory.WaitForTurn(ctx)
}

// noteBlocked adds to the blockers how long the member has waited for the same.
func (m *rosterEntry) noteBlocked(now time.Time, blockers blocker.List) {
	said := blockers.Summary()
	if m.rest == nil || m.rest.said.Subject() != said.Subject() {
		m.rest = &rest{since: now}
	}
	m.rest.said, m.rest.until = said, time.Time{}
	for i := range blockers {
		blockers[i].Waited = now.Sub(m.rest.since)
	}
}

// keepDelays makes the members rest whose cleanups have a longer delay than the teardown.
func (d *departure) keepDelays(ctx context.Context, results map[*rosterEntry]blocker.List, all blocker.List) {
	if all == nil || d.alone != nil {
		return
	}
	policy, now := d.group.Members.Settings.Policy, clock.Now(ctx)
	nextPass := all.Requeue(policy).Due
	for m, blockers := range results {
		if blockers == nil || m.rest == nil || slices.ContainsFunc(blockers, mayEndSooner) || m.rest.until.After(now) {
			continue
		}
		// Members that are due at about the same time share a pass.
		if due := blockers.Requeue(policy).Due; due > nextPass+nextPass/4 {
			m.rest.until = now.Add(due)
		}
	}
}

// mayEndSooner is true of a wait for a turn or for Kubernetes objects, and of a hold that comes before the author's code.
func mayEndSooner(b blocker.Blocker) bool {
	isTheAuthors := b.Step != "" || slices.Contains([]string{blocker.ReasonPlanFailed, blocker.ReasonStepFailed, blocker.ReasonWaiting}, b.Reason)
	return !isTheAuthors || b.IsOver != nil || b.InLine != nil
}

// byTurn puts those first that have stood in line the longest, or else the same few would take every turn.
func byTurn(members []*rosterEntry) []*rosterEntry {
	return slices.SortedStableFunc(slices.Values(members), func(a, b *rosterEntry) int {
		return a.memory.RefusedAt().Compare(b.memory.RefusedAt())
	})
}
