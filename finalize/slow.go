package finalize

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/keylock"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/finalize/internal/telemetry"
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

// slowCalls shows, on the object that a pass is deleting, the oldest call that
// is taking long. A nil one shows nothing.
type slowCalls struct {
	on          *subject
	remembered  *objectMemory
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

// newSlowCalls returns nil for an object that is not being deleted, which has no Deleting condition.
func newSlowCalls(on *subject, remembered *objectMemory) *slowCalls {
	if !object.Deleting(on.obj) {
		return nil
	}
	return &slowCalls{on: on, remembered: remembered, shownBefore: slices.Clone(remembered.shownSlow)}
}

// watch notes the start of a call. Once ended has returned, nothing is written for it any more.
func (s *slowCalls) watch(ctx context.Context, member, step string) (ended func()) {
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

func (s *slowCalls) add(ctx context.Context, call *slowCall) {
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

func (s *slowCalls) remove(ctx context.Context, call *slowCall) {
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

func (s *slowCalls) showOverdue(ctx context.Context, call *slowCall) {
	s.mu.Lock()
	defer s.mu.Unlock()
	call.overdue = true
	if !call.ended {
		s.show(ctx, call)
	}
}

func (s *slowCalls) show(ctx context.Context, call *slowCall) {
	e := s.on.engine
	e.reporter.StillRunning(ctx, s.on.obj, telemetry.Wait{Step: call.step, Reason: blocker.ReasonWaiting})

	what := planning
	if call.step != "" {
		what = plan.DescribeStep(call.step)
	}
	// Without this, a slow step that keeps failing would cause two writes on every pass.
	namedAlready := !s.wrote && strings.Contains(e.condition(object.Copy(s.on.snapshot().obj), ConditionDeleting).Message, what)
	// A step that saves by Update would conflict with a write behind its back.
	if namedAlready || e.settings.store.UsesUpdate() {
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
