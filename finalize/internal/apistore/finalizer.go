package apistore

import (
	"bytes"
	"context"
	"errors"
	"maps"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/object"
)

// Annotate returns the annotations that go with a change of obj's finalizers. An empty value is one to remove.
type Annotate func(obj client.Object) (map[string]string, error)

// AddFinalizer stores the finalizer and the annotations in one write, unless the object is deleting
// or isActive rejects it. The result has no After if the object had all that already.
func (s *Store) AddFinalizer(ctx context.Context, view client.Object, names FinalizerNames, isActive func(client.Object) bool, annotate Annotate) (Write, error) {
	if s.useUpdate { // The view may hold changes that are the caller's to save.
		live, err := s.Reload(ctx, view)
		if err != nil {
			return Write{}, err
		}
		view = live
	}
	var refusal error
	var refused []byte
	for range writeAttempts {
		if object.Deleting(view) || !isActive(view) {
			return Write{}, ErrChanged
		}
		annotations, err := annotate(view)
		if err != nil {
			return Write{}, err
		}
		edit := metadataEdit{finalizers: view.GetFinalizers(), annotations: annotations}
		if !names.UpToDateOn(view) {
			edit.finalizers = names.AddedTo(view)
		} else if annotations == nil {
			return Write{Before: view}, nil
		}
		// A failed JSON patch test is a bare 422, like a real rejection. It
		// was a real one if a fresh view gives the same tests.
		tests := addTests(view, edit)
		if bytes.Equal(marshal(tests), refused) && errclass.Of(refusal) != errclass.Conflict {
			return Write{}, refusal
		}

		after, err := s.editMetadata(ctx, view, edit, client.RawPatch(types.JSONPatchType, marshal(append(tests, addChanges(view, edit)...))))
		if err == nil && (!names.PresentOn(after) || !edit.hasAnnotationsOn(after)) {
			return Write{}, ErrUndone
		}
		if err == nil {
			return Write{Before: view, After: after}, nil
		}
		if !mayBeStale(err) {
			return Write{}, err
		}
		refusal, refused = err, marshal(tests)
		view, err = s.Reload(ctx, view)
		if err != nil {
			return Write{}, err
		}
	}
	return Write{}, ErrChanged
}

// metadataEdit is the list of finalizers to store, and the annotations to change.
type metadataEdit struct {
	finalizers  []string
	annotations map[string]string
}

func (e metadataEdit) appliedTo(annotations map[string]string) map[string]string {
	edited := map[string]string{}
	maps.Copy(edited, annotations)
	for key, value := range e.annotations {
		edited[key] = value
		if value == "" {
			delete(edited, key)
		}
	}
	return edited
}

func (e metadataEdit) hasAnnotationsOn(obj client.Object) bool {
	for key, value := range e.annotations {
		if obj.GetAnnotations()[key] != value {
			return false
		}
	}
	return true
}

// RemoveFinalizer takes the finalizer off the version that was read. If the
// object has been written since, it goes on only if mayRelease accepts the live
// version, and otherwise returns ErrChanged. It returns what is stored now,
// which is nil if the object is gone.
func (s *Store) RemoveFinalizer(ctx context.Context, read client.Object, names FinalizerNames, annotate Annotate, mayRelease func(live client.Object) bool) (client.Object, error) {
	view := read
	for range writeAttempts {
		annotations, err := annotate(view)
		if err != nil {
			return nil, err
		}
		edit := metadataEdit{finalizers: names.RemovedFrom(view), annotations: annotations}
		after, writeErr := s.editMetadata(ctx, view, edit, client.RawPatch(types.MergePatchType, removePatch(view, edit)))
		if writeErr == nil {
			return s.storedAfterRemoval(ctx, view, after, names)
		}
		if !mayBeStale(writeErr) {
			return nil, writeErr
		}

		live, err := s.Reload(ctx, view)
		switch {
		case errors.Is(err, ErrGone):
			return nil, nil
		case err != nil:
			return nil, err
		case !names.PresentOn(live):
			return live, nil
		case live.GetResourceVersion() == view.GetResourceVersion():
			return nil, writeErr // The view was current, so the rejection was real.
		case !mayRelease(live):
			return nil, ErrChanged
		}
		view = live
	}
	return nil, ErrChanged
}

// editMetadata sends patch or, by Update, does what it would.
func (s *Store) editMetadata(ctx context.Context, view client.Object, edit metadataEdit, patch client.Patch) (client.Object, error) {
	if s.useUpdate {
		after := object.Copy(view)
		after.SetFinalizers(edit.finalizers)
		after.SetAnnotations(edit.appliedTo(after.GetAnnotations()))
		err := s.client.Update(ctx, after)
		return after, err
	}
	after := object.Blank(view)
	after.SetNamespace(view.GetNamespace())
	after.SetName(view.GetName())
	err := s.client.Patch(ctx, after, patch)
	return after, err
}

// mayBeStale reports whether a write may have failed because its view was old.
// A NotFound may also come from a webhook, so only a read confirms it.
func mayBeStale(err error) bool {
	class := errclass.Of(err)
	return class == errclass.Conflict || class == errclass.Invalid || class == errclass.NotFound || class == errclass.Unknown
}

// ForceRemoveFinalizer is RemoveFinalizer for an object that never stops
// changing. It works from a live read that mayRelease accepts, and gives way
// only to a change of the UID, the finalizers or the pinned annotations.
// By Update it cannot be that selective.
func (s *Store) ForceRemoveFinalizer(ctx context.Context, view client.Object, names FinalizerNames, pinned []string, annotate Annotate, mayRelease func(live client.Object) bool) (client.Object, error) {
	writeErr := ErrChanged
	for range writeAttempts {
		live, err := s.Reload(ctx, view)
		switch {
		case errors.Is(err, ErrGone):
			return nil, nil
		case err != nil:
			return nil, err
		case !names.PresentOn(live):
			return live, nil
		case !mayRelease(live):
			return nil, ErrChanged
		}
		annotations, err := annotate(live)
		if err != nil {
			return nil, err
		}
		edit := metadataEdit{finalizers: names.RemovedFrom(live), annotations: annotations}
		var after client.Object
		after, writeErr = s.editMetadata(ctx, live, edit, client.RawPatch(types.JSONPatchType, forcePatch(live, edit, pinned)))
		if writeErr == nil {
			return s.storedAfterRemoval(ctx, live, after, names)
		}
		if !mayBeStale(writeErr) {
			break
		}
	}
	return nil, writeErr
}

// storedAfterRemoval judges the reply to a removal, and returns nil if the object is gone.
func (s *Store) storedAfterRemoval(ctx context.Context, before, reply client.Object, names FinalizerNames) (client.Object, error) {
	if names.PresentOn(reply) {
		// The reply to a write that ends the object may show it as it was.
		live, err := s.Reload(ctx, before)
		switch {
		case errors.Is(err, ErrGone):
			return nil, nil
		case err != nil:
			return nil, err
		case names.PresentOn(live):
			return nil, ErrUndone
		}
		reply = live
	}
	if object.Deleting(before) && len(reply.GetFinalizers()) == 0 {
		return nil, nil
	}
	return reply, nil
}
