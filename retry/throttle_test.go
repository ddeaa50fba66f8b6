package retry_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/retry"
)

var errRefused = errclass.Mark(errors.New("429"), errclass.Throttled)

func TestThrottle(t *testing.T) {
	type call struct {
		after         time.Duration // Since the call before.
		quota, caller string
		answer        error
		waits         bool          // It is not made.
		delay         time.Duration // In its error, in whole seconds.
	}
	const s = time.Second
	hinted := errclass.Verdict{Class: errclass.Throttled, RetryAfter: 42 * s}.Mark(errRefused)
	eviction := apierrors.NewTooManyRequests("a disruption budget", 0)
	refused := []call{{caller: "a", answer: errRefused, delay: s}}
	for name, calls := range map[string][]call{
		"it waits":                {{caller: "a", waits: true, delay: s}},
		"a quota is any spelling": {{quota: " \n", caller: "a", waits: true, delay: s}},
		"nobody else does":        {{caller: "b"}, {quota: "other", caller: "a"}},
		"its delay doubles": {
			{after: s, caller: "a", answer: errRefused, delay: 2 * s}, {after: 2 * s, caller: "a", answer: errRefused, delay: 4 * s},
			{after: s, caller: "a", waits: true, delay: 3 * s},
		},
		"Retry-After is honoured": {{after: s, caller: "a", answer: hinted, delay: 42 * s}, {after: 40 * s, caller: "a", waits: true, delay: 2 * s}},
		"a success ends it":       {{after: s, caller: "a"}, {caller: "a", answer: errRefused, delay: s}},
		"so does another error":   {{after: s, caller: "a", answer: errors.New("500")}, {caller: "a", answer: errRefused, delay: s}},
		"Kubernetes has no say":   {{caller: "b", answer: eviction}, {caller: "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			var throttle retry.Throttle
			clock := testenv.NewClock()
			for i, c := range slices.Concat(refused, calls) {
				clock.Sleep(c.after)
				made := false
				err := throttle.Do(clock.Context(t.Context()), retry.Policy{}, c.quota, c.caller, func(context.Context) error {
					made = true
					return c.answer
				})
				delay, _ := errclass.RetryAfter(err)
				testenv.Equal(t, fmt.Sprint("call ", i, " is made"), !c.waits, made)
				testenv.Equal(t, fmt.Sprint("delay after call ", i), c.delay, delay.Truncate(s))
				testenv.Equal(t, fmt.Sprint("call ", i, " returns its answer"), true, c.waits || errors.Is(err, c.answer))
			}
		})
	}
}

func TestThrottleFindsTheRate(t *testing.T) {
	for _, perSecond := range []int{2, 20, 200} {
		t.Run(fmt.Sprint(perSecond, " a second"), func(t *testing.T) {
			var throttle retry.Throttle
			clock, limit, calls := testenv.NewClock(), rate.NewLimiter(rate.Limit(perSecond), perSecond), 0
			call := func(context.Context) error {
				if calls++; !limit.AllowN(clock.Now(), 1) {
					return errRefused
				}
				return nil
			}
			due := make([]time.Duration, 60*perSecond) // A minute's work.
			for left := len(due); left > 0 && clock.Elapsed() < time.Hour; clock.Sleep(100 * time.Millisecond) {
				for i := range due {
					if due[i] > clock.Elapsed() {
						continue
					}
					delay, refused := errclass.RetryAfter(throttle.Do(clock.Context(t.Context()), retry.Policy{}, "", fmt.Sprint(i), call))
					if !refused {
						delay, left = 2*time.Hour, left-1
					}
					due[i] = clock.Elapsed() + delay
				}
			}
			if clock.Elapsed() > 90*time.Second || calls > 3*len(due) {
				t.Errorf("it took %v and %d calls, want at most 90 seconds and %d", clock.Elapsed(), calls, 3*len(due))
			}
		})
	}
}
