package finalize

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/retry"
)

// watch wakes the keeper's objects when their Cluster is paused or unpaused.
func (k *keeper) watch(informers cache.Cache) source.Source {
	return together(k.pause.Watch(informers, k.pause.Mapper(k.kind.blank())), k.removals(informers, k.kind.blank()))
}

// removals enqueues nothing. It drops objects from the metrics as they go, whoever removed them.
func (k *keeper) removals(informers cache.Cache, like client.Object) source.Source {
	return source.Kind(informers, like, handler.Funcs{
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ workqueue.TypedRateLimitingInterface[reconcile.Request]) {
			deletions.removed(k, e.Object)
		},
	})
}

// controller starts to build a controller of parents.
func (l link) controller(mgr manager.Manager, job string, opts controller.Options) *builder.Builder {
	if opts.RateLimiter == nil {
		opts.RateLimiter = retry.RateLimiter(0)
	}
	name := strings.ToLower(l.parents.kind.Kind + "_" + job + "_" + l.parents.current)
	return builder.ControllerManagedBy(mgr).Named(regexp.MustCompile(`\W`).ReplaceAllString(name, "_")).WithOptions(opts)
}

func (l link) toParent(_ context.Context, member client.Object) []reconcile.Request {
	if ref, err := l.parentOf(member); err == nil && ref.Name != "" {
		return []reconcile.Request{{NamespacedName: ref.ObjectKey}}
	}
	return nil // The member's own pass reports the error.
}

func requests(ctx context.Context, objects []client.Object, err error) (all []reconcile.Request) {
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot list the objects to wake")
	}
	for _, obj := range objects {
		all = append(all, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(obj)})
	}
	return all
}

func together(a, b source.Source) source.Source {
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		return errors.Join(a.Start(ctx, queue), b.Start(ctx, queue))
	})
}
