package apistore

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Index finds some objects of one kind in a manager's cache, at no cost for the others.
type Index struct {
	cache client.Reader
	field string
}

// NewIndex is for a controller that watches the kind anyway, at set-up. It returns nil if the cache refuses.
func NewIndex(mgr manager.Manager, kind Kind, valuesOf client.IndexerFunc) *Index {
	index := &Index{cache: mgr.GetCache()}
	index.field = fmt.Sprintf("safedelete/%p", index)
	err := mgr.GetFieldIndexer().IndexField(context.Background(), kind.Blank(), index.field, valuesOf)
	if err != nil { // As when the CRD is installed after set-up.
		mgr.GetLogger().Info("Cannot index the cache, so it will be searched", "kind", kind.Name(), "cause", err.Error())
		return nil
	}
	return index
}

// ListIndexed is ListCached for the objects that the index has under one of the values. With a nil index it searches the namespace.
func (s *Store) ListIndexed(ctx context.Context, kind Kind, namespace string, index *Index, values []string, match func(client.Object) bool) ([]client.Object, error) {
	if index == nil {
		return s.ListCached(ctx, kind.Blank(), []client.ListOption{client.InNamespace(namespace)}, match)
	}
	var all []client.Object
	for _, value := range values {
		opts := []client.ListOption{client.InNamespace(namespace), client.MatchingFields{index.field: value}}
		found, err := s.ListFrom(ctx, index.cache, kind.Blank(), opts, match)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}
