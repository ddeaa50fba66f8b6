package harness

import (
	"context"
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

// Stale is a client whose cache still shows old versions of some objects.
type Stale struct {
	client.Client
	Views []client.Object
	// Lists, if set, answers lists.
	Lists client.Reader
}

// List implements client.Reader.
func (s Stale) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if s.Lists != nil {
		return s.Lists.List(ctx, list, opts...)
	}
	return s.Client.List(ctx, list, opts...)
}

// Get implements client.Reader.
func (s Stale) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	for _, view := range s.Views {
		if reflect.TypeOf(view) == reflect.TypeOf(obj) && client.ObjectKeyFromObject(view) == key {
			return object.Assign(obj, view)
		}
	}
	return s.Client.Get(ctx, key, obj, opts...)
}
