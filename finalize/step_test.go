package finalize_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/retry"
)

var errNoSecret = apierrors.NewNotFound(schema.GroupResource{Resource: "secrets"}, "creds")

func TestOneStep(t *testing.T) {
	type sight struct {
		presence finalize.Presence
		err      error
	}
	present, going, absent := sight{}, sight{presence: finalize.Deleting}, sight{presence: finalize.Absent}
	for name, tt := range map[string]struct {
		sees    []sight // Observe must be called once for each.
		delete  error
		deletes int
		reason  string // Empty if the step is done.
		message string
	}{
		"accepted, twice":              {deletes: 2, reason: "Waiting", message: "accepted"},
		"already gone":                 {delete: errGone, deletes: 1},
		"a missing Secret":             {delete: fmt.Errorf("login: %w", errNoSecret), deletes: 1, reason: "StepFailed", message: `secrets "creds"`},
		"gone, joined with an outage":  {delete: errors.Join(errGone, errOutage), deletes: 1, reason: "StepFailed", message: "Transient"},
		"unknown":                      {delete: errors.New("not found, secret"), deletes: 1, reason: "StepFailed", message: "log has the error"},
		"denied":                       {delete: errclass.Mark(errGone, errclass.Denied), deletes: 1, reason: "StepFailed", message: "Denied"},
		"in use":                       {delete: errclass.Mark(errGone, errclass.InUse), deletes: 1, reason: "Waiting", message: "InUse"},
		"a wait":                       {delete: retry.Wait(0, "draining 100%"), deletes: 1, reason: "Waiting", message: `step "server": draining 100%`},
		"a long wait is cut":           {delete: retry.Wait(0, strings.Repeat("x", 50_000)), deletes: 1, reason: "Waiting", message: "x..."},
		"terminal":                     {delete: reconcile.TerminalError(errOutage), deletes: 1, reason: "StepFailed"},
		"typed nil":                    {delete: (*apierrors.StatusError)(nil), deletes: 1, reason: "StepFailed"},
		"observed absent":              {sees: []sight{absent}},
		"observed as NotFound":         {sees: []sight{{err: errGone}}},
		"not ours":                     {sees: []sight{{presence: finalize.NotOurs}}},
		"accepted, and gone":           {sees: []sight{present, absent}, deletes: 1},
		"accepted is not done":         {sees: []sight{present, present}, deletes: 1, reason: "Waiting"},
		"no second Delete":             {sees: []sight{going}, reason: "Waiting"},
		"failed, but it worked":        {sees: []sight{present, absent}, delete: errOutage, deletes: 1},
		"failed, and still there":      {sees: []sight{present, present}, delete: errOutage, deletes: 1, reason: "StepFailed"},
		"NotFound, but still there":    {sees: []sight{present, present}, delete: errGone, deletes: 1, reason: "Waiting", message: "Observe says that it does"},
		"Absent with an error":         {sees: []sight{{finalize.Absent, errOutage}}, reason: "StepFailed"},
		"Observe lacks its Secret":     {sees: []sight{{err: errNoSecret}}, reason: "StepFailed"},
		"Observe returns no such kind": {sees: []sight{{presence: 9}}, reason: "StepFailed"},
	} {
		t.Run(name, func(t *testing.T) {
			k := fakeKube(t)
			deletes, observes, nextRan := 0, 0, false
			step := finalize.Step{Name: "server", Delete: func(context.Context) error { deletes++; return tt.delete }}
			if tt.sees != nil {
				step.Observe = func(context.Context) (finalize.Presence, error) {
					observes++
					return tt.sees[observes-1].presence, tt.sees[observes-1].err
				}
			}
			w := deleted(k, newWidget(k, "w", ours))
			out := build(k, config{}, step, does("next", func() { nextRan = true })).Guard(t.Context(), w)

			testenv.Equal(t, "deletes, observes", []int{tt.deletes, len(tt.sees)}, []int{deletes, observes})
			testenv.Equal(t, "next ran, gone", []bool{tt.reason == "", tt.reason == ""}, []bool{nextRan, !k.Exists(w)})
			if tt.reason != "" {
				requireHeld(t, out, tt.reason, `step "server"`, tt.message)
				_, err := out.Result()
				testenv.Equal(t, "is terminal", false, errors.Is(err, reconcile.TerminalError(nil)))
				testenv.Equal(t, "matches the cause", true, err == nil || tt.delete == nil || errors.Is(err, tt.delete) || name == "terminal")
				testenv.Equal(t, "fit to publish", true, len(out.Message()) <= 1024 && !strings.Contains(out.Message(), "=secret"))
			}
		})
	}
}

func TestWhatElseHolds(t *testing.T) {
	plan := func(steps ...finalize.Step) config {
		return config{Timeout: 200 * time.Millisecond, Plan: func(context.Context, *widget) ([]finalize.Step, error) { return steps, nil }}
	}
	ok := returns("server", nil)
	for name, tt := range map[string]struct {
		cfg             config
		reason, message string
	}{
		"Plan says NotFound": {config{Plan: func(context.Context, *widget) ([]finalize.Step, error) { return nil, errGone }}, "PlanFailed", "NotFound"},
		"Plan panics":        {config{Plan: func(context.Context, *widget) ([]finalize.Step, error) { panic("secret") }}, "PlanFailed", "Panic"},
		"a step panics":      {plan(does("server", func() { panic(errGone) })), "StepFailed", "Panic"},
		"NotFound after the timeout": {
			plan(finalize.Step{Name: "server", Delete: func(ctx context.Context) error { <-ctx.Done(); return errGone }}), "StepFailed", "Timeout",
		},
		"no name":        {plan(forbidden(t), returns(" ", nil)), "InvalidPlan", "step 2 has no name"},
		"no function":    {plan(forbidden(t), finalize.Step{Name: "x"}), "InvalidPlan", `"x" has neither Delete nor Observe`},
		"the same name":  {plan(ok, finalize.Independent([]finalize.Step{returns("Server ", nil)})), "InvalidPlan", "two steps are named"},
		"a long name":    {plan(returns(strings.Repeat("x", 1<<20), nil)), "InvalidPlan", "longer than 63"},
		"a comma":        {plan(returns("a,b", nil)), "InvalidPlan", "comma"},
		"awaits our own": {plan(finalize.AwaitFinalizer("x", ours)), "InvalidPlan", "our own finalizer"},
		"awaits a typo":  {plan(finalize.AwaitFinalizer("x", theirs+" ")), "InvalidPlan", "spaces"},
	} {
		t.Run(name, func(t *testing.T) {
			k := fakeKube(t)
			w := deleted(k, newWidget(k, "w", ours))
			requireHeld(t, build(k, tt.cfg).Guard(t.Context(), w), tt.reason, tt.message)
			testenv.Equal(t, "exists", true, k.Exists(w))
		})
	}
}

func TestCancellationHolds(t *testing.T) {
	k := fakeKube(t) // Its writes ignore the context.
	ctx, cancel := context.WithCancelCause(t.Context())
	w := deleted(k, newWidget(k, "w", ours))
	step := finalize.Step{Name: "server", Delete: func(ctx context.Context) error { cancel(errGone); return context.Cause(ctx) }}
	requireHeld(t, build(k, config{}, step).Guard(ctx, w), "StepFailed", "Canceled")
	testenv.Equal(t, "exists", true, k.Exists(w))
}

func TestIndependentChains(t *testing.T) {
	k, ran := fakeKube(t), false
	out := build(k, config{},
		finalize.Independent(
			[]finalize.Step{returns("endpoint", retry.Wait(0, "detaching")), forbidden(t)},
			[]finalize.Step{returns("disk", errOutage)},
			[]finalize.Step{does("dns", func() { ran = true })}),
		does("after", func() { t.Error("a step ran before the group was done") }),
	).Guard(t.Context(), deleted(k, newWidget(k, "w", ours)))
	requireHeld(t, out, "StepFailed", `step "endpoint": detaching; step "disk": Transient (Down)`)
	testenv.Equal(t, "the last chain ran", true, ran)
}

func TestRequeueOfSeveralBlockers(t *testing.T) {
	throttled := errclass.Verdict{Class: errclass.Throttled, RetryAfter: 20 * time.Second}.Mark(errOutage)
	for name, tt := range map[string]struct {
		a, b error
		want time.Duration // Zero for an error.
	}{
		"the first wait to end":     {retry.Wait(time.Minute, "a"), retry.Wait(time.Second, "b"), time.Second},
		"a throttle beats a wait":   {throttled, retry.Wait(time.Second, "b"), 20 * time.Second},
		"a throttle beats an error": {errOutage, throttled, 20 * time.Second},
		"an error beats a wait":     {errclass.Mark(errOutage, errclass.Denied), retry.Wait(time.Second, "b"), 0},
	} {
		k := fakeKube(t)
		group := finalize.Independent([]finalize.Step{returns("a", tt.a)}, []finalize.Step{returns("b", tt.b)})
		result, err := build(k, config{}, group).Guard(t.Context(), deleted(k, newWidget(k, "w", ours))).Result()
		if got := result.RequeueAfter; got < tt.want || got > tt.want+tt.want/10 || (err != nil) != (tt.want == 0) {
			t.Errorf("%s: got %v and error %v, want about %v", name, got, err, tt.want)
		}
	}
}

func TestTheEndOfATaskIsNotTakenForAnEcho(t *testing.T) {
	k, runs := realKube(t), 0
	f := build(k, config{}, finalize.Func("task", func() error { runs++; return retry.Wait(0, "a task is running") }))
	w, ctx := deleted(k, newWidget(k, "w", ours)), testenv.NewClock().Context(t.Context())
	for i := range 10 {
		k.MergeStatus(w, fmt.Sprintf(`{"id":"task-%d"}`, i))
		f.Guard(ctx, testenv.Live(k, w))
	}
	testenv.Equal(t, "the runs after ten writes", 4, runs)
	for range 10 {
		f.Guard(ctx, testenv.Live(k, w))
	}
	testenv.Equal(t, "the runs after ten other events", 8, runs)
}

func TestAStepsContextOutlivesThePass(t *testing.T) {
	k := fakeKube(t)
	manager, shutDown := context.WithCancel(t.Context())
	var kept context.Context
	f := build(k, config{}, finalize.Func("task", func(ctx context.Context) error { kept = ctx; return retry.Wait(0, "a task is running") }))
	requireHeld(t, f.Guard(manager, deleted(k, newWidget(k, "w", ours))), finalize.ReasonWaiting)
	testenv.Must(t, kept.Err())
	shutDown()
	testenv.ErrorContains(t, kept.Err(), "canceled")
}
