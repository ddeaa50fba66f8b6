package finalize

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/memory"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/finalize/internal/telemetry"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/internal/throttle"
	"github.com/safedelete/safedelete/pause"
	"github.com/safedelete/safedelete/retry"
)

// engine keeps one finalizer on one kind of object. A Finalizer has one. Siblings
// and Hold each add one, for the parents and for the dependencies.
//
// Its methods are the stages of a pass. A stage returns blockers, and nil means
// that the next stage may run.
type engine struct {
	spec     engineSpec
	settings sharedSettings
	reporter *telemetry.Reporter
	memory   *memory.Table[objectMemory]

	recordCopies *memory.Table[copyInMemory]
	watches      rewriteWatches

	// NewHold and NewSiblings set these, at set-up.
	holds    []*Hold
	siblings *siblingGroup
}

// sharedSettings are those of a Finalizer that also apply to its parents and dependencies.
type sharedSettings struct {
	store         *apistore.Store
	policy        retry.Policy
	recorder      report.Recorder
	throttle      *throttle.Quotas
	waits         *throttle.Waits
	timeout       time.Duration
	deadline      time.Duration
	ignoreCluster bool
}

// engineSpec is what is particular to one engine. Only kind and finalizer are required.
type engineSpec struct {
	kind      apistore.Kind
	kindName  string // With its group. newEngine sets it.
	finalizer apistore.FinalizerNames
	pause     *pause.Checker

	plan           planFunc
	input          plan.InputRules
	conditions     conditionAccess
	markNotReady   bool
	filter         predicate.Predicate
	account        func(context.Context, client.Object) (string, error)
	deletionPolicy func(client.Object) string
	createWindow   time.Duration
	samePass       bool
	// guardsNoResources says that nothing is left behind if the finalizer is removed by force.
	guardsNoResources bool
	lateFinalizer     bool
	precondition      func(context.Context, client.Object) error
}

// planFunc is a function of the author's that gives the steps for an object.
type planFunc func(context.Context, client.Object) ([]Step, error)

func newEngine(settings sharedSettings, spec engineSpec) (*engine, error) {
	if err := spec.kind.CheckFinalizerName(spec.finalizer.Current); err != nil {
		return nil, err
	}
	if spec.pause == nil {
		checker, err := settings.store.DefaultPauseChecker(settings.ignoreCluster)
		if err != nil {
			return nil, err
		}
		spec.pause = checker
	}
	spec.kindName = spec.kind.GVK.GroupKind().String()
	spec.input.ReadyIsOurs = spec.markNotReady
	reporter := telemetry.NewReporter(spec.kind.GVK.GroupKind(), spec.finalizer.Current, settings.recorder)
	return &engine{
		spec:         spec,
		settings:     settings,
		reporter:     reporter,
		memory:       memory.NewTable[objectMemory](forgetAfter),
		recordCopies: memory.NewTable[copyInMemory](copyLasts),
	}, nil
}

// specForRelatedKind begins the spec of a finalizer on the parents or the dependencies of base's objects.
func specForRelatedKind[T client.Object](base *engine, finalizer string, like T) (engineSpec, error) {
	if err := apistore.ValidateFinalizerName(finalizer); err != nil {
		return engineSpec{}, fmt.Errorf("Name: %w", err)
	}
	kind, err := apistore.KindOf(base.settings.store, like)
	if err != nil {
		return engineSpec{}, err
	}
	sameKind := kind.GVK.GroupKind() == base.spec.kind.GVK.GroupKind()
	if sameKind && base.spec.finalizer.Has(finalizer) {
		return engineSpec{}, fmt.Errorf("both objects are of kind %s, so Name must differ from %q", kind.Name(), finalizer)
	}
	names := apistore.FinalizerNames{Current: finalizer}
	if finalizer == base.spec.finalizer.Current {
		names = base.spec.finalizer // With its former names.
	}
	return engineSpec{kind: kind, finalizer: names}, nil
}

// hasFinalizer reports whether obj has the engine's finalizer, under any of its names.
func (e *engine) hasFinalizer(obj client.Object) bool { return e.spec.finalizer.PresentOn(obj) }

// blockedBy describes an error from the author's code or from a server.
func (e *engine) blockedBy(reason, during string, err error) blocker.List {
	return blocker.FromError(e.settings.policy.Classifier, reason, during, err)
}

// apiError describes a failed request to the API server.
func (e *engine) apiError(during string, err error) blocker.List {
	return e.blockedBy(blocker.ReasonAPIError, during, err)
}

// apiErrorOrGone is apiError for a request about the pass's own object, which may show that it is gone.
func (e *engine) apiErrorOrGone(during string, err error) blocker.List {
	if errors.Is(err, apistore.ErrGone) {
		return blocker.Gone()
	}
	return e.apiError(during, err)
}

var errNilObject = errors.New("the object is nil")

func nilObject() blocker.List { return blocker.Invalid(blocker.ReasonAPIError, errNilObject) }
