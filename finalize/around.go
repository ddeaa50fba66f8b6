package finalize

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/internal/object"
)

// NewAround returns a Finalizer for [Finalizer.Around], or an error that names
// what is wrong with cfg. It takes no Plan: the steps come from each pass.
func NewAround[T client.Object](cfg Config[T]) (*Finalizer[T], error) {
	if cfg.Plan != nil {
		return nil, errors.New("finalize: NewAround takes no Plan: give the steps to Pass.CleanUp, or use New and Guard")
	}
	return newFinalizer(cfg)
}

// Around runs the controller's own function, with Guard's work on both sides of
// it. It is for reconcilers whose cleanup needs what they build in each pass,
// such as a scope. Make the Finalizer with [NewAround].
//
//	return r.servers.Around(ctx, server, r.reconcile).Result()
//
// The function is not called on an object that is paused, or is deleting and
// has no finalizer. For an object that stays, it gets obj once the finalizer is
// stored, and its error goes through retry.Result.
//
// In a deletion it gets the live object, which it may change and save, and must
// call [Pass.CleanUp]. The finalizer is removed after it has returned, if the
// steps were done and it returned neither an error nor a requeue. It is not
// called on an object that is to be retained.
//
// The outcome never proceeds: all that could be done has been.
func (f *Finalizer[T]) Around(ctx context.Context, obj T, fn func(ctx context.Context, obj T, pass *Pass) (reconcile.Result, error)) Outcome {
	switch {
	case object.IsNil(obj):
		return nilObject(ctx, f.engine)
	case fn == nil:
		return misuse(ctx, f.engine, "the function given to Around is nil")
	case f.engine.Spec.Plan != nil:
		return misuse(ctx, f.engine, "this Finalizer has a Plan: call Guard, or make it with NewAround")
	case f.family != nil:
		return misuse(ctx, f.engine, "this Finalizer was given to NewSiblings: call the Around of Siblings")
	}
	return Outcome{f.engine.Around(ctx, obj, func(ctx context.Context, obj client.Object, pass engine.Pass) (reconcile.Result, error) {
		return fn(ctx, obj.(T), &Pass{pass: pass})
	})}
}
