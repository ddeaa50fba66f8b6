package plan_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/retry"
)

var errOutage = errclass.Mark(errors.New("503"), errclass.Transient)

// script makes steps that note their calls, and is their Host.
type script struct {
	ran []string
	// pausedAfter is how many steps run before a pause, if it is not zero.
	pausedAfter int
}

func (*script) BeforeLook(context.Context) blocker.List { return nil }

func (s *script) BeforeDelete(context.Context) blocker.List {
	if s.pausedAfter > 0 && len(s.ran) >= s.pausedAfter {
		return blocker.Waiting(blocker.ReasonPaused, "paused")
	}
	return nil
}

func (*script) StepStarted(context.Context, string) func()          { return func() {} }
func (*script) StoreDone(context.Context, string) blocker.List      { return nil }
func (*script) StoreUnblocked(context.Context, string) blocker.List { return nil }
func (*script) StoreBlocked(context.Context, string) blocker.List   { return nil }

func (s *script) step(name string, err error) plan.Step {
	return plan.Step{Name: name, Immediate: true, Delete: func(context.Context) error {
		s.ran = append(s.ran, name)
		return err
	}}
}

func blockedSteps(blockers blocker.List) (steps []string) {
	for _, b := range blockers {
		steps = append(steps, b.Step)
	}
	return steps
}

func TestRun(t *testing.T) {
	for name, tt := range map[string]struct {
		opts         plan.Options
		b            error // The result of step b, in the plan (a, b | c), d.
		bestEffort   bool
		pausedAfter  int
		ran, blocked []string
		abandoned    []plan.AbandonedStep
		failures     int
	}{
		"all done":  {ran: []string{"a", "b", "c", "d"}},
		"a failure": {b: errOutage, ran: []string{"a", "b", "c"}, blocked: []string{"b"}, failures: 1},
		"a wait":    {b: retry.Wait(0, "x"), ran: []string{"a", "b", "c"}, blocked: []string{"b"}},
		"a pause is never given up on": {
			opts: plan.Options{GiveUp: plan.GiveUpPolicy{AnyStepCause: "abandon"}}, pausedAfter: 1, ran: []string{"a"}, blocked: []string{""},
		},
		"abandoned": {
			opts: plan.Options{GiveUp: plan.GiveUpPolicy{NamedSteps: []string{"b"}}}, b: errOutage,
			ran: []string{"a", "b", "c", "d"}, abandoned: []plan.AbandonedStep{{Step: "b", Cause: "abandon"}}, failures: 1,
		},
		"best effort": {
			b: errOutage, bestEffort: true,
			ran: []string{"a", "b", "c", "d"}, abandoned: []plan.AbandonedStep{{Step: "b", Cause: "best-effort"}}, failures: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := &script{pausedAfter: tt.pausedAfter}
			b := s.step("b", tt.b)
			b.BestEffort = tt.bestEffort
			group := plan.Step{Chains: [][]plan.Step{{s.step("a", nil), b}, {s.step("c", nil)}}}
			tt.opts.Timeout, tt.opts.Host = time.Minute, s

			got := plan.Run(t.Context(), []plan.Step{group, s.step("d", nil)}, tt.opts)
			testenv.Equal(t, "ran", tt.ran, s.ran)
			testenv.Equal(t, "blocked", tt.blocked, blockedSteps(got.Blockers))
			testenv.Equal(t, "abandoned", tt.abandoned, got.Abandoned)
			testenv.Equal(t, "failures", tt.failures, len(got.Failures))
		})
	}
}

func TestInherit(t *testing.T) {
	type policy = plan.GiveUpPolicy
	for name, tt := range map[string]struct{ own, other, want policy }{
		"all but the names":  {policy{}, policy{SkipAllCause: "retain", AnyStepCause: "abandon", NamedSteps: []string{"a"}}, policy{SkipAllCause: "retain", AnyStepCause: "abandon"}},
		"its own cause wins": {policy{AnyStepCause: "deadline", NamedSteps: []string{"a"}}, policy{AnyStepCause: "abandon"}, policy{AnyStepCause: "deadline", NamedSteps: []string{"a"}}},
	} {
		testenv.Equal(t, name, tt.want, tt.own.Inherit(tt.other))
	}
}
