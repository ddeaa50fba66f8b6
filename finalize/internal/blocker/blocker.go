// Package blocker says why a pass stops short, and when to come back. It
// makes no request and keeps no state.
package blocker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/internal/throttle"
	"github.com/safedelete/safedelete/internal/waiting"
	"github.com/safedelete/safedelete/retry"
)

// The reasons. They are stored in conditions, so they never change.
const (
	ReasonWaiting          = "Waiting"
	ReasonStepFailed       = "StepFailed"
	ReasonPlanFailed       = "PlanFailed"
	ReasonInvalidPlan      = "InvalidPlan"
	ReasonPaused           = "Paused"
	ReasonClusterMissing   = "ClusterMissing"
	ReasonWaitingForParent = "WaitingForParent"
	ReasonNoParent         = "NoParent"
	ReasonCreateWindow     = "CreateWindow"
	ReasonWrongAccount     = "WrongAccount"
	ReasonOwnerUnknown     = "OwnerUnknown"
	ReasonCRDDeleted       = "CRDDeleted"
	ReasonLeftBehind       = "LeftBehind"
	ReasonRetainVanished   = "RetainVanished"
	ReasonOtherInstance    = "OtherInstance"
	ReasonInvalidValue     = "InvalidValue"
	ReasonAPIError         = "APIError"
	ReasonObjectChanging   = "ObjectChanging"
	ReasonRequeued         = "Requeued"
	ReasonCompleted        = "DeletionCompleted"
)

// CompletedMessage goes with ReasonCompleted.
const CompletedMessage = "the cleanup is complete"

const (
	// PausedPoll is a safety net for controllers that do not watch for unpausing.
	PausedPoll = time.Minute
	// Soon gives the cache time to see a write.
	Soon = 500 * time.Millisecond
)

// Blocker is one cause for which a pass stops short.
type Blocker struct {
	Reason  string
	Step    string // Empty outside a step.
	Message string // Stable, and fit to publish.
	Err     error  // Decides the requeue. Its text is for the log alone.
	// Member names the member of a teardown that is blocked, if one is.
	Member string
	// Waited is how long the same has blocked, which slows the polls down.
	Waited time.Duration
	// InLine is set if the cloud has refused a call, so that the next must wait for its turn.
	InLine *throttle.Caller
	// IsOver is set for a wait for Kubernetes objects. It only reads, and never asks the cloud.
	IsOver func(context.Context) bool

	// class is that of an error from outside, by the author's classifier.
	class errclass.Class
}

// List is what a stage of a pass returns. Nil means that the next stage may run.
// Any other list holds the object, except that of [Gone].
type List []Blocker

// FromError describes an error from outside, whose text cannot be published.
// During says what was being done.
func FromError(classifier errclass.Classifier, reason, during string, err error) List {
	if own, found := errtree.Find[*carried](err); found && !errtree.Forks(err) {
		return List{own.Blocker}.About(during)
	}
	class := classifier.Of(err)
	detail := classifier.Summary(err)
	if wait := onlyWait(err); wait != nil && class == errclass.InUse {
		detail = wait.Why
	}
	if class == errclass.InUse && errtree.InTerminatingNamespace(err) { // No wait will end that.
		class = errclass.Denied
		err = errclass.Mark(err, class)
		detail = classifier.Summary(err)
	}
	switch {
	case class == errclass.InUse:
		reason = ReasonWaiting
	case isQuotaWait(err):
		reason, detail = ReasonWaiting, throttle.ErrWaiting.Error()
	case class == errclass.Conflict && reason == ReasonAPIError:
		reason = ReasonRequeued
	case detail == errclass.Unknown.String():
		detail = report.SeeTheLog
		err = fmt.Errorf("%w (no rule knows this error: see Config.Classifier)", err)
	}
	if hint := classifier.Hint(err); hint != "" {
		err = fmt.Errorf("%w (%s)", err, hint)
	}
	return List{{Reason: reason, Message: during + ": " + detail, Err: fmt.Errorf("%s: %w", during, err), class: class}}
}

// Invalid describes something that a person must correct. The text of err is
// the library's own, and is published.
func Invalid(reason string, err error) List {
	return List{{Reason: reason, Message: err.Error(), Err: errclass.Mark(err, errclass.Invalid)}}
}

// Denied is Invalid for credentials that are wrong.
func Denied(reason string, err error) List {
	return List{{Reason: reason, Message: err.Error(), Err: errclass.Mark(err, errclass.Denied)}}
}

// Waiting describes a wait at the usual poll.
func Waiting(reason, message string) List { return WaitingFor(0, reason, message) }

// WaitingFor describes a wait of the given length.
func WaitingFor(delay time.Duration, reason, message string) List {
	return List{{Reason: reason, Message: message, Err: retry.Wait(delay, message), class: errclass.InUse}}
}

// Again ends a pass only so that another starts afresh.
func Again(why string) List { return WaitingFor(Soon, ReasonRequeued, why) }

// Idle ends the pass of an object that is not being deleted, and that only an event can change anything for.
func Idle(reason, message string) List { return List{{Reason: reason, Message: message}} }

// IsIdle reports whether l came from [Idle].
func (l List) IsIdle() bool { return len(l) == 1 && l[0].Err == nil && !l.IsGone() }

// Gone ends a pass that has nothing left to guard: the object, or our finalizer on it, is gone.
func Gone() List { return List{{Reason: ReasonCompleted, Message: CompletedMessage}} }

// IsGone reports whether l came from [Gone].
func (l List) IsGone() bool { return len(l) == 1 && l[0].Reason == ReasonCompleted }

// IsAgain reports whether l came from [Again].
func (l List) IsAgain() bool { return len(l) == 1 && l[0].Reason == ReasonRequeued && l[0].IsWaiting() }

// IsWaiting reports whether b says "not yet", as opposed to "that failed".
func (b Blocker) IsWaiting() bool { return b.class == errclass.InUse }

// IsThrottled reports whether the cloud has refused a call, or it was not made for that reason.
func (b Blocker) IsThrottled() bool { return b.class == errclass.Throttled }

// IsRefusedByCloud is IsThrottled for a call to the cloud that was made.
func (b Blocker) IsRefusedByCloud() bool {
	return b.IsThrottled() && !b.IsWaitingForQuota() && !errtree.FromKubernetes(b.Err)
}

// StandInLine makes a refused object come back when its line has said.
func (b *Blocker) StandInLine(caller throttle.Caller, delay time.Duration) {
	b.InLine, b.Err = &caller, errclass.Verdict{Class: errclass.Throttled, RetryAfter: delay}.Mark(b.Err)
}

// Subject is what a wait is about: the step, whatever that says, or else the reason.
func (b Blocker) Subject() string { return cmp.Or(b.Step, b.Reason) }

// IsWaitingForQuota reports whether a call was not made, because the cloud is refusing others.
func (b Blocker) IsWaitingForQuota() bool { return isQuotaWait(b.Err) }

// CloudSaysLater reports whether a call was answered with InUse or Throttled.
// The library's own waits, and the author's, are not that.
func (b Blocker) CloudSaysLater() bool {
	return b.IsThrottled() || b.IsWaiting() && onlyWait(b.Err) == nil
}

// HasWait reports whether time must pass before the object can go on, for more than a moment.
func (l List) HasWait() bool {
	return slices.ContainsFunc(l, func(b Blocker) bool { return b.IsWaiting() && b.Reason != ReasonRequeued })
}

func isQuotaWait(err error) bool { return errtree.Has(err, throttle.ErrWaiting) && !errtree.Forks(err) }

// onlyWait returns the retry.Wait in err, if err is nothing else.
func onlyWait(err error) *waiting.Error {
	wait, found := errtree.Find[*waiting.Error](err)
	if !found || errtree.Forks(err) {
		return nil
	}
	return wait
}

// About returns the blockers as said of another object.
func (l List) About(name string) List {
	about := slices.Clone(l)
	for i, b := range l {
		about[i].Message = name + ": " + b.Message
		about[i].Err = fmt.Errorf("%s: %w", name, b.Err)
	}
	return about
}

// OfMember returns the blockers as those of one member of a teardown.
func (l List) OfMember(name string) List {
	about := l.About(name)
	for i := range about {
		about[i].Member = name
	}
	return about
}

// Summary returns one blocker that says the same as l, for keeping until a later pass. L must not be empty.
func (l List) Summary() Blocker {
	lead := l.MostUrgent()
	summary := Blocker{Reason: lead.Reason, Step: lead.Step, Message: l.Message(), class: lead.class}
	for _, b := range l {
		summary.InLine = cmp.Or(summary.InLine, b.InLine)
	}
	return summary
}

// Repeat returns a Summary, for a pass that comes the given time too early to try again.
func (b Blocker) Repeat(remaining time.Duration) List {
	b.Err = retry.Wait(remaining, b.Message)
	return List{b}
}

// Err returns the first blocker's own error, or nil if there is no blocker.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	return l[0].Err
}

// ErrWithMessage is Err with the blocker's message as its summary, for a caller who will publish
// that. It is never NotFound or Invalid, which callers take as final. [FromError] gives the blocker back.
func (l List) ErrWithMessage() error {
	if len(l) == 0 {
		return nil
	}
	verdict := errclass.Verdict{Class: errclass.Of(l[0].Err), Code: l[0].Message}
	if verdict.Class == errclass.NotFound || verdict.Class == errclass.Invalid {
		verdict.Class = errclass.Unknown
	}
	return verdict.Mark(&carried{l[0]})
}

// carried takes a blocker through a function that returns an error.
type carried struct{ Blocker }

func (c *carried) Error() string { return fmt.Sprint(c.Err) }
func (c *carried) Unwrap() error { return c.Err }
