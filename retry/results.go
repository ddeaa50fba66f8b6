package retry

import (
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/internal/requeue"
)

// Results merges the results of a pass that serves several objects, so that
// one of them does not hold up the rest. The zero value is ready for use.
type Results struct {
	// soonest and failed are whole, for the fields of newer versions, such as Priority.
	soonest, failed reconcile.Result
	errs            []error
}

// Add takes in one result.
func (r *Results) Add(result reconcile.Result, err error) {
	switch {
	case err != nil:
		r.errs = append(r.errs, err)
		if r.failed.IsZero() {
			r.failed = requeue.WithOptionsOf(result, reconcile.Result{})
		}
	case requeue.IsAsked(result) && (!requeue.IsAsked(r.soonest) || result.RequeueAfter < r.soonest.RequeueAfter):
		r.soonest = result
	}
}

// Result returns the errors joined or, if there are none, the soonest requeue. A caller's Requeue comes
// before any delay. The error is a reconcile.TerminalError only if no result has asked for another pass.
func (r *Results) Result() (reconcile.Result, error) {
	err := errors.Join(r.errs...)
	switch {
	case err == nil:
		return r.soonest, nil
	case requeue.IsTerminal(err) && !requeue.IsAsked(r.soonest):
		return r.failed, err
	}
	return r.failed, requeue.Retried(err)
}
