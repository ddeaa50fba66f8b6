package deletetest

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

// liveReader is Env.APIReader.
type liveReader struct{ run *run }

func (l liveReader) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	c := apiCall(toServer, "get", l.run.setup.kindOf(obj), key, "live")
	return l.run.intercept(ctx, c, func(Fault) error {
		err := l.run.backend.Get(ctx, key, obj, opts...)
		l.run.showUninstall(obj)
		return err
	})
}

func (l liveReader) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	c := apiCall(toServer, "list", l.run.setup.itemKind(list), client.ObjectKey{}, "live")
	return l.run.intercept(ctx, c, func(Fault) error { return l.run.backend.List(ctx, list, opts...) })
}

// cachedRead can fail only if it is unstructured, since a manager's client by default sends those to the server.
func cachedRead(verb string, kind schema.GroupVersionKind, key client.ObjectKey, into runtime.Object) call {
	c := apiCall(toCache, verb, kind, key, "")
	_, c.canFail = into.(runtime.Unstructured)
	return c
}

// cachedClient is Env.Client. The client that it embeds serves only what it cannot override.
type cachedClient struct {
	client.Client
	run *run
}

func (c cachedClient) Get(ctx context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	gvk, err := c.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	return c.run.readCache(ctx, cachedRead("get", gvk, key, obj), func(cached []client.Object) error {
		for _, item := range cached {
			clusterScoped := item.GetNamespace() == ""
			if item.GetName() == key.Name && (clusterScoped || item.GetNamespace() == key.Namespace) {
				err := object.Assign(obj, item)
				obj.GetObjectKind().SetGroupVersionKind(gvk) // As a manager's cache does.
				return err
			}
		}
		return apierrors.NewNotFound(schema.GroupResource{Group: gvk.Group, Resource: gvk.Kind}, key.Name)
	})
}

func (c cachedClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if _, err := c.GroupVersionKindFor(list); err != nil {
		return err
	}
	gvk := c.run.setup.itemKind(list)
	options := (&client.ListOptions{}).ApplyOptions(opts)
	like := c.run.setup.emptyItem(list)
	return c.run.readCache(ctx, cachedRead("list", gvk, client.ObjectKey{}, list), func(cached []client.Object) error {
		var items []runtime.Object
		for _, item := range cached {
			selected, err := c.run.process.indexes.matches(gvk, options, item)
			if err != nil {
				return err
			}
			if selected {
				converted := c.run.convertLike(like, item)
				converted.GetObjectKind().SetGroupVersionKind(gvk)
				items = append(items, converted)
			}
		}
		return meta.SetList(list, items)
	})
}
