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
	"github.com/safedelete/safedelete/internal/sources"
	"github.com/safedelete/safedelete/pause"
)

// Reconcile is a whole reconciler of parents, which tears down
// those that [SiblingsConfig.Filter] accepts.
func (s *Siblings[P, M]) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	parents := s.group.parents
	parent := parents.spec.kind.Blank().(P)
	if err := parents.settings.store.GetCached(ctx, req.NamespacedName, parent); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if !parents.accepts(parent) {
		return reconcile.Result{}, nil
	}
	return s.group.parentPass(ctx, parent).Result()
}

// SetupWithManager runs [Siblings.Reconcile] in a controller of its own. The
// default rate limiter is that of package retry.
func (s *Siblings[P, M]) SetupWithManager(mgr manager.Manager, opts controller.Options) error {
	g := s.group
	g.link.indexMembers(mgr)
	parentKind, memberKind := g.parents.spec.kind, g.members.spec.kind
	// Status writes are left out: each would start a pass over all members.
	notStatus := builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return object.Deleting(e.ObjectOld) != object.Deleting(e.ObjectNew) ||
			e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() ||
			!maps.Equal(e.ObjectOld.GetAnnotations(), e.ObjectNew.GetAnnotations()) ||
			!maps.Equal(e.ObjectOld.GetLabels(), e.ObjectNew.GetLabels())
	}})
	return g.parents.newController(mgr, "teardown", opts).
		For(parentKind.Blank(), notStatus).
		Watches(memberKind.Blank(), handler.EnqueueRequestsFromMapFunc(g.link.requestParent), notStatus).
		WatchesRawSource(g.parents.spec.pause.Watch(mgr.GetCache(), g.requestDeletingParents)).
		WatchesRawSource(g.parents.watchRewrites(mgr.GetCache(), parentKind.Blank())).
		Complete(s)
}

// Watch returns a source for the members' controller. It does what
// [Finalizer.Watch] does, and also wakes members when their parent appears,
// is unpaused, changes its spec, loses their finalizer or goes.
func (s *Siblings[P, M]) Watch(informers cache.Cache) source.Source {
	g := s.group
	concernsMembers := predicate.Or(pause.Predicate(), predicate.GenerationChangedPredicate{})
	parents := source.Kind(informers, g.parents.spec.kind.Blank(), handler.EnqueueRequestsFromMapFunc(g.members.filtered(g.requestMembers)), concernsMembers)
	return sources.Merge("parents of "+g.members.spec.kind.Name(), g.members.watch(informers), parents)
}

// requestDeletingParents maps any Cluster to every teardown, since its pause may hold any member.
func (g *siblingGroup) requestDeletingParents(ctx context.Context, _ client.Object) []reconcile.Request {
	parents, err := g.parents.settings.store.ListCached(ctx, g.parents.spec.kind.Blank(), nil, object.Deleting)
	return requestsFor(ctx, parents, err)
}

func (g *siblingGroup) requestMembers(ctx context.Context, parent client.Object) []reconcile.Request {
	members, err := g.link.listCachedMembers(ctx, refTo(parent))
	return requestsFor(ctx, members, err)
}
