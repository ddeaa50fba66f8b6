package retry

import (
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Results merges the results of a pass that serves several objects, so that
// one of them does not hold up the rest. The zero value is ready for use.
type Results struct {
	soonest time.Duration
	errs    []error
}

// Add takes in one result.
func (r *Results) Add(result reconcile.Result, err error) {
	if err != nil {
		r.errs = append(r.errs, err)
	} else if after := result.RequeueAfter; after > 0 && (r.soonest == 0 || after < r.soonest) {
		r.soonest = after
	}
}

// Result returns the errors joined or, if there are none, the soonest requeue.
func (r *Results) Result() (reconcile.Result, error) {
	if len(r.errs) > 0 {
		return reconcile.Result{}, errors.Join(r.errs...)
	}
	return reconcile.Result{RequeueAfter: r.soonest}, nil
}
