package finalize

import (
	"context"
	"fmt"
	"runtime/debug"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/retry"
)

// chain runs steps in order, up to the first that is blocked.
func (r *run) chain(ctx context.Context, steps []Step) (blockers []blocker) {
	for _, s := range steps {
		for _, chain := range s.chains {
			blockers = append(blockers, r.chain(ctx, chain)...)
		}
		if s.chains == nil {
			blockers = r.step(ctx, s)
		}
		if len(blockers) > 0 {
			return blockers
		}
	}
	return nil
}

func (r *run) step(ctx context.Context, s Step) []blocker {
	b, blocked := r.unsettled(r.intent, s.Name, r.began)
	if err := r.remove(ctx, s); err != nil {
		b, blocked = r.blocked(reasonStepFailed, fmt.Sprintf("step %q", s.Name), err), true
	}
	if !blocked {
		log.FromContext(ctx).V(1).Info("Cleanup step is done", "step", s.Name)
		return nil
	}
	b.step = s.Name
	cause := r.orders.excuse(s.Name)
	if _, waits := waitsFor(b.err); !waits {
		stepFailures.WithLabelValues(r.kind.Kind, s.Name, r.policy.Classifier.Of(b.err).String()).Inc()
		if cause == "" && s.BestEffort && !r.strict {
			cause = causeBestEffort
		}
	}
	if cause == "" || ctx.Err() != nil { // A shutdown is no reason to give up.
		return []blocker{b}
	}
	log.FromContext(ctx).Info("Going past a step that is not done", "step", s.Name, "cause", cause, "error", b.err.Error())
	r.left = append(r.left, leftover{s.Name, cause})
	return nil
}

// remove returns nil once the step's resource is gone.
func (r *run) remove(ctx context.Context, s Step) error {
	if s.ready != nil {
		return r.call(ctx, func(ctx context.Context) error { return s.ready(ctx, r) })
	}
	if s.Observe == nil {
		return r.ignoreGone(r.call(ctx, s.Delete))
	}
	seen, err := r.observe(ctx, s)
	if err == nil && seen == Present && s.Delete != nil {
		failed := r.ignoreGone(r.call(ctx, s.Delete))
		// A failed delete may have worked, and an accepted one may not have.
		if seen, err = r.observe(ctx, s); failed != nil && (err != nil || seen == Present) {
			return failed
		}
	}
	if err != nil || seen == Absent || seen == NotOurs {
		return err
	}
	return retry.Wait(0, "waiting for the resource to go")
}

func (r *run) observe(ctx context.Context, s Step) (seen Presence, err error) {
	err = r.call(ctx, func(ctx context.Context) (err error) {
		seen, err = s.Observe(ctx)
		return err
	})
	switch {
	case err != nil && r.ignoreGone(err) == nil:
		return Absent, nil
	case err == nil && (seen < Present || seen > NotOurs):
		return Present, fmt.Errorf("Observe returned %d, which is not a Presence", seen)
	}
	return seen, err
}

// ignoreGone drops an error that says that a cloud resource does not exist.
func (k *keeper) ignoreGone(err error) error {
	if k.policy.Classifier.IsNotFound(err) && !errtree.FromKubernetes(err) {
		return nil
	}
	return err
}

// call runs the user's code under the timeout, and turns a panic into an error.
func (k *keeper) call(ctx context.Context, fn func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, k.timeout)
	defer cancel()
	err := recovering(ctx, fn)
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

func recovering(ctx context.Context, fn func(context.Context) error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = errclass.Verdict{Code: "Panic"}.Mark(fmt.Errorf("panic: %v", value))
			log.FromContext(ctx).Error(err, "Recovered from a panic", "stack", string(debug.Stack()))
		}
	}()
	return fn(ctx)
}
