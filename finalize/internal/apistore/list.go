package apistore

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

// FirstPageSize is small, since some callers need only one match.
const FirstPageSize, laterPageSize = 50, 500

// VisitLive lists objects of like's kind from the API server, page by page,
// for as long as visit returns true.
func (s *Store) VisitLive(ctx context.Context, like client.Object, opts []client.ListOption, visit func(client.Object) bool) error {
	limit, token := FirstPageSize, ""
	for {
		list, err := object.ListOf(like, s.client.Scheme())
		if err != nil {
			return err
		}
		pageOpts := append(slices.Clip(opts), client.Limit(limit), client.Continue(token))
		if err := s.apiReader.List(ctx, list, pageOpts...); err != nil {
			return err
		}
		items, err := meta.ExtractListWithAlloc(list) // So that one kept item does not keep its page.
		if err != nil {
			return err
		}
		for _, item := range items {
			if object.Generic(like) { // Not every reader fills it in.
				item.GetObjectKind().SetGroupVersionKind(like.GetObjectKind().GroupVersionKind())
			}
			if !visit(item.(client.Object)) {
				return nil
			}
		}
		limit, token = laterPageSize, list.GetContinue()
		if token == "" {
			return nil
		}
	}
}

// ListCached returns the objects of like's kind that match, from the cache.
// They are the cache's own, and must not be changed.
func (s *Store) ListCached(ctx context.Context, like client.Object, opts []client.ListOption, match func(client.Object) bool) ([]client.Object, error) {
	return s.ListFrom(ctx, s.client, like, opts, match)
}

// ListFrom is ListCached for a given cache, or for one unpaged request.
func (s *Store) ListFrom(ctx context.Context, cache client.Reader, like client.Object, opts []client.ListOption, match func(client.Object) bool) ([]client.Object, error) {
	list, err := object.ListOf(like, s.client.Scheme())
	if err != nil {
		return nil, err
	}
	if err := cache.List(ctx, list, append(slices.Clip(opts), client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, err
	}
	var found []client.Object
	err = meta.EachListItem(list, func(item runtime.Object) error {
		if obj := item.(client.Object); match(obj) {
			found = append(found, obj)
		}
		return nil
	})
	return found, err
}
