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

	"github.com/safedelete/safedelete/errclass/cloud"
	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/siblings"
	"github.com/safedelete/safedelete/finalize/internal/uninstall"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/internal/throttle"
	"github.com/safedelete/safedelete/retry"
)

// Finalizer guards objects of type T. Make one at set-up, with [New] or
// [NewAround]. It is safe for concurrent use.
type Finalizer[T client.Object] struct {
	engine *engine.Engine
	// family is set by NewSiblings.
	family *siblings.Group
}

// New returns a Finalizer for [Finalizer.Guard], or an error that names what is wrong with cfg.
func New[T client.Object](cfg Config[T]) (*Finalizer[T], error) {
	if cfg.Plan == nil {
		return nil, errors.New("finalize: Plan is required; to give the steps in each pass, use NewAround")
	}
	return newFinalizer(cfg)
}

func newFinalizer[T client.Object](cfg Config[T]) (*Finalizer[T], error) {
	cfg = cfg.withManager()
	if err := cfg.validate(); err != nil {
		return nil, fmt.Errorf("finalize: %w", err)
	}
	settings := engine.Settings{
		Store:         apistore.New(cfg.Client, cfg.APIReader, cfg.SaveByUpdate),
		Policy:        retry.Policy{Classifier: cfg.Classifier.With(cloud.All), Poll: cfg.Poll},
		Recorder:      report.Recorder{Core: cfg.Recorder, Events: cfg.EventsRecorder},
		Throttle:      (*throttle.Quotas)(cmp.Or(cfg.Throttle, &retry.Throttle{})),
		Waits:         &throttle.Waits{},
		Timeout:       cmp.Or(cfg.Timeout, 5*time.Minute),
		Deadline:      cfg.Deadline,
		IgnoreCluster: cfg.IgnoreCluster || cfg.Pause != nil && cfg.Pause.IgnoresCluster(),
	}
	settings.CRDs = uninstall.NewDetector(uninstall.ByReadingCRDs(cfg.APIReader, cfg.Client.RESTMapper))
	if !object.IsNil(cfg.Manager) {
		settings.CRDs = uninstall.NewDetector(uninstall.ByDiscovery(cfg.Manager))
	}
	kind, err := apistore.KindOf(settings.Store, cfg.Kind)
	if err != nil {
		return nil, fmt.Errorf("finalize: %w", err)
	}
	e, err := engine.New(settings, engine.Spec{
		Kind:           kind,
		Finalizer:      apistore.FinalizerNames{Current: cfg.Name, Former: slices.Clone(cfg.FormerNames)},
		Pause:          cfg.Pause,
		Instance:       annotation.Normalize(cfg.Instance),
		Plan:           bindPlan(cfg.Plan),
		Input:          inputRules(cfg.IgnoreChanges),
		Conditions:     conditionsOf(cfg.Conditions, cfg.SetCondition),
		MarkNotReady:   cfg.MarkNotReady,
		Filter:         cfg.Filter,
		Precondition:   untypedCheck(cfg.Precondition),
		LateFinalizer:  cfg.LateFinalizer,
		Account:        untypedWithContext(cfg.Account),
		DeletionPolicy: untyped(cfg.DeletionPolicy),
		CreateWindow:   cmp.Or(cfg.CreateWindow, time.Minute),
		SamePass:       cfg.SamePass,
	})
	if err != nil {
		return nil, fmt.Errorf("finalize: %w", err)
	}
	return &Finalizer[T]{engine: e}, nil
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
	switch {
	case object.IsNil(obj):
		return nilObject(ctx, f.engine)
	case f.family != nil:
		return misuse(ctx, f.engine, "this Finalizer was given to NewSiblings: call ReconcileMember in place of Guard")
	case f.engine.Spec.Plan == nil:
		return misuse(ctx, f.engine, needsPlan("Guard"))
	}
	return Outcome{f.engine.Guard(ctx, obj)}
}

// Rollback runs the plan on an object that is not being deleted, to undo a
// provisioning that has failed. The finalizer stays. It proceeds once every
// step is done; keep the IDs of the resources until then.
//
// It works from the stored object, and requeues if obj is not that version: so
// store the decision and the IDs, and roll back in the next pass. It waits
// while the object is paused or to be retained, and never gives up on a step.
func (f *Finalizer[T]) Rollback(ctx context.Context, obj T) Outcome {
	switch {
	case object.IsNil(obj):
		return nilObject(ctx, f.engine)
	case f.engine.Spec.Plan == nil:
		return misuse(ctx, f.engine, needsPlan("Rollback"))
	case object.Deleting(obj):
		return misuse(ctx, f.engine, "Rollback was called on an object that is being deleted: call Guard first, and return unless it proceeds")
	}
	return Outcome{f.engine.RollBack(ctx, obj)}
}

// Release cleans up an object that stays, but is no longer this controller's,
// such as a Service whose type has changed. Call it in place of Guard. It runs
// the plan and then removes the finalizer, and never proceeds. It costs nothing
// if obj has no finalizer, or is another [Config.Instance]'s, and requeues if obj is not the stored version.
func (f *Finalizer[T]) Release(ctx context.Context, obj T) Outcome {
	switch {
	case object.IsNil(obj):
		return nilObject(ctx, f.engine)
	case f.engine.Spec.Plan == nil:
		return misuse(ctx, f.engine, needsPlan("Release"))
	case f.family != nil:
		return misuse(ctx, f.engine, "this Finalizer was given to NewSiblings, and Release knows nothing of the parent")
	case f.engine.Spec.Instance == "":
		return misuse(ctx, f.engine, "Release needs Config.Instance, so that it leaves alone what another instance of the controller has made")
	}
	return Outcome{f.engine.Disown(ctx, obj)}
}

func needsPlan(method string) string {
	return method + " needs a Plan, and this Finalizer was made by NewAround"
}

// Watch returns a source, for the builder's WatchesRawSource, that wakes the
// controller as soon as a Cluster is unpaused, or a replace wipes the finalizer.
// It wakes only objects that the Finalizer has been given before.
// It also records what is left behind when someone removes the finalizer by
// hand. Without it, a paused object is looked at once a minute, and one that
// someone else removes stays in the metrics for half an hour. Give it
// mgr.GetCache(). The controller fails to start if a cache that the source
// needs cannot sync.
func (f *Finalizer[T]) Watch(informers cache.Cache) source.Source {
	return f.engine.Watches.Source(informers)
}
