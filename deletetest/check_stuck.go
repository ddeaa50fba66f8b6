package deletetest

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
)

// heldObjects returns what must still go for the run to end. After the Objects,
// that is any Given object that the user has deleted, unless something may still need it.
func (r *run) heldObjects() []client.Object {
	held := r.awaitedObjects()
	if len(held) > 0 || !r.actors.givenDeleted {
		return held
	}
	for _, obj := range r.existingObjects() {
		switch {
		case !r.hasControllersFinalizer(obj):
		case object.Deleting(obj):
			held = append(held, obj)
		default:
			return nil
		}
	}
	return held
}

// mayWaitForWhatWasForced allows a controller to keep trying after a forced
// removal, which may have taken its credentials, or left a resource in its way.
func (r *run) mayWaitForWhatWasForced() bool { return r.actors.forced && len(r.process.timers) > 0 }

func (r *run) reportStuck(held []client.Object) {
	stuck := symptom{problem: Stuck, manner: "with no reconcile queued", subjects: sets.New[string]()}
	why := "no reconcile is queued"
	if len(r.process.timers) > 0 {
		stuck.manner, why = "with no progress", "its reconciles make no progress"
	}
	var descriptions []string
	for _, obj := range held {
		id := r.setup.identify(obj)
		stuck.subjects.Insert(id.kind.Kind)
		descriptions = append(descriptions, fmt.Sprintf("%s has the finalizers %q", id, obj.GetFinalizers())+describeDeletingCondition(obj))
	}
	r.reportViolation(stuck, "%s, and %s%s", strings.Join(descriptions, ", "), why, r.describeUnwatched())
}

// describeUnwatched names the kinds that a last pass read, and whose changes would not wake its controller.
func (r *run) describeUnwatched() string {
	var notes []string
	for _, last := range r.process.lastPasses {
		unwatched := sets.New[string]()
		for kind := range last.kindsRead {
			if !r.process.controllers[last.item.controller].watchedKinds.Has(kind.GroupKind()) {
				unwatched.Insert(kind.Kind)
			}
		}
		if len(unwatched) > 0 {
			notes = append(notes, fmt.Sprintf(". The last pass of %s read %s, which its controller does not watch", last.id, strings.Join(sets.List(unwatched), " and ")))
		}
	}
	return strings.Join(notes, "")
}

// describeDeletingCondition quotes the Deleting condition, if obj has one.
func describeDeletingCondition(obj client.Object) string {
	conditions, _ := conditionsOf(obj)
	i := slices.IndexFunc(conditions, func(condition any) bool { return conditionField(condition, "type") == capi.DeletingCondition })
	if i < 0 {
		return ""
	}
	return " (" + conditionField(conditions[i], "reason") + ": " + report.OneLine(conditionField(conditions[i], "message")) + ")"
}
