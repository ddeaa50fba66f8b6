package retry

import (
	"context"
	"errors"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/internal/throttle"
)

// Throttle lets the callers that a cloud has refused take turns, where each
// would otherwise retry by itself. Give the same one to finalize.Config, and
// provisioning and deletion stand in one line.
//
// The zero value is ready for use. It is safe for concurrent use, and must not be copied.
type Throttle throttle.Quotas

// Do calls op once and returns its error, unless the caller must wait for its turn.
//
// A Throttled error puts the caller in its quota's line, and any other answer from
// the cloud takes it out. The line moves at a rate that adapts to what the cloud
// serves, and at least once a second. Out of turn, Do returns at once, with a
// Throttled error from which [Result] takes the delay. A caller that has not been
// refused never waits.
//
// Quota is the cloud account or, failing that, the namespace. Caller names the object.
func (t *Throttle) Do(ctx context.Context, p Policy, quota, caller string, op func(context.Context) error) error {
	if err := p.validate(); err != nil {
		return err
	}
	if op == nil {
		return errors.New("retry: the function is nil")
	}
	c := (*throttle.Quotas)(t).Caller(quota, caller)
	if wait := c.TakeTurn(clock.Now(ctx)); wait > 0 {
		return errclass.Verdict{Class: errclass.Throttled, Code: throttle.ErrWaiting.Error(), RetryAfter: wait}.Mark(throttle.ErrWaiting)
	}
	err := op(ctx)
	// None of these is the cloud's answer. Kubernetes answers 429 to an eviction, for one.
	if ctx.Err() != nil || errtree.Has(err, context.DeadlineExceeded) || errtree.Has(err, throttle.ErrWaiting) || errtree.FromKubernetes(err) {
		return err
	}
	if p.Classifier.Of(err) != errclass.Throttled {
		c.Served(clock.Now(ctx))
		return err
	}
	hint, _ := p.Classifier.RetryAfter(err)
	return errclass.Verdict{Class: errclass.Throttled, RetryAfter: c.Refused(clock.Now(ctx), hint, false)}.Mark(err)
}
