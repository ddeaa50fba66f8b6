package siblings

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

	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/sources"
	"github.com/safedelete/safedelete/pause"
)

// Reconcile tears down the parents that the filter accepts.
func (g *Group) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	parents := g.Parents
	parent := parents.Spec.Kind.Blank()
	if err := parents.Settings.Store.GetCached(ctx, req.NamespacedName, parent); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if !parents.Accepts(parent) {
		return reconcile.Result{}, nil
	}
	return g.parentPass(ctx, parent).Requeue()
}

// SetupWithManager runs Reconcile in a controller of its own.
func (g *Group) SetupWithManager(mgr manager.Manager, opts controller.Options) error {
	g.link.IndexMembers(mgr)
	parentKind, memberKind := g.Parents.Spec.Kind, g.Members.Spec.Kind
	// Status writes are left out: each would start a pass over all members.
	notStatus := builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return object.Deleting(e.ObjectOld) != object.Deleting(e.ObjectNew) ||
			e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() ||
			!maps.Equal(e.ObjectOld.GetAnnotations(), e.ObjectNew.GetAnnotations()) ||
			!maps.Equal(e.ObjectOld.GetLabels(), e.ObjectNew.GetLabels())
	}})
	return g.Parents.NewController(mgr, "teardown", opts).
		For(parentKind.Blank(), notStatus).
		Watches(memberKind.Blank(), handler.EnqueueRequestsFromMapFunc(g.link.RequestParent), notStatus).
		WatchesRawSource(g.Parents.Pauses.Checker.Watch(mgr.GetCache(), g.requestDeletingParents)).
		WatchesRawSource(g.Parents.Watches.Source(mgr.GetCache())).
		Complete(g)
}

// Watch returns the members' source, which also wakes them for a change of their parent.
func (g *Group) Watch(informers cache.Cache) source.Source {
	concernsMembers := predicate.Or(pause.Predicate(), predicate.GenerationChangedPredicate{})
	requestMembers := g.Members.Watches.Filtered(g.requestMembers)
	onChange := func(ctx context.Context, parent client.Object) []reconcile.Request {
		g.noteRetain(ctx, parent) // Under TeardownFirst, no other source of ours watches the parents.
		return requestMembers(ctx, parent)
	}
	parents := source.Kind(informers, g.Parents.Spec.Kind.Blank(), handler.EnqueueRequestsFromMapFunc(onChange), concernsMembers)
	return sources.Merge("parents of "+g.Members.Spec.Kind.Name(), g.Members.Watches.Source(informers), parents)
}

// requestDeletingParents maps any Cluster to every teardown, since its pause may hold any member.
func (g *Group) requestDeletingParents(ctx context.Context, _ client.Object) []reconcile.Request {
	parents, err := g.Parents.Settings.Store.ListCached(ctx, g.Parents.Spec.Kind.Blank(), nil, object.Deleting)
	return engine.RequestsFor(ctx, parents, err)
}

func (g *Group) requestMembers(ctx context.Context, parent client.Object) []reconcile.Request {
	members, err := g.link.ListCachedMembers(ctx, link.RefTo(parent))
	return engine.RequestsFor(ctx, members, err)
}
