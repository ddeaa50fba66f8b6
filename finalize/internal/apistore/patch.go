package apistore

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/capi"
)

// operation is one step of a JSON patch.
type operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value"`
}

func testEqual[T any](path string, value T) operation {
	return operation{Op: "test", Path: path, Value: marshal(value)}
}

// testAbsent tests for null, which passes if the field is absent.
func testAbsent(path string) operation { return operation{Op: "test", Path: path} }

// addTests pass if the object is still the same one, with the same list, and is not deleting,
// paused or moving. They leave out the resourceVersion, so unrelated writes do not make them fail.
func addTests(view client.Object, edit metadataEdit) []operation {
	pinned := []string{capi.PausedAnnotation, capi.MoveAnnotation, capi.ManagedByAnnotation}
	return append(editTests(view, edit, pinned), testAbsent("/metadata/deletionTimestamp"))
}

// forcePatch is a JSON patch that makes the edit if the object is still
// the same one, with the same list and the same pinned annotations.
func forcePatch(view client.Object, edit metadataEdit, pinned []string) []byte {
	return marshal(append(editTests(view, edit, pinned), addChanges(view, edit)...))
}

// editTests pass if the UID, the pinned annotations and all that the edit changes are still those of view.
func editTests(view client.Object, edit metadataEdit, pinned []string) []operation {
	ops := testAnnotations(view, slices.Concat(pinned, slices.Sorted(maps.Keys(edit.annotations))))
	if uid := view.GetUID(); uid != "" { // The fake client sets none.
		ops = append(ops, testEqual("/metadata/uid", uid))
	}
	if len(view.GetFinalizers()) == 0 {
		return append(ops, testAbsent("/metadata/finalizers"))
	}
	return append(ops, testEqual("/metadata/finalizers", view.GetFinalizers()))
}

// addChanges makes the edit.
func addChanges(view client.Object, edit metadataEdit) []operation {
	ops := []operation{{Op: "add", Path: "/metadata/finalizers", Value: marshal(edit.finalizers)}}
	if len(view.GetAnnotations()) == 0 && len(edit.annotations) > 0 {
		return append(ops, operation{Op: "add", Path: "/metadata/annotations", Value: marshal(edit.annotations)})
	}
	for _, key := range slices.Sorted(maps.Keys(edit.annotations)) {
		op := operation{Op: "add", Path: annotationPath(key), Value: marshal(edit.annotations[key])}
		if edit.annotations[key] == "" {
			op.Op = "remove"
		}
		ops = append(ops, op)
	}
	return ops
}

func annotationPath(key string) string {
	return "/metadata/annotations/" + strings.ReplaceAll(key, "/", "~1")
}

// testAnnotations tests that each key still has the value, or the absence, that it has in view.
func testAnnotations(view client.Object, keys []string) []operation {
	if len(view.GetAnnotations()) == 0 {
		return []operation{testAbsent("/metadata/annotations")}
	}
	var ops []operation
	for _, key := range keys {
		path := annotationPath(key)
		if value, found := view.GetAnnotations()[key]; found {
			ops = append(ops, testEqual(path, value))
		} else {
			ops = append(ops, testAbsent(path))
		}
	}
	return ops
}

// removePatch is a merge patch that makes the edit on exactly this version of the object.
func removePatch(view client.Object, edit metadataEdit) []byte {
	type metadata struct {
		UID             types.UID          `json:"uid,omitempty"`
		ResourceVersion string             `json:"resourceVersion"`
		Finalizers      []string           `json:"finalizers"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	}
	annotations := map[string]*string{}
	for key, value := range edit.annotations {
		annotations[key] = nil
		if value != "" {
			annotations[key] = &value
		}
	}
	return marshal(map[string]metadata{
		"metadata": {UID: view.GetUID(), ResourceVersion: view.GetResourceVersion(), Finalizers: edit.finalizers, Annotations: annotations},
	})
}

// marshal encodes values made of strings, which cannot fail.
func marshal[T any](v T) []byte {
	data, _ := json.Marshal(v)
	return data
}
