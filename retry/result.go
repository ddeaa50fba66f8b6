package retry

import (
	"cmp"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/internal/requeue"
	"github.com/safedelete/safedelete/internal/waiting"
)

const conflictDelay = 500 * time.Millisecond

// Wait returns an error that says "not yet": try again after the given time,
// or at the usual poll if that is zero. Its class is InUse. Conditions quote
// why, so keep it the same from pass to pass and free of secrets.
func Wait(after time.Duration, why string) error {
	return errclass.Verdict{Class: errclass.InUse, Code: why, RetryAfter: after}.Mark(&waiting.Error{Why: why})
}

// Result is [Policy.Result] with the default policy.
func Result(err error) (reconcile.Result, error) { return Policy{}.Result(err) }

// Result turns err into what Reconcile returns:
//
//   - nil: no requeue.
//   - [Wait] and InUse: a steady poll.
//   - Throttled, or Transient with a Retry-After: the server's delay, or else the poll.
//   - Conflict: half a second.
//   - a reconcile.TerminalError: err. One that is joined with another error does not keep that from being retried.
//   - anything else: err, for the controller's rate limiter.
//
// A delay from err is capped at 5 minutes. Jitter adds up to 10%. There is
// never both a delay and an error, since controller-runtime drops the delay.
func (p Policy) Result(err error) (reconcile.Result, error) {
	if err == nil {
		return reconcile.Result{}, nil
	}
	if invalid := p.validate(); invalid != nil {
		return reconcile.Result{}, errors.Join(invalid, err)
	}
	if requeue.IsTerminal(err) {
		return reconcile.Result{}, err
	}
	hint, hinted := p.Classifier.RetryAfter(err)
	delay := min(hint, waiting.MaxDelay)
	switch class := p.Classifier.Of(err); {
	case class == errclass.InUse, class == errclass.Throttled, class == errclass.Transient && hinted && !waits(err):
		delay = cmp.Or(delay, p.Poll, waiting.DefaultPoll)
	case class == errclass.Conflict:
		delay = max(delay, conflictDelay)
	default:
		return reconcile.Result{}, requeue.Retried(err)
	}
	return reconcile.Result{RequeueAfter: wait.Jitter(delay, waiting.Jitter)}, nil
}

// waits reports whether err holds a [Wait], whose delay must not hide an
// outage that is joined with it.
func waits(err error) bool {
	_, found := errtree.Find[*waiting.Error](err)
	return found
}
