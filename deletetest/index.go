package deletetest

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type indexKey struct {
	kind  schema.GroupVersionKind
	field string
}

// indexes are the field indexes of a process's cache.
type indexes map[indexKey]client.IndexerFunc

// indexer is Env.Indexer.
type indexer struct {
	run     *run
	indexes indexes
}

func (i indexer) IndexField(_ context.Context, like client.Object, field string, extract client.IndexerFunc) error {
	key := indexKey{kind: i.run.setup.kindOf(like), field: field}
	i.run.mu.Lock()
	defer i.run.mu.Unlock()
	i.indexes[key] = func(obj client.Object) []string { return extract(i.run.convertLike(like, obj)) }
	return nil
}

// matches reports whether a list with these options includes obj.
func (all indexes) matches(kind schema.GroupVersionKind, options *client.ListOptions, obj client.Object) (bool, error) {
	if options.Namespace != "" && options.Namespace != obj.GetNamespace() {
		return false, nil
	}
	if options.LabelSelector != nil && !options.LabelSelector.Matches(labels.Set(obj.GetLabels())) {
		return false, nil
	}
	if options.FieldSelector == nil {
		return true, nil
	}
	for _, requirement := range options.FieldSelector.Requirements() {
		extract := all[indexKey{kind: kind, field: requirement.Field}]
		if extract == nil {
			return false, fmt.Errorf("%s has no index %q: add it with Env.Indexer", kind.Kind, requirement.Field)
		}
		if !slices.Contains(extract(obj), requirement.Value) {
			return false, nil
		}
	}
	return true, nil
}
