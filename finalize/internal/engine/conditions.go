package engine

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/records"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

// conditionWriter keeps the library's conditions on the objects of one kind.
type conditionWriter struct {
	// access is nil if the library keeps none.
	access       records.ConditionAccess
	markNotReady bool
	store        *apistore.Store
	pauses       pauses
}

// Snapshot is an object as a pass has last seen it, with its pause state at that time.
type Snapshot struct {
	Obj   client.Object
	pause pause.State
}

// deletionStatus is what the Deleting condition says. The zero value says nothing.
type deletionStatus struct{ reason, message string }

// conditions returns what a deleting object should say. A pass that merely goes
// round again says nothing, and so leaves the last real blocker in place.
func (s deletionStatus) conditions(obj client.Object, markNotReady bool) []metav1.Condition {
	if !object.Deleting(obj) || s.reason == "" || s.reason == blocker.ReasonRequeued {
		return nil
	}
	deleting := metav1.Condition{
		Type:               capi.DeletingCondition,
		Status:             metav1.ConditionTrue,
		Reason:             s.reason,
		Message:            s.message,
		ObservedGeneration: obj.GetGeneration(),
	}
	if !markNotReady {
		return []metav1.Condition{deleting}
	}
	notReady := deleting
	notReady.Type, notReady.Status, notReady.Reason = capi.ReadyCondition, metav1.ConditionFalse, capi.DeletingCondition
	return []metav1.Condition{deleting, notReady}
}

// shouldMarkNotReady is true only along with news. A controller that computes
// Ready in each pass would otherwise fight over it, and each write starts a pass.
func (c conditionWriter) shouldMarkNotReady(obj client.Object, status deletionStatus) bool {
	if !c.markNotReady {
		return false
	}
	said := c.get(obj, capi.DeletingCondition)
	return said.Reason != status.reason || said.Message != status.message || c.get(obj, capi.ReadyCondition).Type == ""
}

// get returns the zero value if obj has none of that type, or the library keeps none on it.
func (c conditionWriter) get(obj client.Object, conditionType string) metav1.Condition {
	if c.access == nil {
		return metav1.Condition{}
	}
	return c.access.Get(obj, conditionType)
}

func (c conditionWriter) IsTrue(obj client.Object, conditionType string) bool {
	return c.get(obj, conditionType).Status == metav1.ConditionTrue
}

// SetNotPaused sets Paused=False in memory, for the caller to save.
func (c conditionWriter) SetNotPaused(obj client.Object) {
	notPaused, _ := pause.Active.Condition(obj)
	if c.access != nil && c.access.Differs(obj, notPaused) {
		c.access.Set(obj, notPaused)
	}
}

// SaveBlocked makes the object say what it waits for, if anything, and returns the blockers.
func (c conditionWriter) SaveBlocked(ctx context.Context, on Snapshot, blockers blocker.List) blocker.List {
	if blockers != nil && !blockers.IsGone() && !blockers.IsAgain() {
		c.tryWrite(ctx, on, deletionStatus{reason: blockers.MostUrgent().Reason, message: blockers.Message()})
	}
	return blockers
}

// saveCompleted corrects the Deleting condition of an object that outlives its release.
func (c conditionWriter) saveCompleted(ctx context.Context, on Snapshot) {
	if c.IsTrue(on.Obj, capi.DeletingCondition) {
		c.tryWrite(ctx, on, deletionStatus{reason: blocker.ReasonCompleted, message: blocker.CompletedMessage})
	}
}

// tryWrite only logs a failure, since the next pass writes again.
func (c conditionWriter) tryWrite(ctx context.Context, on Snapshot, status deletionStatus) (stored client.Object) {
	stored, err := c.write(ctx, on, status)
	if err != nil && !errors.Is(err, apistore.ErrGone) {
		log.FromContext(ctx).Error(err, "Cannot save the conditions")
	}
	return stored
}

// write stores the Paused and Deleting conditions, on top of the live
// object, if they differ from the snapshot's. It leaves the snapshot as it is, and
// returns the stored version if it has written.
func (c conditionWriter) write(ctx context.Context, on Snapshot, status deletionStatus) (client.Object, error) {
	if on.pause == pause.External {
		return nil, nil
	}
	return c.writeWanted(ctx, on.Obj, func(obj client.Object) []metav1.Condition {
		var wanted []metav1.Condition
		if paused, ok := on.pause.Condition(obj); ok {
			wanted = append(wanted, paused)
		}
		return append(wanted, status.conditions(obj, c.shouldMarkNotReady(obj, status))...)
	})
}

// WriteOne is write for any one.
func (c conditionWriter) WriteOne(ctx context.Context, view client.Object, condition metav1.Condition) (client.Object, error) {
	return c.writeWanted(ctx, view, func(obj client.Object) []metav1.Condition {
		condition.ObservedGeneration = obj.GetGeneration()
		return []metav1.Condition{condition}
	})
}

func (c conditionWriter) writeWanted(ctx context.Context, view client.Object, wantedOn func(client.Object) []metav1.Condition) (client.Object, error) {
	if c.access == nil {
		return nil, nil
	}
	outdatedOn := func(obj client.Object) []metav1.Condition {
		if c.pauses.Annotated(obj) == pause.External {
			return nil
		}
		return slices.DeleteFunc(wantedOn(obj), func(condition metav1.Condition) bool { return !c.access.Differs(obj, condition) })
	}
	if len(outdatedOn(view)) == 0 {
		return nil, nil
	}
	write, err := c.store.EditStatus(ctx, view, func(live client.Object) error {
		for _, condition := range outdatedOn(live) {
			c.access.Set(live, condition)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return write.After, nil
}
