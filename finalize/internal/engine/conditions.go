package engine

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/memory"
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
	records      *records.Keeper
	finalizer    apistore.FinalizerNames
	given        *memory.Table[repeats]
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
	return c.writeWanted(ctx, on.Obj, false, func(obj client.Object) []metav1.Condition {
		return slices.Concat(pausedCondition(on.pause, obj), status.conditions(obj, c.shouldMarkNotReady(obj, status)), c.correctedUnguarded(obj))
	})
}

func pausedCondition(state pause.State, obj client.Object) []metav1.Condition {
	if paused, ok := state.Condition(obj); ok {
		return []metav1.Condition{paused}
	}
	return nil
}

// SaveBackup stores the backup of the record, which every other write takes along. It returns the stored version, or nil after a failure.
func (c conditionWriter) SaveBackup(ctx context.Context, on Snapshot) client.Object {
	stored, err := c.writeWanted(ctx, on.Obj, true, func(obj client.Object) []metav1.Condition { return pausedCondition(on.pause, obj) })
	if err != nil && !errors.Is(err, apistore.ErrGone) {
		log.FromContext(ctx).Error(err, "Cannot copy the record to the status")
	}
	return stored
}

// extendWithBackup follows a write of the record with one of its backup.
func (c conditionWriter) extendWithBackup(ctx context.Context, write apistore.Write) apistore.Write {
	if c.access == nil {
		return write
	}
	copied, err := c.store.EditStatus(ctx, write.After, func(live client.Object) error {
		c.SetBackup(ctx, live, live)
		return nil
	})
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot copy the record to the status")
	} else if copied.Before.GetResourceVersion() == write.After.GetResourceVersion() {
		write.After = copied.After
	}
	return write
}

// SetBackup sets the backup of a stored version's record on obj, in memory.
func (c conditionWriter) SetBackup(ctx context.Context, stored, obj client.Object) {
	if backup, found := c.records.Backup(ctx, stored); found && c.pauses.IsActive(stored) && c.access.Differs(obj, backup) {
		c.access.Set(obj, backup)
	}
}

// ShareBackup gives obj the backup that a stored version has, which the caller's own save of the conditions would drop.
func (c conditionWriter) ShareBackup(stored, obj client.Object) {
	if stored == nil {
		return
	}
	if backup := c.get(stored, annotation.BackupCondition); backup.Type != "" {
		c.access.Set(obj, backup)
	}
}

// WriteOne is write for any one.
func (c conditionWriter) WriteOne(ctx context.Context, view client.Object, condition metav1.Condition) (client.Object, error) {
	return c.writeWanted(ctx, view, false, func(obj client.Object) []metav1.Condition {
		condition.ObservedGeneration = obj.GetGeneration()
		return []metav1.Condition{condition}
	})
}

func (c conditionWriter) tryWriteWanted(ctx context.Context, view client.Object, wantedOn func(client.Object) []metav1.Condition) {
	if _, err := c.writeWanted(ctx, view, false, wantedOn); err != nil && !errors.Is(err, apistore.ErrGone) {
		log.FromContext(ctx).Error(err, "Cannot save the conditions")
	}
}

func (c conditionWriter) writeWanted(ctx context.Context, view client.Object, forBackup bool, wantedOn func(client.Object) []metav1.Condition) (client.Object, error) {
	if c.access == nil {
		return nil, nil
	}
	outdatedOn := func(obj client.Object) []metav1.Condition {
		if c.pauses.Annotated(obj) == pause.External {
			return nil
		}
		return slices.DeleteFunc(wantedOn(obj), func(condition metav1.Condition) bool {
			return !c.access.Differs(obj, condition) || c.isDroppedEachTime(ctx, obj, condition)
		})
	}
	if !forBackup && len(outdatedOn(view)) == 0 {
		return nil, nil
	}
	var outdated []metav1.Condition
	write, err := c.store.EditStatus(ctx, view, func(live client.Object) error {
		outdated = outdatedOn(live)
		for _, condition := range outdated {
			c.access.Set(live, condition)
		}
		if forBackup || len(outdated) > 0 {
			c.SetBackup(ctx, live, live)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, condition := range outdated {
		c.noteGiven(ctx, view, condition)
	}
	return write.After, nil
}
