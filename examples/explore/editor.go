package explore

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// editor adds and removes the finalizer for the careful reconcilers.
type editor struct {
	client.Client
	live client.Reader
}

func (e editor) addFinalizer(ctx context.Context, obj client.Object) error {
	if !controllerutil.AddFinalizer(obj, finalizer) {
		return nil
	}
	return e.Update(ctx, obj)
}

// removeFinalizer reads obj again, since others may have written to it during the cleanup.
func (e editor) removeFinalizer(ctx context.Context, obj client.Object) error {
	if err := e.live.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
		return client.IgnoreNotFound(err)
	}
	if !controllerutil.RemoveFinalizer(obj, finalizer) {
		return nil
	}
	return e.Update(ctx, obj)
}
