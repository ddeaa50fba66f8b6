package engine

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/telemetry"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/requeue"
	"github.com/safedelete/safedelete/pause"
)

// Outcome is what a pass has decided, and what the public Outcome shows.
type Outcome struct {
	Proceed, Released bool
	Reason, Step      string
	Message           string
	Result            reconcile.Result
	Err               error

	markNotReady bool
}

// Conditions returns those that a caller sets who saves the status itself.
func (o Outcome) Conditions(obj client.Object) []metav1.Condition {
	if o.Released {
		return nil
	}
	return deletionStatus{reason: o.Reason, message: o.Message}.conditions(obj, o.markNotReady)
}

// goal is what a pass has achieved if nothing blocked it.
type goal int

const (
	// nothingMore leaves the caller nothing to do but return the result.
	nothingMore goal = iota
	// LetCallerProceed tells the caller to go on provisioning an object that stays.
	LetCallerProceed
	// ReleaseObject tells the caller that the finalizer is off.
	ReleaseObject
)

// Result is how a pass ended.
type Result struct {
	Goal     goal
	Blockers blocker.List
	// Requested and RequestedErr are what the author's own function asked for.
	Requested    reconcile.Result
	RequestedErr error
}

// End is the one place that makes an Outcome. A held deletion always requeues.
func (e *Engine) End(ctx context.Context, pass Result) Outcome {
	blockers := pass.Blockers
	if blockers.IsGone() || blockers == nil && pass.Goal == ReleaseObject {
		return Outcome{Released: true, Reason: blocker.ReasonCompleted, Message: blocker.CompletedMessage}
	}
	if blockers == nil {
		return Outcome{Proceed: pass.Goal == LetCallerProceed, Result: pass.Requested, Err: pass.RequestedErr}
	}

	lead := blockers.MostUrgent()
	out := Outcome{Reason: lead.Reason, Step: lead.Step, Message: blockers.Message(), markNotReady: e.Spec.MarkNotReady}
	if blockers.IsIdle() {
		return out
	}
	out.Result = requeue.WithOptionsOf(pass.Requested, reconcile.Result{})
	next := blockers.Requeue(e.Settings.Policy)
	if next.After == 0 {
		out.Err = next.Failures
		return out
	}
	out.Result.RequeueAfter = next.After
	if next.Failures != nil { // No error is returned, so nobody else logs these.
		log.FromContext(ctx).Info("Trying again later", "after", next.After, "cause", next.Failures.Error())
	}
	return out
}

// EndDeletionPass makes the outcome of a pass that set out to release obj, and
// reports it to the metrics and, if it is news, by an event.
func (e *Engine) EndDeletionPass(ctx context.Context, obj client.Object, blockers blocker.List) Outcome {
	out := e.End(ctx, Result{Goal: ReleaseObject, Blockers: blockers})
	switch {
	case out.Released && object.Deleting(obj) && len(e.Watches.all()) > 0:
		// If someone else took the finalizer off, a watch has yet to report which steps were not done.
		e.Reporter.Removed(obj, e.Settings.Timeout)
	case out.Released:
		e.Reporter.Forget(obj)
	case object.Deleting(obj):
		e.noteRetain(ctx, obj)
		e.Reporter.Held(ctx, obj, telemetry.Wait{
			Step:      out.Step,
			Reason:    out.Reason,
			Message:   out.Message,
			EventType: e.eventTypeFor(obj, out.Reason),
			Fleeting:  out.Reason == blocker.ReasonRequeued,
		})
	}
	return out
}

// eventTypeFor returns "" where a held deletion gets no event.
func (e *Engine) eventTypeFor(obj client.Object, reason string) string {
	if e.Pauses.Annotated(obj) == pause.External && reason == blocker.ReasonPaused { // No condition may say so.
		return corev1.EventTypeWarning
	}
	switch reason {
	case blocker.ReasonRequeued, blocker.ReasonWaitingForParent: // The parent speaks for its members.
		return ""
	case blocker.ReasonWaiting, blocker.ReasonPaused, blocker.ReasonCreateWindow:
		return corev1.EventTypeNormal
	}
	return corev1.EventTypeWarning
}

// Requeue returns what Reconcile should.
func (o Outcome) Requeue() (reconcile.Result, error) { return o.Result, o.Err }
