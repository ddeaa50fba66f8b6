package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/census"
	"github.com/safedelete/safedelete/finalize/internal/memory"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/finalize/internal/records"
	"github.com/safedelete/safedelete/finalize/internal/telemetry"
	"github.com/safedelete/safedelete/finalize/internal/uninstall"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/internal/throttle"
	"github.com/safedelete/safedelete/pause"
	"github.com/safedelete/safedelete/retry"
)

// Engine keeps one finalizer on one kind of object. A Finalizer has one. Siblings
// and Hold each add one, for the parents and for the dependencies.
type Engine struct {
	Spec     Spec
	Settings Settings

	Conditions conditionWriter
	Pauses     pauses
	Records    *records.Keeper
	Reporter   *telemetry.Reporter
	Watches    *watches
	memory     *memory.Table[Memory]
	// pausedInCleanup has the objects whose cleanup a pause has stopped.
	pausedInCleanup *memory.Table[struct{}]
	// betweenWrites has the resourceVersion of a new object after its finalizer, and before its first status.
	betweenWrites *memory.Table[string]

	// nextSweep is in Unix seconds.
	nextSweep atomic.Int64

	// Declare, NewHold and NewSiblings set the rest, at set-up.
	declared      []declaredResource
	declaredNames []string
	Holds         []Dependency
	// Parents is the engine of the objects' parents, if they have any.
	Parents *Engine
	// RelatedKinds has the kind of the parents or of the members, whose uninstall is no order to destroy.
	RelatedKinds []schema.GroupVersionKind
	// AddParent lets a member's parent stop the cleanup of a member that stays.
	AddParent func(context.Context, *CleanupSpec) blocker.List
	// HasMembers reports, of a parent, whether the cache shows a member with its finalizer.
	HasMembers func(context.Context, client.Object) bool
	// AlsoOnForcedRemoval is given the last version that had the finalizer, and any later one with which the object went.
	AlsoOnForcedRemoval func(context.Context, client.Object)
	// AlsoForget frees what is remembered of an object's cleanup outside the engine.
	AlsoForget func(types.UID)
}

// Dependency is something that a cleanup will need, such as a Secret.
type Dependency interface {
	// Acquire keeps it for user, or returns why it cannot. It is not released before done is called.
	Acquire(ctx context.Context, user client.Object) (done func(), _ error)
	// HeldFor returns the finalizer that keeps it for user, and its key, if user has one.
	HeldFor(ctx context.Context, user client.Object) (finalizer string, key client.ObjectKey, found bool)
	// LookUp returns what user's record must say of it, under that finalizer. The finalizer is empty if user names it itself.
	LookUp(ctx context.Context, user client.Object) (finalizer, found string, _ error)
	// AcquireFound is Acquire for what LookUp has returned.
	AcquireFound(ctx context.Context, user client.Object, found string) (done func(), _ error)
}

// Settings are those of a Finalizer that also apply to its parents and dependencies.
type Settings struct {
	Store         *apistore.Store
	Policy        retry.Policy
	Recorder      report.Recorder
	CRDs          *uninstall.Detector
	Throttle      *throttle.Quotas
	Waits         *throttle.Waits
	Timeout       time.Duration
	Deadline      time.Duration
	IgnoreCluster bool
}

// Spec is what is particular to one engine. Only Kind and Finalizer are required.
type Spec struct {
	Kind      apistore.Kind
	kindName  string // With its group. New sets it.
	Finalizer apistore.FinalizerNames
	Pause     *pause.Checker

	// Instance is normalized.
	Instance       string
	Plan           PlanFunc
	Input          plan.InputRules
	Conditions     records.ConditionAccess
	MarkNotReady   bool
	Filter         predicate.Predicate
	Account        func(context.Context, client.Object) (string, error)
	DeletionPolicy func(client.Object) string
	CreateWindow   time.Duration
	SamePass       bool
	// GuardsNoResources says that nothing is left behind if the finalizer is removed by force.
	GuardsNoResources bool
	// KeepsNoRecord is for held dependencies.
	KeepsNoRecord bool
	// SpansNamespaces says that objects in other namespaces may relate to one of these.
	SpansNamespaces bool
	LateFinalizer   bool
	Precondition    func(context.Context, client.Object) error
}

// PlanFunc is a function of the author's that gives the steps for an object.
type PlanFunc func(context.Context, client.Object) (StepsFor, error)

// New returns an error if the finalizer cannot be used on the kind.
func New(settings Settings, spec Spec) (*Engine, error) {
	if err := spec.Kind.CheckFinalizerName(spec.Finalizer.Current); err != nil {
		return nil, err
	}
	if spec.Pause == nil {
		checker, err := settings.Store.DefaultPauseChecker(settings.IgnoreCluster)
		if err != nil {
			return nil, err
		}
		spec.Pause = checker
	}
	if settings.IgnoreCluster && !spec.Pause.IgnoresCluster() {
		return nil, errors.New("IgnoreCluster is set, and Pause has a Checker that reads Clusters: set IgnoreCluster in its Config too")
	}
	spec.kindName = spec.Kind.GVK.GroupKind().String()
	spec.Input.ReadyIsOurs = spec.MarkNotReady

	e := &Engine{Spec: spec, Settings: settings, memory: memory.NewTable[Memory](ForgetAfter), pausedInCleanup: memory.NewTable[struct{}](ForgetAfter)}
	e.betweenWrites = memory.NewTable[string](ForgetAfter)
	e.Pauses = pauses{Checker: spec.Pause, classifier: settings.Policy.Classifier}
	e.Records = records.NewKeeper(records.Config{
		Store: settings.Store, Kind: spec.kindName, Finalizer: spec.Finalizer, Instance: spec.Instance, Conditions: spec.Conditions,
		Window: spec.CreateWindow, Names: func() []string { return e.declaredNames },
	})
	e.Conditions = conditionWriter{
		access: spec.Conditions, markNotReady: spec.MarkNotReady, finalizer: spec.Finalizer,
		store: settings.Store, pauses: e.Pauses, records: e.Records, given: memory.NewTable[repeats](repeatsLast),
	}
	e.Reporter = telemetry.NewReporter(spec.Kind.GVK.GroupKind(), spec.Finalizer.Current, settings.Recorder)
	e.Watches = &watches{engine: e, given: memory.NewTable[struct{}](givenLasts)}
	return e, nil
}

// NewRelated is New for the parents or the dependencies of base's objects.
func NewRelated(base *Engine, spec Spec) (*Engine, error) {
	settings := base.Settings
	settings.Store = settings.Store.ByPatch()
	return New(settings, spec)
}

// SpecForRelatedKind begins the spec of a finalizer on the parents or the dependencies of base's objects.
func SpecForRelatedKind[T client.Object](base *Engine, finalizer string, like T) (Spec, error) {
	if err := apistore.ValidateFinalizerName(finalizer); err != nil {
		return Spec{}, fmt.Errorf("Name: %w", err)
	}
	kind, err := apistore.KindOf(base.Settings.Store, like)
	if err != nil {
		return Spec{}, err
	}
	sameKind := kind.GVK.GroupKind() == base.Spec.Kind.GVK.GroupKind()
	if sameKind && base.Spec.Finalizer.Has(finalizer) {
		return Spec{}, fmt.Errorf("both objects are of kind %s, so Name must differ from %q", kind.Name(), finalizer)
	}
	names := apistore.FinalizerNames{Current: finalizer}
	if finalizer == base.Spec.Finalizer.Current {
		names = base.Spec.Finalizer // With its former names.
	}
	return Spec{Kind: kind, Finalizer: names, CreateWindow: base.Spec.CreateWindow}, nil
}

// HasFinalizer reports whether obj has the engine's finalizer, under any of its names.
func (e *Engine) HasFinalizer(obj client.Object) bool { return e.Spec.Finalizer.PresentOn(obj) }

// BlockedBy describes an error from the author's code or from a server.
func (e *Engine) BlockedBy(reason, during string, err error) blocker.List {
	return blocker.FromError(e.Settings.Policy.Classifier, reason, during, err)
}

// APIError describes a failed request to the API server.
func (e *Engine) APIError(during string, err error) blocker.List {
	if errors.Is(err, census.ErrTooSoon) {
		return blocker.Again(err.Error())
	}
	return e.BlockedBy(blocker.ReasonAPIError, during, err)
}

// APIErrorOrGone is APIError for a request about the pass's own object, which may show that it is gone.
func (e *Engine) APIErrorOrGone(during string, err error) blocker.List {
	if errors.Is(err, apistore.ErrGone) {
		return blocker.Gone()
	}
	return e.APIError(during, err)
}
