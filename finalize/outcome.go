package finalize

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/telemetry"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

// Outcome is what a pass decided. The zero value does not proceed.
type Outcome struct {
	proceed, released bool
	markNotReady      bool
	reason, step      string
	message           string
	result            reconcile.Result
	err               error
}

// Proceed reports whether the caller may go on with its pass. If not, it should
// return [Outcome.Result].
func (o Outcome) Proceed() bool { return o.proceed }

// Released reports that the deletion no longer waits for this finalizer. The
// object may be gone, so saving it may fail.
func (o Outcome) Released() bool { return o.released }

// Result is what Reconcile should return: a delay or an error, never both.
// While a deletion is held, the error is never a reconcile.TerminalError.
func (o Outcome) Result() (reconcile.Result, error) { return o.result, o.err }

// Reason says in one CamelCase word, such as [ReasonWaiting], why the pass
// ended. It is empty if nothing blocked the pass.
func (o Outcome) Reason() string { return o.reason }

// Step names the step that blocks the pass, if one does. Of several, it is the one that gives the Reason.
func (o Outcome) Step() string { return o.step }

// Message names the step and what blocks it. It has at most 1024 bytes, holds
// no text from an SDK's error, and stays the same while the cause does.
func (o Outcome) Message() string { return o.message }

// SetCondition sets the Deleting condition in memory if obj is deleting and held,
// and reports whether that changed it. It is for callers that leave
// [Config.Conditions] unset and save the status themselves.
func (o Outcome) SetCondition(obj client.Object, conditions *[]metav1.Condition) bool {
	if o.released || object.IsNil(obj) {
		return false
	}
	changed := false
	status := deletionStatus{reason: o.reason, message: o.message}
	for _, condition := range status.conditions(obj, o.markNotReady) {
		changedThis := meta.SetStatusCondition(conditions, condition)
		changed = changed || changedThis
	}
	return changed
}

// goal is what a pass has achieved if nothing blocked it.
type goal int

const (
	// nothingMore leaves the caller nothing to do but return the result.
	nothingMore goal = iota
	// letCallerProceed tells the caller to go on provisioning an object that stays.
	letCallerProceed
	// releaseObject tells the caller that the finalizer is off.
	releaseObject
)

// passResult is how a pass ended.
type passResult struct {
	goal     goal
	blockers blocker.List
	// requested and requestedErr are what the author's own function asked for.
	requested    reconcile.Result
	requestedErr error
}

// outcome is the one place that makes an Outcome. A held deletion always requeues.
func (e *engine) outcome(ctx context.Context, pass passResult) Outcome {
	e.watches.notePass()
	blockers := pass.blockers
	if blockers.IsGone() || blockers == nil && pass.goal == releaseObject {
		return Outcome{released: true, reason: blocker.ReasonCompleted, message: blocker.CompletedMessage}
	}
	if blockers == nil {
		return Outcome{proceed: pass.goal == letCallerProceed, result: pass.requested, err: pass.requestedErr}
	}

	lead := blockers.MostUrgent()
	out := Outcome{reason: lead.Reason, step: lead.Step, message: blockers.Message(), markNotReady: e.spec.markNotReady}
	if blockers.IsIdle() {
		return out
	}
	requeue := blockers.Requeue(e.settings.policy)
	if requeue.After == 0 {
		out.err = requeue.Failures
		return out
	}
	out.result.RequeueAfter = requeue.After
	if requeue.Failures != nil { // No error is returned, so nobody else logs these.
		log.FromContext(ctx).Info("Trying again later", "after", requeue.After, "cause", requeue.Failures.Error())
	}
	return out
}

// misuse is the outcome of a call that the controller should not have made.
func (e *engine) misuse(ctx context.Context, message string) Outcome {
	return e.outcome(ctx, passResult{blockers: blocker.Invalid(blocker.ReasonInvalidPlan, errors.New(message))})
}

// endDeletionPass makes the outcome of a pass that set out to release obj, and
// reports it to the metrics and, if it is news, by an event.
func (e *engine) endDeletionPass(ctx context.Context, obj client.Object, blockers blocker.List) Outcome {
	out := e.outcome(ctx, passResult{goal: releaseObject, blockers: blockers})
	switch {
	case out.released && object.Deleting(obj) && len(e.watches.all()) > 0:
		// If someone else took the finalizer off, a watch has yet to report which steps were not done.
		e.reporter.Removed(obj, e.settings.timeout)
	case out.released:
		e.reporter.Forget(obj)
	case object.Deleting(obj):
		e.reporter.Held(ctx, obj, telemetry.Wait{
			Step:      out.step,
			Reason:    out.reason,
			Message:   out.message,
			EventType: e.eventTypeFor(obj, out.reason),
			Fleeting:  out.reason == blocker.ReasonRequeued,
		})
	}
	return out
}

// eventTypeFor returns "" where a held deletion gets no event.
func (e *engine) eventTypeFor(obj client.Object, reason string) string {
	if e.annotatedState(obj) == pause.External {
		return ""
	}
	switch reason {
	case blocker.ReasonRequeued, blocker.ReasonWaitingForParent: // The parent speaks for its members.
		return ""
	case blocker.ReasonWaiting, blocker.ReasonPaused, blocker.ReasonCreateWindow:
		return corev1.EventTypeNormal
	}
	return corev1.EventTypeWarning
}
