package finalize

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/resources"
	"github.com/safedelete/safedelete/internal/object"
)

// Declared creates and deletes one sort of [Resource]. It is all that a service
// layer needs for that, and is safe for concurrent use.
type Declared[T client.Object, R any] struct {
	sort     *resources.Sort[R]
	resource Resource[T, R]
}

// Declare tells a Finalizer of a sort of resource. Call it at set-up, before the
// Finalizer is used. From then on, no object is released while it has one.
// For [Finalizer.Around], the functions may be left to [Declared.With].
func Declare[T client.Object, R any](f *Finalizer[T], resource Resource[T, R]) (*Declared[T, R], error) {
	switch {
	case f == nil:
		return nil, errors.New("finalize: the Finalizer is nil")
	case f.engine.Spec.Plan != nil && !resource.isWhole():
		return nil, fmt.Errorf("finalize: resource %.63q needs Find, Describe, Create and Delete", resource.Name)
	}
	sort, err := resources.Declare(f.engine, resource.untyped())
	if err != nil {
		return nil, fmt.Errorf("finalize: resource: %w", err)
	}
	return &Declared[T, R]{sort: sort, resource: resource}, nil
}

// With returns d with the functions that are set in calls, for one pass: they may be methods of the
// pass's scope, or use what an earlier Ensure has returned. It takes no other field from calls.
// If Find is given only here, the function of [Finalizer.Around] must give the Step to CleanUp.
func (d *Declared[T, R]) With(calls Resource[T, R]) *Declared[T, R] {
	r := d.resource
	if calls.Want != nil {
		r.Want = calls.Want
	}
	if calls.Find != nil {
		r.Find = calls.Find
	}
	if calls.Describe != nil {
		r.Describe = calls.Describe
	}
	if calls.Create != nil {
		r.Create = calls.Create
	}
	if calls.Delete != nil {
		r.Delete = calls.Delete
	}
	if calls.Await != nil {
		r.Await = calls.Await
	}
	if calls.Adopt != nil {
		r.Adopt = calls.Adopt
	}
	return &Declared[T, R]{sort: d.sort.With(r.untyped()), resource: r}
}

func (r Resource[T, R]) isWhole() bool {
	return r.Find != nil && r.Describe != nil && r.Create != nil && r.Delete != nil
}

// Ensure returns the resources that obj wants, in that order, and creates those that
// are missing. Call it after Guard has proceeded. It records each create first,
// so a lost reply or a crash makes no second resource, and no deletion misses
// the first. It never deletes. Of several resources, it takes the new ones first, and
// waits a few seconds for a Find that is throttled, so that a long list gets through.
//
// End the pass with any error, through retry.Result or a terminal.Handler. It is:
//
//   - a wait, while a create is running or too recent for absence to be believed;
//   - of class AlreadyExists, if Find shows only what is not the object's own;
//   - the terminal state InstanceNotFound, if Want gives an ID and that resource is gone.
//
// To spare the quota, it repeats some errors without a call for a quarter of [Config.CreateWindow], unless
// the spec changes: a failed create, a denied or invalid request, and a resource that is another's.
// After a throttled create, it makes no call until the window is over.
//
// In memory it sets [ConditionRecordsCopied] on obj, if there are conditions, and
// changes the rest only with [Config.SaveByUpdate].
func (d *Declared[T, R]) Ensure(ctx context.Context, obj T) ([]R, error) {
	if object.IsNil(obj) {
		return nil, fmt.Errorf("finalize: %w", errNilObject)
	}
	return d.sort.Ensure(ctx, obj)
}

// Prune deletes the resources that were made for obj, and that it no longer wants.
// It returns a wait until they are gone. It makes no request if there are none, and
// deletes nothing while obj is retained. Without it, they go with the object.
func (d *Declared[T, R]) Prune(ctx context.Context, obj T) error {
	if object.IsNil(obj) {
		return fmt.Errorf("finalize: %w", errNilObject)
	}
	return d.sort.Prune(ctx, obj)
}

// Step returns the step that deletes the object's resources of this sort: those
// in its record, and those that its spec wants. Put it in the plan. If the plan has
// steps of its own for them instead, the release still waits until they are gone.
func (d *Declared[T, R]) Step() Step { return Step{declared: d.sort.Step} }

// untyped adapts the functions to package resources, which has no type of object.
func (r Resource[T, R]) untyped() resources.Spec[R] {
	spec := resources.Spec[R]{
		Name: r.Name, Untagged: r.Untagged, Idempotent: r.Idempotent, LacksFunctions: !r.isWhole(),
		Want:     r.wanted,
		Describe: func(resource R) resources.Description { return resources.Description(r.Describe(resource)) },
		Find: func(ctx context.Context, call resources.Call) ([]R, error) {
			return r.Find(ctx, call.Obj.(T), entryOf(call))
		},
		Create: func(ctx context.Context, call resources.Call) (R, error) {
			return r.Create(ctx, call.Obj.(T), entryOf(call))
		},
		Delete: func(ctx context.Context, call resources.Call, resource R) error {
			return r.Delete(ctx, call.Obj.(T), resource)
		},
	}
	if r.Await != nil {
		spec.Await = func(ctx context.Context, call resources.Call) (bool, error) {
			return r.Await(ctx, call.Obj.(T), entryOf(call))
		}
	}
	if r.Adopt != nil {
		spec.Adopt = func(ctx context.Context, call resources.Call, resource R) (bool, error) {
			return r.Adopt(ctx, call.Obj.(T), resource)
		}
	}
	return spec
}

func (r Resource[T, R]) wanted(ctx context.Context, obj client.Object) ([]annotation.Entry, error) {
	if r.Want == nil {
		return []annotation.Entry{{}}, nil
	}
	wanted, err := r.Want(ctx, obj.(T))
	entries := make([]annotation.Entry, len(wanted))
	for i, entry := range wanted {
		entries[i] = annotation.Entry{Key: entry.Key, Locator: entry.Locator, ID: entry.ID}
	}
	return entries, err
}

func entryOf(call resources.Call) Entry {
	return Entry{Key: call.Entry.Key, Locator: call.Entry.Locator, ID: call.Entry.ID, Operation: call.Entry.Operation, Token: call.Token}
}
