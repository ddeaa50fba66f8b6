package finalize

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/pause"
)

// conditionsOf returns nil if the library keeps no conditions on obj.
func (k *keeper) conditionsOf(obj client.Object) *[]metav1.Condition {
	if k.conditions == nil {
		return nil
	}
	return k.conditions(obj)
}

// says reports whether obj has the condition with status True.
func (k *keeper) says(obj client.Object, conditionType string) bool {
	conditions := k.conditionsOf(obj)
	return conditions != nil && meta.IsStatusConditionTrue(*conditions, conditionType)
}

// publish makes obj say what it waits for, and returns out. A failure to
// write is only logged: the pass that out asks for writes again.
func (k *keeper) publish(ctx context.Context, obj client.Object, state pause.State, out Outcome) Outcome {
	// After a release, there is only an outdated condition to correct.
	if obj == nil || state == pause.External || out.released && !k.says(obj, capi.DeletingCondition) {
		return out
	}
	if err := k.saveConditions(ctx, obj, state, out); err != nil && !errors.Is(err, errGone) {
		log.FromContext(ctx).Error(err, "Cannot save the conditions")
	}
	return out
}

// saveConditions writes the Paused and Deleting conditions, if they differ,
// on top of the live object. It leaves view as it is.
func (k *keeper) saveConditions(ctx context.Context, view client.Object, state pause.State, out Outcome) error {
	edit := func(obj client.Object, conditions *[]metav1.Condition) bool {
		paused, deleting := state.SetCondition(obj, conditions), out.record(obj, conditions)
		return paused || deleting
	}
	conditions := k.conditionsOf(view)
	if conditions == nil {
		return nil
	}
	if scratch := slices.Clone(*conditions); !edit(view, &scratch) {
		return nil
	}
	_, _, err := k.edit(ctx, view, true, func(live client.Object) error {
		edit(live, k.conditionsOf(live))
		return nil
	})
	return err
}
