package deletetest

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// conditionsOf returns a copy of status.conditions, of whatever Go type they are.
func conditionsOf(obj client.Object) ([]any, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return nil, err
	}
	conditions, _, _ := unstructured.NestedSlice(content, "status", "conditions") // None, if it is not a list.
	return conditions, nil
}

func conditionField(condition any, name string) string {
	fields, _ := condition.(map[string]any)
	value, _ := fields[name].(string)
	return value
}
