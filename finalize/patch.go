package finalize

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/object"
)

// addPatch is a JSON patch that sets the finalizers if the object is still the
// same one, with the same list, and is not deleting, paused or moving. It does
// not test the resourceVersion, so unrelated writes do not make it fail.
func addPatch(view client.Object, finalizers []string) []byte {
	type operation struct {
		Op    string          `json:"op"`
		Path  string          `json:"path"`
		Value json.RawMessage `json:"value"` // Testing null passes if the field is absent.
	}
	ops := []operation{{"test", "/metadata/deletionTimestamp", nil}}
	if uid := view.GetUID(); uid != "" { // The fake client sets none.
		ops = append(ops, operation{"test", "/metadata/uid", marshal(uid)})
	}
	if len(view.GetAnnotations()) == 0 {
		ops = append(ops, operation{"test", "/metadata/annotations", nil})
	} else {
		for _, key := range [...]string{capi.PausedAnnotation, capi.MoveAnnotation} {
			ops = append(ops, operation{"test", "/metadata/annotations/" + strings.ReplaceAll(key, "/", "~1"), nil})
		}
	}
	var old json.RawMessage
	if len(view.GetFinalizers()) > 0 {
		old = marshal(view.GetFinalizers())
	}
	return marshal(append(ops,
		operation{"test", "/metadata/finalizers", old},
		operation{"add", "/metadata/finalizers", marshal(finalizers)}))
}

// releasePatch is a merge patch that sets the finalizers on exactly this
// version of the object.
func releasePatch(view client.Object, finalizers []string) []byte {
	type metadata struct {
		UID             types.UID `json:"uid,omitempty"`
		ResourceVersion string    `json:"resourceVersion"`
		Finalizers      []string  `json:"finalizers"`
	}
	return marshal(map[string]metadata{"metadata": {view.GetUID(), view.GetResourceVersion(), finalizers}})
}

// marshal encodes values made of strings, which cannot fail.
func marshal[T any](v T) []byte {
	data, _ := json.Marshal(v)
	return data
}

// samePlanInput reports whether two versions of an object differ only in what
// no plan may depend on: finalizers, managedFields and our own conditions.
func samePlanInput(a, b client.Object) bool {
	first, errA := planInput(a)
	second, errB := planInput(b)
	return errA == nil && errB == nil && equality.Semantic.DeepEqual(first, second)
}

func planInput(obj client.Object) (map[string]any, error) {
	obj = object.Copy(obj)
	obj.SetFinalizers(nil)
	obj.SetManagedFields(nil)
	obj.SetResourceVersion("")
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	delete(content, "apiVersion") // Typed clients fill these in only sometimes.
	delete(content, "kind")
	dropOurConditions(content, "status")
	return content, err
}

// dropOurConditions removes them from parent[key] and the objects within it,
// such as status.v1beta2, along with whatever that leaves empty.
func dropOurConditions(parent map[string]any, key string) {
	switch value := parent[key].(type) {
	case map[string]any:
		for child := range value {
			dropOurConditions(value, child)
		}
		if len(value) == 0 {
			delete(parent, key)
		}
	case []any:
		if key != "conditions" {
			return
		}
		var kept []any
		for _, item := range value {
			if c, _ := item.(map[string]any); c["type"] != capi.DeletingCondition && c["type"] != capi.PausedCondition {
				kept = append(kept, item)
			}
		}
		if parent[key] = kept; len(kept) == 0 {
			delete(parent, key)
		}
	case nil:
		delete(parent, key)
	}
}
