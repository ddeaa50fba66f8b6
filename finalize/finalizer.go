package finalize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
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
	k := &keeper{
		store: store{
			names:  names{cfg.Name, slices.Clone(cfg.FormerNames)},
			client: cfg.Client, reader: cfg.APIReader, useUpdate: cfg.SaveByUpdate,
		},
		kind:           of,
		plan:           planOf(cfg.Plan),
		conditions:     typed(cfg.Conditions),
		pause:          cfg.Pause,
		policy:         retry.Policy{Classifier: cfg.Classifier, Poll: cfg.Poll},
		timeout:        cmp.Or(cfg.Timeout, 5*time.Minute),
		samePass:       cfg.SamePass,
		recorder:       report.Recorder{Core: cfg.Recorder, Events: cfg.EventsRecorder},
		createWindow:   cmp.Or(cfg.CreateWindow, time.Minute),
		deletionPolicy: typed(cfg.DeletionPolicy),
		deadline:       cfg.Deadline,
	}
	if cfg.Account != nil {
		k.account = func(ctx context.Context, obj client.Object) (string, error) { return cfg.Account(ctx, obj.(T)) }
	}
	return &Finalizer[T]{k}, nil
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
	if k.hasSiblings {
		return k.held(ctx, refused(reasonInvalidPlan, errors.New("this Finalizer was given to NewSiblings: call ReconcileMember in place of Guard")))
	}
	if !object.Deleting(obj) {
		if _, out := k.admit(ctx, obj); !out.proceed {
			return out
		}
		return k.protect(ctx, obj)
	}
	live, state, out := k.refresh(ctx, obj)
	if out.proceed {
		out = k.finish(ctx, live, state, k.cleanUp(ctx, live, orders{}))
	}
	return k.observe(ctx, obj, out)
}

// Rollback runs the plan on an object that is not being deleted, to undo a
// provisioning that has failed. The finalizer stays. It proceeds once every
// step is done; keep the IDs of the resources until then.
//
// It works from the stored object, and requeues if obj is not that version: so
// store the decision and the IDs, and roll back in the next pass. It waits
// while the object is paused or to be retained, and never gives up on a step.
func (f *Finalizer[T]) Rollback(ctx context.Context, obj T) Outcome {
	k := f.k
	switch {
	case object.IsNil(obj):
		return k.held(ctx, refused(reasonAPIError, errNilObject))
	case !k.on(obj):
		return k.again(ctx, "the object does not show the finalizer yet")
	}
	live, _, out := k.refresh(ctx, obj)
	if !out.proceed {
		return out
	}
	switch o, err := k.ordersOf(ctx, live); {
	case live.GetResourceVersion() != obj.GetResourceVersion():
		return k.again(ctx, "the cache is behind")
	case err != nil:
		return k.held(ctx, refused(reasonInvalidValue, err))
	case o.skip != "":
		return k.held(ctx, pending(reasonWaiting, "the deletion policy is retain, so nothing is rolled back"))
	}
	if c := (&run{keeper: k, obj: live, strict: true}).execute(ctx); c.blockers != nil {
		return k.held(ctx, c.blockers...)
	}
	return out
}

// Watch returns a source, for the builder's WatchesRawSource, that wakes the
// controller as soon as a Cluster is unpaused. Without it, a paused object is
// looked at once a minute, and one that someone else removes stays in the
// metrics for half an hour. Give it mgr.GetCache().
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

// typed adapts a function of the caller's type. Nil stays nil.
func typed[T client.Object, R any](fn func(T) R) func(client.Object) R {
	if fn == nil {
		return nil
	}
	return func(obj client.Object) R { return fn(obj.(T)) }
}
