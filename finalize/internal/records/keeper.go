package records

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/memory"
)

// Keeper changes the records on the objects of one kind, and puts them back after a replace.
type Keeper struct {
	store *apistore.Store
	kind  string
	// conditions is nil if the library keeps none.
	conditions ConditionAccess
	isActive   func(client.Object) bool
	// failed turns an API error into blockers.
	failed func(during string, err error) blocker.List
	copies *memory.Table[copyInMemory]
}

// ConditionAccess reads and writes the conditions of one kind, in memory.
type ConditionAccess interface {
	// Get returns the zero value if there is no such condition.
	Get(obj client.Object, conditionType string) metav1.Condition
	Set(obj client.Object, condition metav1.Condition)
	// Differs reports whether Set would change obj.
	Differs(obj client.Object, condition metav1.Condition) bool
}

// NewKeeper returns a keeper for the kind, which is named with its group.
func NewKeeper(store *apistore.Store, kind string, conditions ConditionAccess, isActive func(client.Object) bool, failed func(string, error) blocker.List) *Keeper {
	return &Keeper{store: store, kind: kind, conditions: conditions, isActive: isActive, failed: failed, copies: memory.NewTable[copyInMemory](copyLasts)}
}

// Forget frees the copy of an object that is gone.
func (k *Keeper) Forget(uid types.UID) { k.copies.Forget(uid) }

func (k *Keeper) copyCondition(obj client.Object) metav1.Condition {
	if k.conditions == nil {
		return metav1.Condition{}
	}
	return k.conditions.Get(obj, annotation.CopyCondition)
}

// Sync puts back what a replace has wiped from an active object, and
// brings the copy up to date. It ends the pass if it writes.
func (k *Keeper) Sync(ctx context.Context, view client.Object) blocker.List {
	copies := k.copiesOf(ctx, view)
	if copies.best() == annotation.RecordsOf(view) && !k.needsCopyInStatus(ctx, copies, copies.best()) {
		return nil
	}
	if blockers := k.Restore(ctx, view, copies.best()); blockers != nil {
		return blockers
	}
	write := k.saveCopy(ctx, view)
	if write.After != nil && write.After.GetResourceVersion() != write.Before.GetResourceVersion() {
		return blocker.Again("the records were copied to the status")
	}
	return nil
}

// Restore ends the pass if view lacks a record that the copy has.
func (k *Keeper) Restore(ctx context.Context, view client.Object, kept annotation.Records) blocker.List {
	if !kept.IsMissingFrom(view) {
		return nil
	}
	write, err := k.store.Edit(ctx, view, func(live client.Object) error {
		if !k.isActive(live) { // A move replaces the annotations too.
			return apistore.ErrChanged
		}
		k.CopyOf(ctx, live).RestoreTo(live)
		return nil
	})
	if err != nil {
		return k.failed("putting back the annotations", err)
	}
	if annotation.RecordsOf(write.Before) == annotation.RecordsOf(write.After) {
		return blocker.Again("the cache is behind")
	}
	log.FromContext(ctx).Info("Put back the annotations that another writer had removed", "name", view.GetName())
	return blocker.Again("the annotations were put back")
}

// Edit changes our annotations on the live object, and then their copy.
// The result spans both writes, if no other came between them.
func (k *Keeper) Edit(ctx context.Context, view client.Object, change func(live client.Object) error) (apistore.Write, error) {
	write, err := k.store.Edit(ctx, view, func(live client.Object) error {
		if k.CopyOf(ctx, live).IsMissingFrom(live) { // The next pass puts them back first.
			return apistore.ErrChanged
		}
		return change(live)
	})
	if err != nil {
		return write, err
	}
	copied := k.saveCopy(ctx, write.After)
	if copied.After != nil && copied.Before.GetResourceVersion() == write.After.GetResourceVersion() {
		write.After = copied.After
	}
	return write, nil
}

// Share gives the caller's object the new copy, which its own save of the
// conditions would drop. If it saves by Update and was current, it stays so.
func (k *Keeper) Share(write apistore.Write, with client.Object) {
	if copied := k.copyCondition(write.After); copied.Type != "" {
		k.conditions.Set(with, copied)
	}
	if !k.store.UsesUpdate() || write.Before.GetResourceVersion() != with.GetResourceVersion() {
		return
	}
	with.SetResourceVersion(write.After.GetResourceVersion())
	for _, key := range [...]string{annotation.CreateKey, annotation.AccountKey, annotation.ProgressKey} {
		annotation.Set(with, key, write.After.GetAnnotations()[key])
	}
}

// CheckNotACopy blocks if obj has the create record of another object, whose resources it must not use.
func (k *Keeper) CheckNotACopy(obj client.Object) blocker.List {
	if err := annotation.CheckNotCopied(obj, k.kind); err != nil {
		return blocker.Invalid(blocker.ReasonInvalidValue, err)
	}
	return nil
}
