package fakeapi

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

// getStored returns a copy of the stored object, which is typed if the scheme knows its kind.
func (a *api) getStored(obj client.Object) (client.Object, error) {
	gvk, err := a.GroupVersionKindFor(obj)
	if err != nil {
		return nil, err
	}
	gvr, _ := meta.UnsafeGuessKindToResource(gvk)
	stored, err := a.tracker.Get(gvr, obj.GetNamespace(), obj.GetName())
	if err != nil {
		return nil, err
	}
	return stored.(client.Object), nil
}

func (a *api) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	if a.isCRDOfAKnownKind(key, obj) {
		obj.SetName(key.Name)
		return nil
	}
	named := object.Blank(obj)
	named.SetName(key.Name)
	namespaced, err := a.IsObjectNamespaced(obj)
	if namespaced || err != nil {
		named.SetNamespace(key.Namespace)
	}
	stored, err := a.getStored(named)
	if err != nil {
		return err
	}
	return object.Assign(obj, stored)
}

// isCRDOfAKnownKind reports whether a Get is for the metadata of a CRD that a real server would have.
func (a *api) isCRDOfAKnownKind(key client.ObjectKey, obj client.Object) bool {
	metadata, isMetadata := obj.(*metav1.PartialObjectMetadata)
	if !isMetadata || metadata.Kind != "CustomResourceDefinition" {
		return false
	}
	_, err := a.RESTMapper().KindFor(schema.ParseGroupResource(key.Name).WithVersion(""))
	return err == nil
}

// List gives items in a server's order, which the fake client does not.
func (a *api) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	options := (&client.ListOptions{}).ApplyOptions(opts)
	name, byName := takeNameSelector(options)
	unsorted, err := a.listUnsorted(ctx, list, options)
	if err != nil {
		return err
	}
	items, err := meta.ExtractList(unsorted)
	if err != nil {
		return err
	}
	if byName {
		items = slices.DeleteFunc(items, func(item runtime.Object) bool { return item.(client.Object).GetName() != name })
	}
	key := func(obj runtime.Object) string { return client.ObjectKeyFromObject(obj.(client.Object)).String() }
	slices.SortFunc(items, func(x, y runtime.Object) int { return strings.Compare(key(x), key(y)) })
	return meta.SetList(list, items)
}

// takeNameSelector removes a selector of the name alone, which a server knows and the fake client does not.
func takeNameSelector(options *client.ListOptions) (name string, found bool) {
	if options.FieldSelector == nil || len(options.FieldSelector.Requirements()) != 1 {
		return "", false
	}
	name, found = options.FieldSelector.RequiresExactMatch("metadata.name")
	if found {
		options.FieldSelector = nil
	}
	return name, found
}

// listUnsorted returns a list of the items, which may be list itself. A plain
// typed list comes straight from the tracker, without a trip through JSON.
func (a *api) listUnsorted(ctx context.Context, list client.ObjectList, options *client.ListOptions) (runtime.Object, error) {
	hasSelector := options.LabelSelector != nil || options.FieldSelector != nil
	_, metadataOnly := list.(*metav1.PartialObjectMetadataList)
	gvk, err := a.GroupVersionKindFor(list)
	typed := err == nil && !metadataOnly && !object.Generic(list)
	if !typed || hasSelector {
		err := a.Client.List(ctx, list, options)
		return list, err
	}
	gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	gvr, _ := meta.UnsafeGuessKindToResource(gvk)
	return a.tracker.List(gvr, gvk, options.Namespace)
}
