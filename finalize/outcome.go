package finalize

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/internal/object"
)

// Outcome is what a pass decided. The zero value does not proceed.
type Outcome struct{ pass engine.Outcome }

// Proceed reports whether the caller may go on with its pass. If not, it should
// return [Outcome.Result].
func (o Outcome) Proceed() bool { return o.pass.Proceed }

// Released reports that the deletion no longer waits for this finalizer. The
// object may be gone, so saving it may fail.
func (o Outcome) Released() bool { return o.pass.Released }

// Result is what Reconcile should return: a delay or an error, never both.
// While a deletion is held, the error is never a reconcile.TerminalError.
func (o Outcome) Result() (reconcile.Result, error) { return o.pass.Result, o.pass.Err }

// Reason says in one CamelCase word, such as [ReasonWaiting], why the pass
// ended. It is empty if nothing blocked the pass.
func (o Outcome) Reason() string { return o.pass.Reason }

// Step names the step that blocks the pass, if one does. Of several, it is the one that gives the Reason.
func (o Outcome) Step() string { return o.pass.Step }

// Message names the step and what blocks it. It has at most 1024 bytes, holds
// no text from an SDK's error, and stays the same while the cause does.
func (o Outcome) Message() string { return o.pass.Message }

// SetCondition sets the Deleting condition in memory if obj is deleting and held,
// and reports whether that changed it. It is for callers that leave
// [Config.Conditions] unset and save the status themselves.
func (o Outcome) SetCondition(obj client.Object, conditions *[]metav1.Condition) bool {
	if object.IsNil(obj) {
		return false
	}
	changed := false
	for _, condition := range o.pass.Conditions(obj) {
		changedThis := meta.SetStatusCondition(conditions, condition)
		changed = changed || changedThis
	}
	return changed
}

// misuse is the outcome of a call that the controller should not have made.
func misuse(ctx context.Context, e *engine.Engine, message string) Outcome {
	return Outcome{e.End(ctx, engine.Result{Blockers: blocker.Invalid(blocker.ReasonInvalidPlan, errors.New(message))})}
}

var errNilObject = errors.New("the object is nil")

func nilObject(ctx context.Context, e *engine.Engine) Outcome {
	return Outcome{e.End(ctx, engine.Result{Blockers: blocker.Invalid(blocker.ReasonAPIError, errNilObject)})}
}
