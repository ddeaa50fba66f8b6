package fakeapi

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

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
