package apistore

import (
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/object"
)

// Write is an object on either side of a write.
type Write struct{ Before, After client.Object }

// Edit applies change to a copy of the live object, and stores that under an
// optimistic lock. It writes nothing if change fails or changes nothing. It
// returns ErrUndone if the reply lacks an annotation that change has set.
func (s *Store) Edit(ctx context.Context, view client.Object, change func(client.Object) error) (Write, error) {
	return s.edit(ctx, view, change, func(w Write) error {
		sent := maps.Clone(w.After.GetAnnotations())
		if err := s.save(ctx, w); err != nil {
			return err
		}
		for key, value := range sent {
			if value != w.Before.GetAnnotations()[key] && value != w.After.GetAnnotations()[key] {
				return ErrUndone
			}
		}
		return nil
	})
}

// save leaves the server's reply in w.After.
func (s *Store) save(ctx context.Context, w Write) error {
	if s.useUpdate {
		return s.client.Update(ctx, w.After)
	}
	return s.client.Patch(ctx, w.After, lockedPatch(w.Before))
}

// EditStatus is Edit for the status subresource.
func (s *Store) EditStatus(ctx context.Context, view client.Object, change func(client.Object) error) (Write, error) {
	return s.edit(ctx, view, change, func(w Write) error {
		if s.useUpdate {
			return s.client.Status().Update(ctx, w.After)
		}
		return s.client.Status().Patch(ctx, w.After, lockedPatch(w.Before))
	})
}

// edit does not use client-go's RetryOnConflict, which returns nil if the write is cancelled or times out.
func (s *Store) edit(ctx context.Context, view client.Object, change func(client.Object) error, save func(Write) error) (Write, error) {
	for range writeAttempts {
		live, err := s.Reload(ctx, view)
		if err != nil {
			return Write{}, err
		}
		write := Write{Before: live, After: object.Copy(live)}
		err = change(write.After)
		if err == nil && !equality.Semantic.DeepEqual(write.Before, write.After) {
			err = save(write)
		}
		if !apierrors.IsConflict(err) {
			return write, err
		}
	}
	return Write{}, ErrChanged
}

func lockedPatch(before client.Object) client.Patch {
	return client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
}

// Delete asks for obj to be deleted, and spares a newer object of its name.
// It is no error if obj is gone or replaced.
func (s *Store) Delete(ctx context.Context, obj client.Object) error {
	uid := obj.GetUID()
	err := s.client.Delete(ctx, obj, client.Preconditions{UID: &uid}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	class := errclass.Of(err)
	if class == errclass.NotFound || class == errclass.Conflict { // A failed precondition is a Conflict.
		return nil
	}
	return err
}
