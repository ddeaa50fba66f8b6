package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/keylock"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/finalize/internal/telemetry"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/object"
)

const (
	// slowAfter is how long a call of the author's may run before the object says so.
	slowAfter = 2 * time.Second
	// slowAgainAfter is the further time before the condition shows a step that
	// it has shown in an earlier pass. Each write starts a pass, so a step that
	// is always slow and a later one that is blocked would take turns without end.
	slowAgainAfter = 30 * time.Second
)

// SlowCalls shows, on the object that a pass is deleting, the oldest call that
// is taking long. A nil one shows nothing.
type SlowCalls struct {
	on          *Subject
	remembered  *Memory
	shownBefore []string

	mu      keylock.Mutex
	running []*slowCall // Those that are slow, oldest first.
	wrote   bool
}

type slowCall struct {
	member string // Empty outside a teardown.
	step   string // Empty for the plan.
	ended  bool
	// overdue says that it has outlasted slowAgainAfter too.
	overdue bool
}

// NewSlowCalls returns nil for an object that is not being deleted, which has no Deleting condition.
func NewSlowCalls(on *Subject, remembered *Memory) *SlowCalls {
	if !object.Deleting(on.Obj) {
		return nil
	}
	return &SlowCalls{on: on, remembered: remembered, shownBefore: slices.Clone(remembered.shownSlow)}
}

// watch notes the start of a call. Once ended has returned, nothing is written for it any more.
func (s *SlowCalls) watch(ctx context.Context, member, step string) (ended func()) {
	if s == nil {
		return func() {}
	}
	call := &slowCall{member: member, step: step}
	timer := time.AfterFunc(slowAfter, func() { s.add(ctx, call) })
	return func() {
		if stopped := timer.Stop(); !stopped {
			s.remove(ctx, call)
		}
	}
}

func (s *SlowCalls) add(ctx context.Context, call *slowCall) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if call.ended {
		return
	}
	s.running = append(s.running, call)
	if len(s.running) == 1 {
		s.show(ctx, call)
	}
}

func (s *SlowCalls) remove(ctx context.Context, call *slowCall) {
	s.mu.Lock()
	defer s.mu.Unlock()
	call.ended = true
	i := slices.Index(s.running, call)
	if i < 0 {
		return
	}
	s.running = slices.Delete(s.running, i, i+1)
	if i == 0 && len(s.running) > 0 {
		s.show(ctx, s.running[0])
	}
}

func (s *SlowCalls) showOverdue(ctx context.Context, call *slowCall) {
	s.mu.Lock()
	defer s.mu.Unlock()
	call.overdue = true
	if !call.ended {
		s.show(ctx, call)
	}
}

func (s *SlowCalls) show(ctx context.Context, call *slowCall) {
	e := s.on.Engine
	e.Reporter.StillRunning(ctx, s.on.Obj, telemetry.Wait{Step: call.step, Reason: blocker.ReasonWaiting})

	what := planning
	if call.step != "" {
		what = plan.DescribeStep(call.step)
	}
	// Without this, a slow step that keeps failing would cause two writes on every pass.
	namedAlready := !s.wrote && strings.Contains(e.Conditions.get(object.Copy(s.on.snapshot().Obj), capi.DeletingCondition).Message, what)
	if namedAlready {
		return
	}
	// A step that saves by Update would conflict with a write behind its back.
	if e.Conditions.access == nil || e.Settings.Store.UsesUpdate() {
		s.showByEvent(ctx, call, what)
		return
	}
	if slices.Contains(s.shownBefore, call.step) && !call.overdue {
		time.AfterFunc(slowAgainAfter, func() { s.showOverdue(ctx, call) })
		return
	}
	if !slices.Contains(s.remembered.shownSlow, call.step) {
		s.remembered.shownSlow = append(s.remembered.shownSlow, call.step)
	}
	if call.member != "" {
		what = call.member + ": " + what
	}
	s.wrote = true
	s.on.saveRunningCondition(ctx, what+": still running")
}

// showByEvent does so once for each step.
func (s *SlowCalls) showByEvent(ctx context.Context, call *slowCall, what string) {
	if !slices.Contains(s.remembered.shownSlow, call.step) {
		s.remembered.shownSlow = append(s.remembered.shownSlow, call.step)
		s.on.Engine.Reporter.Interject(ctx, s.on.Obj, blocker.ReasonWaiting, what+": still running")
	}
}
