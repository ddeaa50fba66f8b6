package blocker

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/internal/requeue"
	"github.com/safedelete/safedelete/internal/waiting"
	"github.com/safedelete/safedelete/retry"
)

// Requeue is when a blocked pass comes back.
type Requeue struct {
	// After is the delay. If it is zero, Reconcile returns Failures, and the
	// controller's rate limiter chooses one.
	After time.Duration
	// Due is the delay with no jitter, before which a pass is early. A failure has one too.
	Due time.Duration
	// Failures joins the errors that are no mere wait. It may be nil only with a delay.
	Failures error
}

// Requeue always comes back: when a server has said, or else by an error, or
// else when the first wait is over. A teardown comes back for the first member
// that is due, so that one's throttle does not slow the others. L must not be empty.
func (l List) Requeue(policy retry.Policy) Requeue {
	var failures []error
	byMember := map[string]schedule{}
	for _, b := range l {
		s := byMember[b.Member]
		s.add(policy, b)
		byMember[b.Member] = s
		isOwnWait := onlyWait(b.Err) != nil || b.IsWaitingForQuota()
		if !isOwnWait {
			failures = append(failures, b.Err)
		}
	}

	soonest := time.Duration(math.MaxInt64)
	var needsBackoff, serverHasSaid bool
	for _, s := range byMember {
		soonest = min(soonest, s.delay())
		needsBackoff = needsBackoff || s.needsBackoff
		serverHasSaid = serverHasSaid || s.serverAllows > 0
	}
	next := Requeue{Due: soonest, Failures: joinNonTerminal(policy.Classifier, failures)}
	if serverHasSaid || !needsBackoff {
		next.After = wait.Jitter(soonest, waiting.Jitter)
	}
	return next
}

// schedule is when the blockers of one object let it come back.
type schedule struct {
	serverAllows, firstWait, afterFailure time.Duration
	needsBackoff                          bool
}

func (s *schedule) add(policy retry.Policy, b Blocker) {
	delay := delayOf(policy, b)
	_, err := policy.Result(b.Err)
	switch {
	case err != nil:
		s.needsBackoff, s.afterFailure = true, min(delay, cmp.Or(s.afterFailure, delay))
	case b.IsThrottled(), b.class == errclass.Transient && onlyWait(b.Err) == nil:
		s.serverAllows = max(s.serverAllows, delay)
	default:
		s.firstWait = min(delay, cmp.Or(s.firstWait, delay))
	}
}

func (s schedule) delay() time.Duration { return cmp.Or(s.serverAllows, s.firstWait, s.afterFailure) }

// longestPoll is a minute, less the jitter.
const longestPoll = 54 * time.Second

// delayOf is what the author or the server has named, or else a tenth of the time waited, and at least the poll.
func delayOf(policy retry.Policy, b Blocker) time.Duration {
	named, isNamed := policy.Classifier.RetryAfter(b.Err)
	named, tenth := min(named, waiting.MaxDelay), min(b.Waited/10, longestPoll)
	poll := cmp.Or(policy.Poll, waiting.DefaultPoll)
	quickRetry := max(min(b.Waited/2, poll), tenth) // Each may run the whole plan, so they soon slow down to the poll.
	switch {
	case b.Reason == ReasonRequeued && isNamed: // That delay is the library's own.
		return max(named, quickRetry)
	case isNamed:
		return named
	case b.class == errclass.Conflict:
		return max(Soon, quickRetry)
	}
	return max(poll, tenth)
}

// joinNonTerminal merges errors into one that controller-runtime will retry.
func joinNonTerminal(classifier errclass.Classifier, errs []error) error {
	if len(errs) == 0 {
		return nil
	}
	cause := errors.Join(errs...)
	texts := make([]string, len(errs))
	for i, err := range errs {
		texts[i] = fmt.Sprint(err)
	}
	verdict := errclass.Verdict{Class: classifier.Of(cause)}
	if verdict.Class == errclass.NotFound { // What holds an object is not for IgnoreNotFound.
		verdict.Class = errclass.Unknown
	}
	return verdict.Mark(requeue.NonTerminal(report.JoinFirst(texts, "; "), cause))
}
