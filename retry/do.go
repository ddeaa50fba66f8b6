package retry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/safedelete/safedelete/internal/clock"
)

// Do calls op until it succeeds, for a few seconds at most. It retries errors
// whose class is Retryable, other than [Wait], and honours Retry-After.
//
// It returns op's last error, unchanged, when that is not retryable, when the
// attempts are used up, or when the next delay does not fit the budget or the
// deadline of ctx. If ctx ends, the error matches both ctx.Err() and op's last
// error. With a context that has already ended, op is not called.
func Do(ctx context.Context, p Policy, op func(context.Context) error) error {
	if err := p.validate(); err != nil {
		return err
	}
	if op == nil {
		return errors.New("retry: the function is nil")
	}
	// Only the intervals come from backoff: its Retry loop drops the last
	// error on cancellation and knows no Retry-After.
	intervals := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(cmp.Or(p.Interval, 200*time.Millisecond)),
		backoff.WithMaxElapsedTime(0))
	end := clock.Now(ctx).Add(cmp.Or(p.Budget, 5*time.Second))

	var last error
	for attempt := 1; ctx.Err() == nil; attempt++ {
		if last = op(ctx); last == nil {
			return nil
		}
		if ctx.Err() != nil {
			break
		}
		if attempt == cmp.Or(p.Attempts, 4) || !p.Classifier.Of(last).Retryable() || waits(last) {
			return last
		}
		hint, _ := p.Classifier.RetryAfter(last)
		delay := max(hint, intervals.NextBackOff())
		deadline, limited := ctx.Deadline()
		if delay > end.Sub(clock.Now(ctx)) || limited && delay >= time.Until(deadline) {
			return last
		}
		clock.Sleep(ctx, delay)
	}
	if last == nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w, after: %w", ctx.Err(), last)
}

// DoValue is [Do] for a function that returns a value. With an error, the
// value is zero.
func DoValue[T any](ctx context.Context, p Policy, op func(context.Context) (T, error)) (T, error) {
	var value T
	if op == nil {
		return value, Do(ctx, p, nil)
	}
	err := Do(ctx, p, func(ctx context.Context) error {
		v, err := op(ctx)
		if err == nil {
			value = v
		}
		return err
	})
	return value, err
}
