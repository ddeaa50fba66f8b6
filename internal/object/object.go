// Package object has helpers for Kubernetes objects of any type.
package object

import (
	"encoding/json"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// IsNil reports whether v is nil or holds a nil pointer.
func IsNil[T any](v T) bool {
	value := reflect.ValueOf(v)
	return !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil()
}

// Deleting reports whether obj has a deletion timestamp.
func Deleting(obj client.Object) bool {
	return obj.GetDeletionTimestamp() != nil
}

// Copy returns a deep copy of obj.
func Copy[T runtime.Object](obj T) T {
	return obj.DeepCopyObject().(T)
}

// Blank returns an empty object of the same kind as like, which may be a nil
// pointer if its Go type gives the kind.
func Blank[T client.Object](like T) T {
	blank := reflect.New(reflect.TypeOf(like).Elem()).Interface().(T)
	if Generic(like) && !IsNil(like) {
		blank.GetObjectKind().SetGroupVersionKind(like.GetObjectKind().GroupVersionKind())
	}
	return blank
}

// Generic reports whether obj's Go type serves for every kind.
func Generic(obj runtime.Object) bool {
	switch obj.(type) {
	case runtime.Unstructured, *metav1.PartialObjectMetadata:
		return true
	}
	return false
}

// ListOf returns an empty list for objects like obj.
func ListOf(obj client.Object, scheme *runtime.Scheme) (client.ObjectList, error) {
	gvk, err := apiutil.GVKForObject(obj, scheme)
	if err != nil {
		return nil, err
	}
	gvk.Kind += "List"
	var blank runtime.Object
	switch obj.(type) {
	case runtime.Unstructured:
		blank = &unstructured.UnstructuredList{}
	case *metav1.PartialObjectMetadata:
		blank = &metav1.PartialObjectMetadataList{}
	default:
		if blank, err = scheme.New(gvk); err != nil {
			return nil, err
		}
	}
	list, ok := blank.(client.ObjectList)
	if !ok {
		return nil, fmt.Errorf("%s is not a list", gvk)
	}
	list.GetObjectKind().SetGroupVersionKind(gvk)
	return list, nil
}

// Assign makes to a copy of from, which is of the same kind but may have another Go type.
func Assign(to, from client.Object) error {
	target := reflect.ValueOf(to).Elem()
	if reflect.TypeOf(to) == reflect.TypeOf(from) {
		target.Set(reflect.ValueOf(Copy(from)).Elem())
		return nil
	}
	from = Copy(from)
	if metadata, isMetadata := to.(*metav1.PartialObjectMetadata); isMetadata {
		metadata.ObjectMeta = meta.AsPartialObjectMetadata(from).ObjectMeta
		return nil
	}
	if Generic(to) {
		from.GetObjectKind().SetGroupVersionKind(to.GetObjectKind().GroupVersionKind())
	}
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	target.SetZero()
	return json.Unmarshal(data, to)
}
