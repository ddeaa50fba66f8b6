package finalize

import (
	"bytes"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

// writeAttempts bounds the writes of one pass that lose to other writers.
const writeAttempts = 3

var (
	errGone    = errors.New("the object no longer exists")
	errChanged = errclass.Verdict{Class: errclass.Conflict, Code: "ObjectChanged"}.
			Mark(errors.New("the object changed after it was read"))
)

// store reads objects live and writes one finalizer. It never changes the
// objects that it is given.
type store struct {
	names
	client    client.Client
	reader    client.Reader
	useUpdate bool
}

// get reads the object with the given key into blank, or returns errGone.
func (s store) get(ctx context.Context, key client.ObjectKey, blank client.Object) error {
	err := s.reader.Get(ctx, key, blank)
	if errclass.IsNotFound(err) {
		return errGone
	}
	return err
}

// live returns the current version of view, or errGone if it was removed or replaced.
func (s store) live(ctx context.Context, view client.Object) (client.Object, error) {
	live := object.Blank(view)
	if err := s.get(ctx, client.ObjectKeyFromObject(view), live); err != nil {
		return nil, err
	}
	if live.GetUID() != view.GetUID() {
		return nil, errGone
	}
	return live, nil
}

// add stores the finalizer. It returns the version that it wrote over and the
// one that it wrote; the latter is nil if the finalizer was there already.
func (s store) add(ctx context.Context, view client.Object) (before, after client.Object, err error) {
	if s.useUpdate { // The view may hold changes that are the caller's to save.
		if view, err = s.live(ctx, view); err != nil {
			return nil, nil, err
		}
	}
	for range writeAttempts {
		if object.Deleting(view) || pause.Of(view, nil) != pause.Active {
			break
		}
		if s.upToDate(view) {
			return view, nil, nil
		}
		patch := addPatch(view, s.with(view))
		after, err := s.write(ctx, view, s.with(view), client.RawPatch(types.JSONPatchType, patch))
		if err == nil || !maybeStale(err) {
			return view, after, err
		}
		live, readErr := s.live(ctx, view)
		if readErr != nil {
			return nil, nil, readErr
		}
		// A failed JSON patch test is a bare 422, like a real rejection. It
		// was a real one if a fresh view gives the same patch.
		unchanged := bytes.Equal(patch, addPatch(live, s.with(live))) && !object.Deleting(live) && pause.Of(live, nil) == pause.Active
		if unchanged && errclass.Of(err) != errclass.Conflict {
			return nil, nil, err
		}
		view = live
	}
	return nil, nil, errChanged
}

// release removes the finalizer from the version that cleanup read, or from a
// later one that would have given the same plan. It returns what is stored
// now, which is nil if the object is gone.
func (s store) release(ctx context.Context, read client.Object) (client.Object, error) {
	view := read
	for range writeAttempts {
		rest := s.without(view)
		after, err := s.write(ctx, view, rest, client.RawPatch(types.MergePatchType, releasePatch(view, rest)))
		if err == nil && object.Deleting(view) && len(rest) == 0 {
			return nil, nil
		}
		if err == nil || !maybeStale(err) {
			return after, err
		}
		live, readErr := s.live(ctx, view)
		switch {
		case errors.Is(readErr, errGone):
			return nil, nil
		case readErr != nil:
			return nil, readErr
		case !s.on(live):
			return live, nil
		case live.GetResourceVersion() == view.GetResourceVersion():
			return nil, err
		case !samePlanInput(read, live):
			return nil, errChanged
		}
		view = live
	}
	return nil, errChanged
}

// edit applies change to a copy of the live object and stores that, or its
// status, under an optimistic lock. It returns both versions.
func (s store) edit(ctx context.Context, view client.Object, status bool, change func(client.Object) error) (before, after client.Object, err error) {
	for range writeAttempts {
		if before, err = s.live(ctx, view); err != nil {
			return nil, nil, err
		}
		after = object.Copy(before)
		if err = change(after); err != nil || equality.Semantic.DeepEqual(before, after) {
			return before, after, err
		}
		switch patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}); {
		case status && s.useUpdate:
			err = s.client.Status().Update(ctx, after)
		case status:
			err = s.client.Status().Patch(ctx, after, patch)
		case s.useUpdate:
			err = s.client.Update(ctx, after)
		default:
			err = s.client.Patch(ctx, after, patch)
		}
		if errclass.Of(err) != errclass.Conflict {
			return before, after, err
		}
	}
	return nil, nil, errChanged
}

func (s store) write(ctx context.Context, view client.Object, finalizers []string, patch client.Patch) (client.Object, error) {
	if s.useUpdate {
		after := object.Copy(view)
		after.SetFinalizers(finalizers)
		return after, s.client.Update(ctx, after)
	}
	after := object.Blank(view)
	after.SetNamespace(view.GetNamespace())
	after.SetName(view.GetName())
	return after, s.client.Patch(ctx, after, patch)
}

// maybeStale reports whether a write may have failed because its view was old.
// A NotFound may also come from a webhook, so only a read confirms it.
func maybeStale(err error) bool {
	class := errclass.Of(err)
	return class == errclass.Conflict || class == errclass.Invalid || class == errclass.NotFound || class == errclass.Unknown
}
