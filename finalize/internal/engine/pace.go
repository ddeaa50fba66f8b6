package engine

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/internal/throttle"
	"github.com/safedelete/safedelete/internal/waiting"
)

// However often an object is reconciled, its cleanup runs at a bounded rate. A pass
// that comes early, with no news, only repeats what the last one said.

var (
	earlyPasses = waiting.Budget{Burst: 3, Every: 5 * time.Minute}
	// wokenPasses are for a wait, when the object has not changed since the last pass. Some other event has then woken the
	// controller, as at the end of a task. The echoes of the controller's own writes must not use these up.
	wokenPasses = waiting.Budget{Burst: 4, Every: 5 * time.Minute}
	// editedPasses keeps a writer that never stops changing the spec to the rate of a poll.
	editedPasses = waiting.Budget{Burst: 10, Every: waiting.DefaultPoll}
)

// pace is when an object's cleanup may run next.
type pace struct {
	// due is zero unless the last pass has run the author's code.
	due  time.Time
	said blocker.Blocker
	news News
	// inLine is set if the cloud has refused the object, and ends has the checks of its waits for Kubernetes objects.
	inLine *throttle.Caller
	ends   []func(context.Context) bool

	// version is the object's resourceVersion in the last pass, early or not.
	version string
	// requeues counts the passes in a row that have ended only to start afresh.
	requeues int

	early, woken, edited waiting.Spent
	waits                []wait
}

// wait is the time on one step or, outside the steps, for one reason.
type wait struct {
	what  string
	since time.Time
	// missed counts the passes in a row that something else has blocked.
	missed int
}

// DeletionPass runs a pass that sets out to release obj, unless that is early. Related is
// the news of the objects whose orders count too. It keeps the memory only if the object
// is still blocked.
func (e *Engine) DeletionPass(ctx context.Context, obj client.Object, related News, pass func(context.Context, *Memory) blocker.List) blocker.List {
	remembered := e.memory.Take(clock.Now(ctx), obj.GetUID())
	news := related.Add(e.NewsOf(ctx, obj))

	isParent := e.HasMembers != nil // Each write to a member wakes it, and does not change it.
	isUnchanged := !isParent && remembered.pace.version == obj.GetResourceVersion()
	remembered.pace.version = obj.GetResourceVersion()
	blockers := remembered.pace.holdBack(ctx, news, isUnchanged, func() bool { return e.Pauses.SeemsPaused(ctx, obj) })
	if blockers == nil {
		var hasRun atomic.Bool
		blockers = pass(context.WithValue(ctx, hasRunKey{}, &hasRun), remembered)
		if blockers == nil || blockers.IsGone() {
			return blockers
		}
		remembered.pace.addTimeWaited(clock.Now(ctx), blockers)
		remembered.pace.due = time.Time{}
		if hasRun.Load() {
			remembered.pace.note(clock.Now(ctx).Add(blockers.Requeue(e.Settings.Policy).Due), news, blockers)
		}
		blockers = e.sayLastingRequeue(ctx, obj, remembered, blockers)
		if blockers.HasWait() { // A resource may come back meanwhile.
			remembered.Own.VoidLastLook()
			remembered.HasWaited = true
		}
	}
	e.memory.Put(clock.Now(ctx), obj.GetUID(), remembered)
	return blockers
}

// sayLastingRequeue turns a pass into a wait, which the object reports, if it ends a long series that has only started afresh.
func (e *Engine) sayLastingRequeue(ctx context.Context, obj client.Object, remembered *Memory, blockers blocker.List) blocker.List {
	const longSeries = 10
	lead, p := blockers.MostUrgent(), &remembered.pace
	if lead.Reason != blocker.ReasonRequeued {
		p.requeues = 0
		return blockers
	}
	p.requeues++
	// A later process takes the condition for a sign that the CRDs have been looked at.
	if p.requeues < longSeries || lead.Waited < time.Minute || !object.Deleting(obj) || !e.IsClearedOfUninstall(ctx, obj, remembered) {
		return blockers
	}
	p.requeues = 0
	return e.Conditions.SaveBlocked(ctx, Snapshot{Obj: obj}, blocker.Waiting(blocker.ReasonWaiting, blockers.Message()))
}

type hasRunKey struct{}

// noteRun tells the pass that it has come as far as the author's code. A hold before that costs too little to pace.
func noteRun(ctx context.Context) {
	if hasRun, found := ctx.Value(hasRunKey{}).(*atomic.Bool); found {
		hasRun.Store(true)
	}
}

// holdBack returns nil unless the pass is early.
func (p *pace) holdBack(ctx context.Context, news News, isUnchanged bool, isPaused func() bool) blocker.List {
	now := clock.Now(ctx)
	if p.due.IsZero() || news.orders != p.news.orders {
		return nil
	}
	remaining := p.due.Sub(now)
	if p.inLine != nil {
		remaining = p.inLine.Wait(now)
	}
	if remaining <= 0 || isPaused() {
		return nil
	}
	if news.edits != p.news.edits {
		if p.edited.Take(now, editedPasses) {
			return nil
		}
		remaining = min(remaining, editedPasses.Every)
	}
	if p.inLine == nil && isUnchanged && p.said.IsWaiting() && p.woken.Take(now, wokenPasses) {
		return nil
	}
	if p.inLine == nil && p.early.Take(now, earlyPasses) {
		return nil
	}
	if slices.ContainsFunc(p.ends, func(isOver func(context.Context) bool) bool { return isOver(ctx) }) {
		return nil
	}
	return p.said.Repeat(remaining)
}

func (p *pace) note(due time.Time, news News, blockers blocker.List) {
	p.due, p.news, p.said = due, news, blockers.Summary()
	p.inLine, p.ends = nil, nil
	for _, b := range blockers {
		if b.InLine != nil && b.Member == "" { // Each member of a teardown waits for its own turn.
			p.inLine = b.InLine
		}
		if b.IsOver != nil && len(p.ends) < report.Few { // When those have ended, the next pass gives others.
			p.ends = append(p.ends, b.IsOver)
		}
	}
}

// addTimeWaited goes on counting through a few passes that end otherwise, as by a stray error in an earlier step.
func (p *pace) addTimeWaited(now time.Time, blockers blocker.List) {
	const mostMissed = 3
	for i := range p.waits {
		p.waits[i].missed++
	}
	for i, b := range blockers {
		if b.Member != "" { // The roster has that.
			continue
		}
		at := slices.IndexFunc(p.waits, func(w wait) bool { return w.what == b.Subject() })
		if at < 0 {
			at = len(p.waits)
			p.waits = append(p.waits, wait{what: b.Subject(), since: now})
		}
		p.waits[at].missed = 0
		blockers[i].Waited = now.Sub(p.waits[at].since)
	}
	p.waits = slices.DeleteFunc(p.waits, func(w wait) bool { return w.missed > mostMissed })
}
