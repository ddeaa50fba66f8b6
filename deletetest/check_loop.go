package deletetest

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/fieldpath"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
)

// reportLoop names the fields that the latest writes have changed.
func (r *run) reportLoop(passes int) {
	const latest = 10
	changes := r.history.changes
	fields := sets.New[string]()
	for _, c := range changes[max(len(changes)-latest, 0):] {
		for _, path := range changedPaths(c) {
			fields.Insert(path + " of " + c.id.kind.Kind)
		}
	}
	r.reportViolation(symptom{problem: NeverSettles, subjects: fields},
		"%d reconciles in a row, each started by the writes of another, which keep changing %s", passes, report.JoinFirst(sets.List(fields), ", "))
}

func changedPaths(c change) []string {
	if c.before == nil || c.after == nil {
		return []string{"the existence"}
	}
	paths := fieldpath.Changed(writtenFields(c.before), writtenFields(c.after))
	if len(paths) == 0 {
		return []string{"the version"}
	}
	return paths
}

// writtenFields leaves out what the server changes with every write, and has the conditions by type.
func writtenFields(obj client.Object) map[string]any {
	obj = object.Copy(obj)
	obj.SetResourceVersion("")
	obj.SetGeneration(0)
	obj.SetManagedFields(nil)
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(obj) // It has been stored, so it converts.
	conditions, _ := conditionsOf(obj)
	byType := map[string]any{}
	for _, condition := range conditions {
		byType[conditionField(condition, "type")] = condition
	}
	if len(byType) > 0 {
		_ = unstructured.SetNestedField(content, byType, "status", "conditions") // The status is an object, since it has them.
	}
	return content
}
