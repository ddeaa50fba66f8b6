package finalize

import (
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

// kind is a kind of object, with the Go type in which the caller wants it.
type kind struct {
	schema.GroupVersionKind
	like client.Object
}

func (k kind) blank() client.Object { return object.Blank(k.like) }

// kindOf finds the kind of like, which may be a nil pointer to a typed object.
func kindOf[T client.Object](c client.Client, like T) (kind, error) {
	if object.IsNil(like) && (reflect.TypeOf(like) == nil || object.Generic(like)) {
		return kind{}, fmt.Errorf("%v does not say which kind: set Kind", reflect.TypeFor[T]())
	}
	blank := object.Blank(like)
	gvk, err := c.GroupVersionKindFor(blank)
	if err != nil {
		return kind{}, fmt.Errorf("%T is not in the client's scheme: %w", like, err)
	}
	return kind{gvk, blank}, nil
}

// kindFor is kindOf for objects that are to get a finalizer.
func kindFor[T client.Object](c client.Client, like T, finalizer string) (kind, error) {
	k, err := kindOf(c, like)
	// Built-in kinds reject a name with no slash. Custom resources only warn.
	if err == nil && !strings.Contains(k.Group, ".") && !strings.Contains(finalizer, "/") {
		err = fmt.Errorf("the finalizer name %q is not valid on a %s: it needs the form example.com/name", finalizer, k.Kind)
	}
	return k, err
}
