package deletetest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/internal/object"
)

// Config describes a controller under test, whose fake cloud has type C.
// Scheme, Objects, NewCloud, Inventory and Controllers are required.
type Config[C any] struct {
	// Scheme has every kind that the controller uses.
	Scheme *runtime.Scheme
	// Objects are created and, later, deleted. Once they are all gone, the
	// cloud must be as NewCloud left it.
	Objects []client.Object
	// Given are created and left: Secrets, the Cluster, and so on. Owner
	// references among Given and Objects get their UIDs filled in, and the
	// garbage collector follows them.
	Given []client.Object
	// NewCloud makes the fake cloud for one run. Its calls go through the hook.
	NewCloud func(*Hook) C
	// Inventory lists what exists in the cloud, an entry for each resource.
	// Two equal entries count as one resource created twice.
	Inventory func(C) []string
	// Controllers builds the reconcilers. It is called again after each crash.
	Controllers func(Env, C) ([]Controller, error)

	// AllFaults adds the faults of real clusters that are off by default, from
	// [Vanish] to [Interleave].
	AllFaults bool
	// Vanish takes out of the cloud the resource with an entry of Inventory,
	// and must not call the hook. Without it, that fault is not tried.
	Vanish func(cloud C, entry string)
	// Late are the objects that [ArriveLate] creates, such as one more member.
	// They join Objects, unless one of those owns them.
	Late []client.Object
	// Accept lists known problems, each by its [Violation.Cause]. They do not fail the test.
	Accept []string
	// Skip lists faults that the controller need not survive, such as Pause
	// and Move outside Cluster API.
	Skip []Fault
	// Combinations is how many random runs with several faults follow the
	// sweeps of single faults and of pairs. Default: 200. A negative number
	// means none, and no pairs.
	Combinations int
	// Seed chooses them.
	Seed uint64
	// Until ends the exploration as soon as it accepts a violation of the report,
	// for a test that expects one. Default: every schedule is run.
	Until func(Violation) bool
	// Replay runs only the schedule that a failure has printed.
	Replay string
	// Server is a real API server to use, with the CRDs installed and no other
	// controller of these kinds. Each run removes the objects that it created.
	// Default: a fake.
	Server *rest.Config
	// PassTimeout is the real time that one reconcile may take. Default: 30 seconds.
	PassTimeout time.Duration
}

// Env is what a manager would give a reconciler.
type Env struct {
	// Client reads from a cache, which may be stale.
	Client client.Client
	// APIReader reads live.
	APIReader client.Reader
	// Indexer adds field indexes to the cache.
	Indexer client.FieldIndexer
	// Cache is that same cache, for building [Controller.Sources].
	Cache cache.Cache
}

// Controller is a reconciler and the events that start it.
type Controller struct {
	// For is an empty object of the kind that it reconciles.
	For        client.Object
	Reconciler reconcile.Reconciler
	// Filter is its predicate on events of that kind. Default: all pass.
	Filter  predicate.Predicate
	Watches []Watch
	// Sources are the controller's own, as given to WatchesRawSource, but built
	// on [Env.Cache]: a source.Kind, or the Watch of a Finalizer.
	Sources []source.Source
}

// Watch is another kind whose events start a [Controller].
type Watch struct {
	// Kind is an empty object.
	Kind client.Object
	// Map gives the requests for an object. Default: every object that the controller is For.
	Map handler.MapFunc
	// Filter is the predicate. Default: all pass.
	Filter predicate.Predicate
}

func (c Config[C]) validate() error {
	switch {
	case c.Scheme == nil:
		return errors.New("Scheme is required")
	case len(c.Objects) == 0:
		return errors.New("Objects is required")
	case c.NewCloud == nil, c.Inventory == nil, c.Controllers == nil:
		return errors.New("NewCloud, Inventory and Controllers are required")
	case c.PassTimeout < 0:
		return errors.New("PassTimeout is negative")
	}
	for _, obj := range slices.Concat(c.Given, c.Objects, c.Late) {
		if object.IsNil(obj) || obj.GetName() == "" {
			return errors.New("an object is nil or has no name")
		}
		if _, err := apiutil.GVKForObject(obj, c.Scheme); err != nil {
			return fmt.Errorf("%s is not in the Scheme: %w", obj.GetName(), err)
		}
	}
	for _, fault := range c.Skip {
		if !slices.Contains(allFaults, fault) {
			return fmt.Errorf("Skip: %q is none of %v", fault, allFaults)
		}
	}
	return nil
}
