// Package fakeapi is controller-runtime's fake client, corrected where it
// differs from an API server in ways that matter to deletion: UIDs,
// generations, preconditions, finalizers on deleting objects, failed JSON
// patches and writes that change nothing.
package fakeapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/safedelete/safedelete/internal/object"
)

// New returns an empty API server, for one caller at a time. Every kind whose
// Go type has a Status has a status subresource.
func New(scheme *runtime.Scheme, mapper meta.RESTMapper, now func() time.Time) client.Client {
	t := &tracker{ObjectTracker: clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder()), now: now}
	return &api{fake.NewClientBuilder().WithScheme(scheme).WithRESTMapper(mapper).WithObjectTracker(t).Build(), t}
}

type api struct {
	client.Client
	tracker *tracker
}

// tracker sets what the fake client does not let its caller set.
type tracker struct {
	clienttesting.ObjectTracker
	now      func() time.Time
	created  int
	deleting bool // A Delete is in progress.
}

func (t *tracker) Create(gvr schema.GroupVersionResource, obj runtime.Object, ns string, opts ...metav1.CreateOptions) error {
	t.created++
	o := obj.(client.Object)
	o.SetUID(types.UID(fmt.Sprint("uid-", t.created)))
	o.SetResourceVersion(fmt.Sprint(t.created * 1_000_000)) // No earlier object of that name had it.
	o.SetCreationTimestamp(metav1.NewTime(t.now().Truncate(time.Second)))
	if gvr.Group != "" {
		o.SetGeneration(1)
	}
	return t.ObjectTracker.Create(gvr, obj, ns, opts...)
}

func (t *tracker) Update(gvr schema.GroupVersionResource, obj runtime.Object, ns string, opts ...metav1.UpdateOptions) error {
	if o := obj.(client.Object); t.deleting {
		o.SetDeletionTimestamp(&metav1.Time{Time: t.now().Truncate(time.Second)})
		raiseGeneration(o)
	}
	return t.ObjectTracker.Update(gvr, obj, ns, opts...)
}

func raiseGeneration(obj client.Object) {
	if generation := obj.GetGeneration(); generation > 0 {
		obj.SetGeneration(generation + 1)
	}
}

// stored returns a copy of the stored object, which is typed if the scheme knows its kind.
func (a *api) stored(obj client.Object) (client.Object, error) {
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
	named := object.Blank(obj)
	named.SetName(key.Name)
	if namespaced, err := a.IsObjectNamespaced(obj); namespaced || err != nil {
		named.SetNamespace(key.Namespace)
	}
	stored, err := a.stored(named)
	if err != nil {
		return err
	}
	return object.Assign(obj, stored)
}

// List gives items in a server's order, which the fake client does not.
func (a *api) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	options, source := (&client.ListOptions{}).ApplyOptions(opts), runtime.Object(list)
	gvk, err := a.GroupVersionKindFor(list)
	_, metadataOnly := list.(*metav1.PartialObjectMetadataList)
	if err != nil || metadataOnly || object.Generic(list) || options.LabelSelector != nil || options.FieldSelector != nil {
		err = a.Client.List(ctx, list, opts...)
	} else { // The same, without a trip through JSON.
		gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
		gvr, _ := meta.UnsafeGuessKindToResource(gvk)
		source, err = a.tracker.List(gvr, gvk, options.Namespace)
	}
	if err != nil {
		return err
	}
	items, err := meta.ExtractList(source)
	if err != nil {
		return err
	}
	key := func(obj runtime.Object) string { return client.ObjectKeyFromObject(obj.(client.Object)).String() }
	slices.SortFunc(items, func(x, y runtime.Object) int { return strings.Compare(key(x), key(y)) })
	return meta.SetList(list, items)
}

func (a *api) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	next := object.Copy(obj)
	copyStatus(next, object.Blank(obj))
	if err := a.Client.Create(ctx, next, opts...); err != nil || len((&client.CreateOptions{}).ApplyOptions(opts).DryRun) > 0 {
		return err
	}
	return a.Get(ctx, client.ObjectKeyFromObject(next), obj)
}

func (a *api) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	old, err := a.stored(obj)
	if err != nil {
		return err
	}
	if must := (&client.DeleteOptions{}).ApplyOptions(opts).Preconditions; must != nil && must.UID != nil && *must.UID != old.GetUID() {
		return conflict(old)
	}
	if object.Deleting(old) {
		return nil
	}
	a.tracker.deleting = true
	defer func() { a.tracker.deleting = false }()
	return a.Client.Delete(ctx, obj, opts...)
}

func conflict(obj client.Object) error {
	return apierrors.NewConflict(schema.GroupResource{}, obj.GetName(), errors.New("the object has been modified"))
}
