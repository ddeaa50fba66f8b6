package finalize

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

// each lists objects of a kind live, page by page, while visit returns true.
func (s store) each(ctx context.Context, kind client.Object, opts []client.ListOption, visit func(client.Object) bool) error {
	// The first page is short, since some callers need only one match.
	const firstPage, laterPages = 50, 500
	for limit, token := client.Limit(firstPage), ""; ; limit = laterPages {
		list, err := object.ListOf(kind, s.client.Scheme())
		if err != nil {
			return err
		}
		if err := s.reader.List(ctx, list, append(slices.Clip(opts), limit, client.Continue(token))...); err != nil {
			return err
		}
		items, err := meta.ExtractListWithAlloc(list) // So that one kept item does not keep its page.
		if err != nil {
			return err
		}
		for _, item := range items {
			if !visit(item.(client.Object)) {
				return nil
			}
		}
		if token = list.GetContinue(); token == "" {
			return nil
		}
	}
}

// nameFrom names obj for a message on another object.
func nameFrom(from, obj client.Object) string {
	if obj.GetNamespace() == "" || obj.GetNamespace() == from.GetNamespace() {
		return obj.GetName()
	}
	return obj.GetNamespace() + "/" + obj.GetName()
}

// refersTo reports whether an owner reference is to the given kind, in any version.
func refersTo(ref metav1.OwnerReference, kind schema.GroupKind) bool {
	return schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind() == kind
}

// cached lists the keeper's objects that match, from the cache.
func (k *keeper) cached(ctx context.Context, opts []client.ListOption, match func(client.Object) bool) (found []client.Object, err error) {
	list, err := object.ListOf(k.kind.blank(), k.client.Scheme())
	if err == nil {
		err = k.client.List(ctx, list, opts...)
	}
	if err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		if obj := item.(client.Object); match(obj) {
			found = append(found, obj)
		}
		return nil
	})
	return found, err
}
