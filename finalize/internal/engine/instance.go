package engine

import (
	"cmp"
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
)

// Several instances of a controller may share a finalizer's name. The record says whose an object is.

// instanceOf returns "" if no instance has obj, or none is known to.
func (e *Engine) instanceOf(ctx context.Context, obj client.Object) string {
	record, _ := e.RecordOf(ctx, obj)
	if record.Own.Released {
		return ""
	}
	return cmp.Or(annotation.Normalize(obj.GetAnnotations()[annotation.InstanceKey]), record.Own.Instance)
}

// isAnothers reports whether the record gives obj to another instance than this one, which has a name.
func (e *Engine) isAnothers(ctx context.Context, obj client.Object) bool {
	if e.Spec.Instance == "" {
		return false
	}
	instance := e.instanceOf(ctx, obj)
	return instance != "" && instance != e.Spec.Instance
}

// Begin is the first stage of every pass. It blocks, with no write, until another instance has released obj.
func (e *Engine) Begin(ctx context.Context, obj client.Object) blocker.List {
	e.Watches.noteGiven(ctx, obj)
	e.forgetTheGone(ctx)
	if !e.isAnothers(ctx, obj) {
		return nil
	}
	message := fmt.Sprintf("waiting for the controller's instance %.100q to release the object; if that one no longer runs, and this one is to take its resources over, run: %s",
		e.instanceOf(ctx, obj), e.instanceCommand(obj))
	e.Reporter.Warn(ctx, obj, blocker.ReasonOtherInstance, message)
	return blocker.WaitingFor(blocker.PausedPoll, blocker.ReasonOtherInstance, message)
}

// checkInstanceIsKnown blocks for an object that has the finalizer from before instances had names.
func (e *Engine) checkInstanceIsKnown(ctx context.Context, obj client.Object) blocker.List {
	if e.instanceOf(ctx, obj) != "" {
		return nil
	}
	message := "nothing shows which instance of the controller has made this object's resources; if it was this one, run: " + e.instanceCommand(obj)
	e.Reporter.Warn(ctx, obj, blocker.ReasonOtherInstance, message)
	return blocker.WaitingFor(blocker.PausedPoll, blocker.ReasonOtherInstance, message)
}

func (e *Engine) isOrderedToOwn(obj client.Object) bool {
	order, found := obj.GetAnnotations()[annotation.InstanceKey]
	return found && e.Spec.Instance != "" && annotation.Normalize(order) == e.Spec.Instance
}

func (e *Engine) instanceCommand(obj client.Object) string {
	return annotation.Command(e.IdentityOf(obj), annotation.InstanceKey, e.Spec.Instance)
}
