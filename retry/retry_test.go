package retry_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/retry"
)

var errBase = errors.New("failed")

func of(class errclass.Class, after time.Duration) error {
	return errclass.Verdict{Class: class, RetryAfter: after}.Mark(errBase)
}

func TestResult(t *testing.T) {
	for name, tt := range map[string]struct {
		policy  retry.Policy
		err     error
		delay   time.Duration
		wantErr bool
	}{
		"success":                {},
		"wait":                   {err: retry.Wait(0, "boot"), delay: 5 * time.Second},
		"wait with a delay":      {err: retry.Wait(time.Second, "boot"), delay: time.Second},
		"in use":                 {err: of(errclass.InUse, 0), delay: 5 * time.Second},
		"own poll":               {policy: retry.Policy{Poll: time.Minute}, err: of(errclass.InUse, 0), delay: time.Minute},
		"throttled":              {err: of(errclass.Throttled, 42*time.Second), delay: 42 * time.Second},
		"throttled, no hint":     {err: of(errclass.Throttled, 0), delay: 5 * time.Second},
		"throttled, capped":      {err: of(errclass.Throttled, time.Hour), delay: 5 * time.Minute},
		"outage with a hint":     {err: of(errclass.Transient, 9*time.Second), delay: 9 * time.Second},
		"conflict":               {err: of(errclass.Conflict, 0), delay: 500 * time.Millisecond},
		"outage":                 {err: of(errclass.Transient, 0), wantErr: true},
		"not found":              {err: of(errclass.NotFound, 0), wantErr: true},
		"invalid is not dropped": {err: of(errclass.Invalid, 0), wantErr: true},
		"a wait hides no outage": {err: errors.Join(retry.Wait(time.Second, "boot"), of(errclass.Transient, 0)), wantErr: true},
		"bad policy":             {policy: retry.Policy{Poll: -1}, err: of(errclass.InUse, 0), wantErr: true},
		"own classifier": {
			policy: retry.Policy{Classifier: errclass.New(errclass.Sentinel(errBase, errclass.InUse))},
			err:    errBase, delay: 5 * time.Second,
		},
	} {
		t.Run(name, func(t *testing.T) {
			seen := map[time.Duration]bool{}
			for range 100 {
				result, err := tt.policy.Result(tt.err)
				testenv.Equal(t, "returns the error", tt.wantErr, err != nil && errors.Is(err, tt.err))
				if got := result.RequeueAfter; got < tt.delay || got > tt.delay+tt.delay/10 {
					t.Fatalf("delay is %v, want %v and up to 10%% more", got, tt.delay)
				}
				seen[result.RequeueAfter] = true
			}
			testenv.Equal(t, "jittered", tt.delay > 0, len(seen) > 1)
		})
	}
}

func TestRateLimiter(t *testing.T) {
	for limit, want := range map[time.Duration]time.Duration{0: 30 * time.Second, time.Second: time.Second} {
		limiter, req := retry.RateLimiter(limit), reconcile.Request{}
		for range 200 {
			limiter.When(req)
		}
		testenv.Equal(t, "delay after many failures", want, limiter.When(req))
		limiter.Forget(req)
		testenv.Equal(t, "delay after a success", 50*time.Millisecond, limiter.When(req))
	}
}

type virtual struct{ slept time.Duration }

func (v *virtual) Now() time.Time        { return time.Time{}.Add(v.slept) }
func (v *virtual) Sleep(d time.Duration) { v.slept += d }

func TestDo(t *testing.T) {
	outage := of(errclass.Transient, 0)
	for name, tt := range map[string]struct {
		policy   retry.Policy
		deadline time.Duration
		errs     []error // Do must make exactly these calls, and return the last.
		minSleep time.Duration
	}{
		"success":                  {errs: []error{nil}},
		"fails twice":              {errs: []error{outage, errBase, nil}, minSleep: 250 * time.Millisecond},
		"attempts run out":         {errs: slices.Repeat([]error{outage}, 4)},
		"one attempt":              {policy: retry.Policy{Attempts: 1}, errs: []error{outage}},
		"denied":                   {errs: []error{of(errclass.Denied, 0)}},
		"not found":                {errs: []error{of(errclass.NotFound, 0)}},
		"a wait is for a requeue":  {errs: []error{retry.Wait(0, "boot")}},
		"honours Retry-After":      {errs: []error{of(errclass.Throttled, 3*time.Second), nil}, minSleep: 3 * time.Second},
		"hint beyond the budget":   {errs: []error{of(errclass.Throttled, time.Minute)}},
		"hints add up":             {errs: slices.Repeat([]error{of(errclass.Throttled, 3*time.Second)}, 2)},
		"hint beyond the deadline": {policy: retry.Policy{Budget: time.Hour}, deadline: time.Minute, errs: []error{of(errclass.Throttled, 2*time.Minute)}},
	} {
		t.Run(name, func(t *testing.T) {
			v := &virtual{}
			ctx := clock.With(t.Context(), v)
			if tt.deadline > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, tt.deadline)
				defer cancel()
			}
			calls := 0
			value, err := retry.DoValue(ctx, tt.policy, func(context.Context) (int, error) {
				calls++
				return 7, tt.errs[min(calls, len(tt.errs))-1]
			})
			testenv.Equal(t, "calls", len(tt.errs), calls)
			testenv.Equal(t, "returns the last error unchanged", true, err == tt.errs[len(tt.errs)-1])
			testenv.Equal(t, "has a value", err == nil, value == 7)
			testenv.Equal(t, "slept long enough", true, v.slept >= tt.minSleep)
			testenv.Equal(t, "slept", calls > 1, v.slept > 0)
		})
	}
}

func TestDoWhenTheContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	calls := 0
	op := func(context.Context) error {
		calls++
		time.AfterFunc(time.Millisecond, func() { cancel(of(errclass.NotFound, 0)) })
		return errBase
	}
	policy := retry.Policy{Interval: time.Hour, Budget: 10 * time.Hour}

	err := retry.Do(ctx, policy, op)
	testenv.Equal(t, "matches both errors", true, errors.Is(err, context.Canceled) && errors.Is(err, errBase))
	testenv.Equal(t, "class on a dead context", errclass.Canceled, errclass.Of(retry.Do(ctx, policy, op)))
	testenv.Equal(t, "calls", 1, calls)
}

func TestDoBadInput(t *testing.T) {
	testenv.ErrorContains(t, retry.Do(t.Context(), retry.Policy{}, nil), "function is nil")
	testenv.ErrorContains(t, retry.Do(t.Context(), retry.Policy{Attempts: -1}, func(context.Context) error { return nil }), "Attempts -1")
}

func TestResults(t *testing.T) {
	var results retry.Results
	for _, delay := range []time.Duration{0, time.Minute, time.Second, 0} {
		results.Add(reconcile.Result{RequeueAfter: delay}, nil)
	}
	result, err := results.Result()
	testenv.Must(t, err)
	testenv.Equal(t, "delay", time.Second, result.RequeueAfter)

	results.Add(reconcile.Result{}, errBase)
	result, err = results.Result()
	testenv.Equal(t, "only the error", true, result.IsZero() && errors.Is(err, errBase))
}
