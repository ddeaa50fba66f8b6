package engine

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/pause"
)

// A new object that cannot get its finalizer yet says why.

const addedCondition = "FinalizerAdded"

// EndProvisioningPass is End for an object that stays.
func (e *Engine) EndProvisioningPass(ctx context.Context, obj client.Object, pass Result) Outcome {
	out := e.End(ctx, pass)
	// A step that fails is the author's provisioning, which comes after the finalizer.
	if pass.Blockers == nil || out.Released || e.HasFinalizer(obj) || out.Reason == blocker.ReasonRequeued || out.Reason == blocker.ReasonStepFailed {
		return out
	}
	if record, _ := e.RecordOf(ctx, obj); record.Own.Released { // It is not new, but a member that a teardown has released.
		return out
	}
	state, err := e.Pauses.Checker.Check(ctx, obj)
	if !state.CanProvision() && out.Reason == blocker.ReasonPaused { // The Paused condition says so.
		return out
	}
	eventType := corev1.EventTypeWarning
	if pass.Blockers.MostUrgent().IsWaiting() || pass.Blockers.IsIdle() { // As for a Cluster or a parent that is applied later.
		eventType = corev1.EventTypeNormal
	}
	e.Reporter.Notice(ctx, obj, eventType, out.Reason, out.Message)
	if err == nil && state == pause.Active {
		e.Conditions.sayUnguarded(ctx, obj, metav1.Condition{
			Type: addedCondition, Status: metav1.ConditionFalse, Reason: out.Reason, Message: out.Message, ObservedGeneration: obj.GetGeneration(),
		})
	}
	return out
}

// sayUnguarded first sets the condition in memory, since a write could make the caller's own
// save conflict. It writes in a later pass, which shows that the caller does not save.
func (c conditionWriter) sayUnguarded(ctx context.Context, obj client.Object, condition metav1.Condition) {
	if c.access == nil || !c.access.Differs(obj, condition) {
		return
	}
	last, isStored := c.lastGiven(ctx, obj, addedCondition), c.get(obj, addedCondition).Type != ""
	switch {
	case last.times > 0 && (!isStored || last.content == contentOf(condition)):
		c.tryWriteWanted(ctx, obj, func(live client.Object) []metav1.Condition {
			if c.finalizer.PresentOn(live) {
				return nil
			}
			return []metav1.Condition{condition}
		})
	case last.times == 0 || clock.Now(ctx).Sub(last.at) >= time.Minute: // A message may change in each pass.
		c.noteGiven(ctx, obj, condition)
		c.access.Set(obj, condition)
	}
}

// saysUnguarded reports whether obj has the finalizer, and still says that it waits for it.
func (c conditionWriter) saysUnguarded(obj client.Object) bool {
	return c.get(obj, addedCondition).Status == metav1.ConditionFalse && c.finalizer.PresentOn(obj)
}

// correctedUnguarded returns the condition that such an object should have.
func (c conditionWriter) correctedUnguarded(obj client.Object) []metav1.Condition {
	if !c.saysUnguarded(obj) {
		return nil
	}
	return []metav1.Condition{{Type: addedCondition, Status: metav1.ConditionTrue, Reason: "Added", ObservedGeneration: obj.GetGeneration()}}
}
