package engine

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/internal/sources"
	"github.com/safedelete/safedelete/retry"
)

// Source wakes the engine's objects when their Cluster is paused or unpaused, or a replace has wiped them.
func (w *watches) Source(informers cache.Cache) source.Source {
	e := w.engine
	clusters := e.Pauses.Checker.Watch(informers, w.Filtered(e.Pauses.Checker.Mapper(e.Spec.Kind.Blank())))
	return sources.Merge("pauses and rewrites of "+e.Spec.Kind.Name(), clusters, w.Rewrites(informers, e.Spec.Kind.Blank()))
}

// NewController starts to build a controller of the engine's objects, named for its job.
func (e *Engine) NewController(mgr manager.Manager, job string, opts controller.Options) *builder.Builder {
	if opts.RateLimiter == nil {
		opts.RateLimiter = retry.RateLimiter(0)
	}
	name := strings.ToLower(e.Spec.Kind.Name() + "_" + job + "_" + e.Spec.Finalizer.Current)
	name = regexp.MustCompile(`\W`).ReplaceAllString(name, "_")
	return builder.ControllerManagedBy(mgr).Named(name).WithOptions(opts)
}

// RequestsFor turns the answer to a list into requests.
func RequestsFor(ctx context.Context, objects []client.Object, listErr error) []reconcile.Request {
	if listErr != nil {
		log.FromContext(ctx).Error(listErr, "Cannot list the objects to wake")
	}
	var requests []reconcile.Request
	for _, obj := range objects {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(obj)})
	}
	return requests
}

// Accepts reports whether obj is this instance's to reconcile.
func (e *Engine) Accepts(obj client.Object) bool { return sources.Accepts(e.Spec.Filter, obj) }

// Filtered leaves out the requests for the engine's objects that its filter does not accept, or that it has never been given.
func (w *watches) Filtered(toRequests handler.MapFunc) handler.MapFunc {
	e := w.engine
	return func(ctx context.Context, changed client.Object) []reconcile.Request {
		return slices.DeleteFunc(toRequests(ctx, changed), func(request reconcile.Request) bool {
			obj := e.Spec.Kind.Blank()
			err := e.Settings.Store.GetCached(ctx, request.NamespacedName, obj)
			return err != nil || !e.Accepts(obj) || !w.wasGiven(ctx, obj)
		})
	}
}
