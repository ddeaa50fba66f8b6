package pause

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/object"
)

// Predicate passes creations, deletions, and updates that pause or unpause an
// object or change its link to a Cluster. Annotations and labels do not raise
// the generation, so combine it with a generation filter:
//
//	predicate.Or(predicate.GenerationChangedPredicate{}, pause.Predicate())
func Predicate() predicate.Predicate {
	c := new(Checker)
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld, e.ObjectNew
		if before == nil || after == nil {
			return true
		}
		for _, key := range [...]string{capi.PausedAnnotation, capi.ManagedByAnnotation, capi.MoveAnnotation} {
			if annotated(before, key) != annotated(after, key) {
				return true
			}
		}
		return c.specPaused(before) != c.specPaused(after) || c.clusterName(before) != c.clusterName(after)
	}}
}

// Watch returns a source, for the builder's WatchesRawSource, that enqueues
// what toRequests gives for a Cluster whenever one is created, deleted, paused
// or unpaused. [Checker.Mapper] is the usual toRequests. If Cluster API is not
// installed when the controller starts, the source does nothing.
func (c *Checker) Watch(informers cache.Cache, toRequests handler.MapFunc) source.Source {
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		if _, err := c.cfg.Client.RESTMapper().RESTMapping(clusterKind); meta.IsNoMatchError(err) {
			log.FromContext(ctx).V(1).Info("Cluster API is not installed, so Clusters are not watched")
			return nil
		}
		cluster, err := c.newCluster()
		if err != nil {
			return fmt.Errorf("pause: watching Clusters: %w", err)
		}
		return source.Kind(informers, cluster, handler.EnqueueRequestsFromMapFunc(toRequests), Predicate()).Start(ctx, queue)
	})
}

// Mapper returns a function that maps a Cluster to the objects of the given
// kind, such as &MyMachine{}, that are linked to it and in its namespace.
func (c *Checker) Mapper(kind client.Object) handler.MapFunc {
	return func(ctx context.Context, cluster client.Object) (requests []reconcile.Request) {
		list, err := object.ListOf(kind, c.cfg.Client.Scheme())
		if err == nil {
			err = c.cfg.Client.List(ctx, list, client.InNamespace(cluster.GetNamespace()))
		}
		if err == nil {
			err = meta.EachListItem(list, func(item runtime.Object) error {
				obj := item.(client.Object)
				linked, err := c.linked(ctx, obj, false)
				// In doubt, wake it: a spare pass is harmless.
				if key, _ := c.clusterOf(obj, linked); err != nil || key.Name == cluster.GetName() {
					requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(obj)})
				}
				return nil
			})
		}
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot list the objects of a Cluster", "cluster", cluster.GetName())
		}
		return requests
	}
}
