package finalize

import (
	"context"
	"errors"
	"reflect"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize/internal/plan"
)

// Func makes a step of an existing method that returns only when its work is
// done. Only a nil error finishes it: a NotFound from somewhere inside a method
// proves nothing about the rest of it, so that holds the object like any other error.
//
// A method that returns a reconcile.Result is no step, since an empty result may
// mean that a task is still running. Run such a method in [Finalizer.Around].
func Func[F func() error | func(context.Context) error](name string, method F) Step {
	step := Step{Name: name, Immediate: true, onlySuccess: true}
	if reflect.ValueOf(method).IsNil() {
		return step // The plan is then reported as invalid.
	}
	switch method := any(method).(type) {
	case func() error:
		step.Delete = func(context.Context) error { return method() }
	case func(context.Context) error:
		step.Delete = method
	}
	return step
}

// Each makes a step that deletes a list of resources. Each ID is done when
// deleteOne returns a NotFound for it or, if you set [Step.Immediate], nil. One
// that fails does not keep the others from being tried.
//
// An ID must mean the same resource in every pass, since polls skip those that
// are gone. The IDs appear in conditions.
func Each[ID ~string](name string, ids []ID, deleteOne func(ctx context.Context, id ID) error) Step {
	return EachObserved(name, ids, deleteOne, nil)
}

// EachObserved is [Each] with a [Step.Observe] for each ID.
func EachObserved[ID ~string](name string, ids []ID, deleteOne func(ctx context.Context, id ID) error, observeOne func(ctx context.Context, id ID) (Presence, error)) Step {
	if deleteOne == nil {
		return Step{Name: name} // The plan is then reported as invalid.
	}
	items := make([]plan.Item, len(ids))
	for i, id := range ids {
		items[i] = plan.Item{ID: string(id), Label: string(id), Delete: func(ctx context.Context) error { return deleteOne(ctx, id) }}
		if observeOne != nil {
			items[i].Observe = func(ctx context.Context) (plan.Presence, error) {
				presence, err := observeOne(ctx, id)
				return plan.Presence(presence), err
			}
		}
	}
	return Step{Name: name, each: items}
}

// NotFoundIsGone lets a NotFound from the Kubernetes API finish a step. Use it
// on the one request that is about the step's own object, such as a Node:
//
//	return finalize.NotFoundIsGone(workloadCluster.Delete(ctx, node))
//
// It returns any other error as it is.
func NotFoundIsGone(err error) error {
	if !errclass.IsNotFound(err) {
		return err
	}
	return errclass.Mark(errors.New(err.Error()), errclass.NotFound)
}
