package fakeapi

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

// mergePatched applies a JSON merge patch. On maps that takes under half the time that it does on
// text, and deletetest spends more on it than on anything else.
func mergePatched(old client.Object, data []byte) (client.Object, error) {
	var patch map[string]any
	if err := json.Unmarshal(data, &patch); err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.Copy(old))
	if err != nil {
		return nil, err
	}
	content = overlay(content, patch)
	if _, isUnstructured := old.(*unstructured.Unstructured); isUnstructured {
		return &unstructured.Unstructured{Object: content}, nil
	}
	patched := object.Blank(old)
	return patched, runtime.DefaultUnstructuredConverter.FromUnstructured(content, patched)
}

func overlay(content, patch map[string]any) map[string]any {
	if content == nil {
		content = map[string]any{}
	}
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(content, key)
		case map[string]any:
			inner, _ := content[key].(map[string]any)
			content[key] = overlay(inner, value)
		default:
			content[key] = value
		}
	}
	return content
}

// merge returns what the server stores when it is sent an object.
func merge(old, sent client.Object, toStatus bool) client.Object {
	if toStatus {
		next := object.Copy(old)
		copyStatus(next, sent)
		return next
	}
	copyStatus(sent, old)
	sent.GetObjectKind().SetGroupVersionKind(old.GetObjectKind().GroupVersionKind())
	sent.SetUID(old.GetUID())
	sent.SetResourceVersion(old.GetResourceVersion())
	sent.SetGeneration(old.GetGeneration())
	sent.SetCreationTimestamp(old.GetCreationTimestamp())
	sent.SetDeletionTimestamp(old.GetDeletionTimestamp())
	if !equality.Semantic.DeepEqual(withoutMetadata(old), withoutMetadata(sent)) {
		raiseGeneration(sent)
	}
	return sent
}

func withoutMetadata(obj client.Object) client.Object {
	obj = object.Copy(obj)
	if u, ok := obj.(*unstructured.Unstructured); ok {
		delete(u.Object, "metadata")
	} else {
		reflect.ValueOf(obj).Elem().FieldByName("ObjectMeta").SetZero()
	}
	return obj
}

// copyStatus works on two objects of one Go type.
func copyStatus(to, from client.Object) {
	if u, ok := to.(*unstructured.Unstructured); ok {
		u.Object["status"] = from.(*unstructured.Unstructured).Object["status"]
		if u.Object["status"] == nil {
			delete(u.Object, "status")
		}
		return
	}
	if field := reflect.ValueOf(to).Elem().FieldByName("Status"); field.IsValid() {
		field.Set(reflect.ValueOf(from).Elem().FieldByName("Status"))
	}
}
