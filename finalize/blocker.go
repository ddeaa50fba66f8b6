package finalize

import (
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/internal/waiting"
	"github.com/safedelete/safedelete/retry"
)

// The reasons of outcomes. They are stored in conditions, so they never change.
const (
	reasonWaiting          = "Waiting"
	reasonStepFailed       = "StepFailed"
	reasonPlanFailed       = "PlanFailed"
	reasonInvalidPlan      = "InvalidPlan"
	reasonPaused           = "Paused"
	reasonClusterMissing   = "ClusterMissing"
	reasonWaitingForParent = "WaitingForParent"
	reasonNoParent         = "NoParent"
	reasonCreateWindow     = "CreateWindow"
	reasonWrongAccount     = "WrongAccount"
	reasonInvalidValue     = "InvalidValue"
	reasonAPIError         = "APIError"
	reasonRequeued         = "Requeued"
	reasonCompleted        = "DeletionCompleted"
)

// blocker is one cause for which a pass stops short.
type blocker struct {
	reason  string
	step    string // Empty outside a step.
	message string // Stable, and fit to publish.
	err     error  // Decides the requeue. Its text is for the log alone.
}

// byUrgency orders blockers: failures, then waits, then those that pass by themselves.
func byUrgency(a, b blocker) int {
	last := []string{reasonWaiting, reasonRequeued}
	return slices.Index(last, a.reason) - slices.Index(last, b.reason)
}

// of says which other object the blocker is about.
func (b blocker) of(whom string) blocker {
	b.message, b.err = whom+": "+b.message, fmt.Errorf("%s: %w", whom, b.err)
	return b
}

// published returns the blocker as an error for the caller, whose summary is
// the message. It is never NotFound.
func (b blocker) published() error {
	v := errclass.Verdict{Class: errclass.Of(b.err), Code: b.message}
	if v.Class == errclass.NotFound || v.Class == errclass.Invalid { // Callers take these as final.
		v.Class = errclass.Unknown
	}
	return v.Mark(b.err)
}

// blocked describes an error from outside, whose text cannot be published.
func (k *keeper) blocked(reason, during string, err error) blocker {
	class, detail := k.policy.Classifier.Of(err), k.policy.Classifier.Summary(err)
	if why, ok := waitsFor(err); ok && class == errclass.InUse {
		detail = why
	}
	switch {
	case class == errclass.InUse:
		reason = reasonWaiting
	case class == errclass.Conflict && reason == reasonAPIError:
		reason = reasonRequeued
	case detail == errclass.Unknown.String():
		detail = "an error of unknown class, which the controller's log gives in full"
		err = fmt.Errorf("%w (no rule of Config.Classifier knows this error)", err)
	}
	return blocker{reason: reason, message: during + ": " + detail, err: fmt.Errorf("%s: %w", during, err)}
}

// waitsFor returns the reason of an error that is nothing but a retry.Wait.
func waitsFor(err error) (string, bool) {
	if wait, ok := errtree.Find[*waiting.Error](err); ok && !errtree.Forks(err) {
		return wait.Why, true
	}
	return "", false
}

// refused describes an error whose text is the library's own.
func refused(reason string, err error) blocker {
	return blocker{reason: reason, message: err.Error(), err: errclass.Mark(err, errclass.Invalid)}
}

// pending describes a wait at the usual poll.
func pending(reason, message string) blocker {
	return blocker{reason: reason, message: message, err: retry.Wait(0, message)}
}

// seal merges errors into one that controller-runtime will retry.
func seal(c errclass.Classifier, errs ...error) error {
	cause := errors.Join(errs...)
	texts := make([]string, len(errs))
	for i, err := range errs {
		texts[i] = fmt.Sprint(err)
	}
	v := errclass.Verdict{Class: c.Of(cause)}
	if v.Class == errclass.NotFound { // What holds an object is not for IgnoreNotFound.
		v.Class = errclass.Unknown
	}
	return v.Mark(&sealed{report.Some(texts, "; "), cause})
}

// sealed matches all that its cause does, except a reconcile.TerminalError.
// It has no Unwrap, through which errors.Is would find one.
type sealed struct {
	text  string
	cause error
}

func (s *sealed) Error() string      { return s.text }
func (s *sealed) As(target any) bool { return errors.As(s.cause, target) }
func (s *sealed) Is(target error) bool {
	return !errors.Is(target, reconcile.TerminalError(nil)) && errors.Is(s.cause, target)
}
