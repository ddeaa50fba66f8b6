package finalize

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
	"github.com/safedelete/safedelete/retry"
)

// Finalizer guards objects of type T. Make one at set-up, with [New]. It is
// safe for concurrent use.
type Finalizer[T client.Object] struct{ k *keeper }

// New returns a Finalizer, or an error that names what is wrong with cfg.
func New[T client.Object](cfg Config[T]) (*Finalizer[T], error) {
	err := cfg.validate()
	if err == nil && cfg.Pause == nil {
		cfg.Pause, err = pause.New(pause.Config{Client: cfg.Client, APIReader: cfg.APIReader})
	}
	var of kind
	if err == nil {
		of, err = kindFor(cfg.Client, cfg.Kind, cfg.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("finalize: %w", err)
	}
	return &Finalizer[T]{&keeper{
		store: store{
			names:  names{cfg.Name, slices.Clone(cfg.FormerNames)},
			client: cfg.Client, reader: cfg.APIReader, useUpdate: cfg.UseUpdate,
		},
		kind:       of,
		plan:       planOf(cfg.Plan),
		conditions: conditionsOf(cfg.Conditions),
		pause:      cfg.Pause,
		policy:     retry.Policy{Classifier: cfg.Classifier, Poll: cfg.Poll},
		timeout:    cmp.Or(cfg.Timeout, 5*time.Minute),
		samePass:   cfg.SamePass,
	}}, nil
}

// Guard goes at the top of Reconcile, right after the object is read.
//
// If obj is not deleting, Guard stores the finalizer, and proceeds unless obj
// is paused or the finalizer was only just added. If obj is deleting, Guard
// runs the plan, removes the finalizer once that is done, and never proceeds.
//
// Guard neither saves nor discards the caller's changes to obj. When it
// proceeds, it sets Paused=False in memory, if it has [Config.Conditions].
func (f *Finalizer[T]) Guard(ctx context.Context, obj T) Outcome {
	k := f.k
	if object.IsNil(obj) {
		return k.held(ctx, refused(reasonAPIError, errNilObject))
	}
	if !object.Deleting(obj) {
		if _, out := k.admit(ctx, obj); !out.proceed {
			return out
		}
		return k.protect(ctx, obj)
	}
	live, state, out := k.refresh(ctx, obj)
	if !out.proceed {
		return out
	}
	return k.finish(ctx, live, state, k.cleanUp(ctx, live))
}

// Rollback runs the plan on an object that is not being deleted, to undo a
// provisioning that has failed. The finalizer stays. It proceeds once every
// step is done; keep the IDs of the resources until then. Like a deletion, it
// works from the stored object, and not while that is paused.
func (f *Finalizer[T]) Rollback(ctx context.Context, obj T) Outcome {
	k := f.k
	if object.IsNil(obj) {
		return k.held(ctx, refused(reasonAPIError, errNilObject))
	}
	live, _, out := k.refresh(ctx, obj)
	if !out.proceed {
		return out
	}
	if blockers := k.cleanUp(ctx, live); blockers != nil {
		return k.held(ctx, blockers...)
	}
	return out
}

// Watch returns a source, for the builder's WatchesRawSource, that wakes the
// controller as soon as a Cluster is unpaused. Without it, a paused object is
// looked at once a minute. Give it mgr.GetCache().
func (f *Finalizer[T]) Watch(informers cache.Cache) source.Source {
	return f.k.watch(informers)
}

func planOf[T client.Object](plan func(context.Context, T) ([]Step, error)) func(context.Context, client.Object) ([]Step, error) {
	return func(ctx context.Context, obj client.Object) ([]Step, error) {
		if plan == nil {
			return nil, nil
		}
		return plan(ctx, obj.(T))
	}
}

func conditionsOf[T client.Object](get func(T) *[]metav1.Condition) func(client.Object) *[]metav1.Condition {
	if get == nil {
		return nil
	}
	return func(obj client.Object) *[]metav1.Condition { return get(obj.(T)) }
}
