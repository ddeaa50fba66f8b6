package related

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/internal/sources"
	"github.com/safedelete/safedelete/retry"
)

// findUnwatched returns a source that enqueues, once, the held dependencies that
// the manager's cache does not show, as when it caches only labelled Secrets. If
// their last user went while the controller was down, no event would release them.
func (h *Hold) findUnwatched(mgr manager.Manager) source.Source {
	return source.Func(func(ctx context.Context, queue sources.Queue) error {
		go func() {
			err := retry.Do(ctx, retry.Policy{Attempts: 10, Budget: time.Minute}, func(ctx context.Context) error {
				return h.enqueueUnwatched(ctx, mgr, queue)
			})
			if err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Cannot look for held dependencies outside the cache; if the controller may list only some namespaces, set HoldConfig.Namespaces")
			}
		}()
		return nil
	})
}

func (h *Hold) enqueueUnwatched(ctx context.Context, mgr manager.Manager, queue sources.Queue) error {
	e := h.dependencies
	for _, namespace := range h.namespaces {
		// As an informer does, this reads the API server's own cache, and metadata alone.
		opts := []client.ListOption{&client.ListOptions{Namespace: namespace, Raw: &metav1.ListOptions{ResourceVersion: "0"}}}
		dependencies, err := e.Settings.Store.ListFrom(ctx, mgr.GetAPIReader(), e.Spec.Kind.BlankMetadata(), opts, e.HasFinalizer)
		if err != nil {
			return err
		}
		for _, dependency := range dependencies {
			key := client.ObjectKeyFromObject(dependency)
			// Any other error means a namespace that is not this manager's.
			err := mgr.GetCache().Get(ctx, key, e.Spec.Kind.BlankMetadata())
			if apierrors.IsNotFound(err) {
				queue.Add(reconcile.Request{NamespacedName: key})
			}
		}
	}
	return nil
}
