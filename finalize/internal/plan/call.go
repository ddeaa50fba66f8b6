package plan

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/errtree"
)

// Call runs a function of the author's under a timeout, and turns a panic into an error.
//
// The function's context outlives the call and the pass, as that of a Reconcile does: a client
// may keep it for later steps, and a goroutine may wait with it for the end of a task.
func Call(ctx context.Context, timeout time.Duration, fn func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// A child of ctx would stay in memory for as long as the manager runs.
	parent := ctx
	detached, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	stopFollowing := context.AfterFunc(parent, func() { cancel(context.Cause(parent)) })
	defer stopFollowing()
	timer := time.AfterFunc(timeout, func() { cancel(errTimedOut) })
	defer timer.Stop()
	ctx = callContext{Context: detached, parent: parent, cancel: cancel}

	err := Recover(ctx, fn)
	switch {
	case ctx.Err() == nil:
		return err
	case err == nil:
		return ctx.Err()
	}
	// Once the context has ended, no answer counts: net/http returns the
	// context's cause, which may be somebody else's NotFound.
	return errclass.Mark(fmt.Errorf("%w: %w", ctx.Err(), err), errclass.Of(ctx.Err()))
}

var errTimedOut = fmt.Errorf("the call has outlasted Config.Timeout: %w", context.DeadlineExceeded)

// callContext has the deadline and the error of its parent, and reports a timeout as a context with a deadline does.
type callContext struct {
	context.Context
	parent context.Context
	cancel context.CancelCauseFunc
}

func (c callContext) Deadline() (time.Time, bool) { return c.parent.Deadline() }

func (c callContext) Err() error {
	if err := c.parent.Err(); err != nil {
		c.cancel(context.Cause(c.parent))
		return err
	}
	if errors.Is(context.Cause(c.Context), errTimedOut) {
		return context.DeadlineExceeded
	}
	return c.Context.Err()
}

// CallValue is Call for a function that returns a value.
func CallValue[T any](ctx context.Context, timeout time.Duration, fn func(context.Context) (T, error)) (T, error) {
	var value T
	err := Call(ctx, timeout, func(ctx context.Context) (err error) {
		value, err = fn(ctx)
		return err
	})
	return value, err
}

// Recover runs fn, and turns a panic into an error, which it logs.
func Recover(ctx context.Context, fn func(context.Context) error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = errclass.Verdict{Code: "Panic"}.Mark(fmt.Errorf("panic: %v", value))
			log.FromContext(ctx).Error(err, "Recovered from a panic", "stack", string(debug.Stack()))
		}
	}()
	return fn(ctx)
}

// IsCloudNotFound reports whether err says that a cloud resource does not
// exist. A NotFound from Kubernetes, of a Secret for example, does not.
func IsCloudNotFound(classifier errclass.Classifier, err error) bool {
	return classifier.IsNotFound(err) && !errtree.FromKubernetes(err)
}
