package finalize

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
	"github.com/safedelete/safedelete/retry"
)

// Add stores a finalizer on obj, for callers that run their own cleanup. It
// keeps the finalizers of others and does not change obj in memory. It refuses
// an object that is deleting, or is paused or moving by its annotations; the
// Cluster is the caller's to check. After a lost race it reads again through
// apiReader.
func Add(ctx context.Context, c client.Client, apiReader client.Reader, obj client.Object, name string) error {
	s, err := plainStore(c, apiReader, obj, name)
	if err == nil && object.Deleting(obj) && !s.on(obj) {
		err = errors.New("the object is being deleted")
	}
	if err == nil && !s.on(obj) {
		_, _, err = s.add(ctx, obj)
	}
	if err != nil {
		return fmt.Errorf("finalize: adding a finalizer: %w", err)
	}
	return nil
}

// Remove is the counterpart of [Add]. It takes the finalizer off only if the
// stored object still equals obj, apart from finalizers and the Deleting and
// Paused conditions. Otherwise the error is a Conflict: requeue, and clean up
// again. An object that is gone is no error.
func Remove(ctx context.Context, c client.Client, apiReader client.Reader, obj client.Object, name string) error {
	s, err := plainStore(c, apiReader, obj, name)
	if err == nil && obj.GetResourceVersion() == "" {
		err = errors.New("the object has no resourceVersion: read it first")
	}
	if err == nil && s.on(obj) {
		_, err = s.release(ctx, obj)
	}
	if err != nil {
		return fmt.Errorf("finalize: removing a finalizer: %w", err)
	}
	return nil
}

func plainStore(c client.Client, apiReader client.Reader, obj client.Object, name string) (store, error) {
	switch state := pause.Of(obj, nil); {
	case object.IsNil(c), object.IsNil(apiReader):
		return store{}, errors.New("the client or the API reader is nil")
	case object.IsNil(obj):
		return store{}, errNilObject
	case state != pause.Active:
		return store{}, retry.Wait(pausedPoll, state.String())
	}
	return store{names: names{current: name}, client: c, reader: apiReader}, validateName(name)
}
