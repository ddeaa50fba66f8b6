package finalize

import (
	"context"
	"maps"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

// Reconcile is a whole reconciler of parents, which calls [Siblings.Teardown].
func (s *Siblings[P, M]) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	parent := s.f.parents.kind.blank().(P)
	if err := s.f.parents.client.Get(ctx, req.NamespacedName, parent); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return s.Teardown(ctx, parent).Result()
}

// SetupWithManager runs [Siblings.Reconcile] in a controller of its own. The
// default rate limiter is that of package retry.
func (s *Siblings[P, M]) SetupWithManager(mgr manager.Manager, opts controller.Options) error {
	parents := s.f.parents
	deleting := func(ctx context.Context, _ client.Object) []reconcile.Request {
		found, err := parents.cached(ctx, nil, object.Deleting)
		return requests(ctx, found, err)
	}
	// Status writes are left out: each would start a pass over all members.
	matters := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return object.Deleting(e.ObjectOld) != object.Deleting(e.ObjectNew) ||
			e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() ||
			!maps.Equal(e.ObjectOld.GetAnnotations(), e.ObjectNew.GetAnnotations())
	}}
	return s.f.controller(mgr, "teardown", opts).
		For(parents.kind.blank(), builder.WithPredicates(matters)).
		Watches(s.f.members.kind.blank(), handler.EnqueueRequestsFromMapFunc(s.f.toParent), builder.WithPredicates(matters)).
		WatchesRawSource(parents.pause.Watch(mgr.GetCache(), deleting)).
		WatchesRawSource(parents.removals(mgr.GetCache(), parents.kind.blank())).
		Complete(s)
}

// Watch returns a source for the members' controller. It does what
// [Finalizer.Watch] does, and also wakes members when their parent appears,
// is unpaused or goes.
func (s *Siblings[P, M]) Watch(informers cache.Cache) source.Source {
	toMembers := func(ctx context.Context, parent client.Object) []reconcile.Request {
		found, err := s.f.cachedMembers(ctx, refOf(parent))
		return requests(ctx, found, err)
	}
	return together(s.f.members.watch(informers),
		source.Kind(informers, s.f.parents.kind.blank(), handler.EnqueueRequestsFromMapFunc(toMembers), pause.Predicate()))
}
