package deletetest

import (
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/safedelete/safedelete/internal/object"
)

// identity names an object.
type identity struct {
	kind schema.GroupVersionKind
	key  client.ObjectKey
}

func (id identity) String() string { return strings.TrimSpace(id.kind.Kind + " " + keyText(id.key)) }

// label names an object as the target of a fault. It has the namespace only where there are several.
func (s *setup) label(id identity) string {
	if len(s.namespaces) > 1 && id.key.Namespace != "" {
		return id.kind.Kind + "/" + id.key.String()
	}
	return id.kind.Kind + "/" + id.key.Name
}

func (s *setup) identify(obj client.Object) identity {
	return identity{kind: s.kindOf(obj), key: client.ObjectKeyFromObject(obj)}
}

// kindOf is empty for a type that the scheme lacks, which the call then reports.
func (s *setup) kindOf(obj runtime.Object) schema.GroupVersionKind {
	gvk, _ := apiutil.GVKForObject(obj, s.scheme)
	return gvk
}

// emptyObject returns an empty object, typed if the scheme knows its kind.
func (s *setup) emptyObject(id identity) client.Object {
	typed, _ := s.scheme.New(id.kind)
	obj, ok := typed.(client.Object)
	if !ok {
		obj = &unstructured.Unstructured{}
	}
	obj.GetObjectKind().SetGroupVersionKind(id.kind)
	obj.SetNamespace(id.key.Namespace)
	obj.SetName(id.key.Name)
	return obj
}

func (s *setup) hasKind(obj client.Object) bool { return !object.IsNil(obj) && !s.kindOf(obj).Empty() }

func (s *setup) itemKind(list client.ObjectList) schema.GroupVersionKind {
	gvk := s.kindOf(list)
	gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	return gvk
}

// emptyItem returns an empty object of the Go type that list holds.
func (s *setup) emptyItem(list client.ObjectList) client.Object {
	gvk := s.itemKind(list)
	var item client.Object
	switch list.(type) {
	case *unstructured.UnstructuredList:
		item = &unstructured.Unstructured{}
	case *metav1.PartialObjectMetadataList:
		item = &metav1.PartialObjectMetadata{}
	default:
		item = s.emptyObject(identity{kind: gvk})
	}
	item.GetObjectKind().SetGroupVersionKind(gvk)
	return item
}

var word = regexp.MustCompile(`[\w.-]+`)

// withoutSiblingNames puts a star for the name of any object that shares its
// kind with another, since a bug is the same whichever of them shows it.
func (s *setup) withoutSiblingNames(text string) string {
	return word.ReplaceAllStringFunc(text, func(name string) string {
		if s.siblingNames.Has(name) {
			return "*"
		}
		return name
	})
}
