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
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/internal/object"
)

// Config describes a controller under test, whose fake cloud has type C.
// Scheme, Objects, NewCloud, Inventory, and either Setup or Controllers are required.
type Config[C any] struct {
	// Scheme has every kind that the controller uses.
	Scheme *runtime.Scheme
	// Objects are created and, later, deleted. Once they are all gone, the
	// cloud must be as NewCloud left it, but for what belongs to the Given.
	Objects []client.Object
	// Given are created and left: Secrets, the Cluster, and so on. Owner
	// references among Given and Objects get their UIDs filled in, and the
	// garbage collector follows them.
	Given []client.Object
	// ClusterAPI adds a Cluster and Machines to the Given.
	ClusterAPI ClusterAPI
	// NewCloud makes the fake cloud for one run. Its calls go through the hook.
	// Put a resource of each sort in it, to see that the controller leaves a stranger's alone.
	NewCloud func(*Hook) C
	// Inventory lists what exists in the cloud, an entry for each resource.
	// Two equal entries count as one resource created twice.
	Inventory func(C) []string
	// Setup gives the controllers to a manager, as main does, by their SetupWithManager. It is
	// called again after each crash. Runnables that are no controllers are not started.
	Setup func(mgr manager.Manager, cloud C) error
	// Controllers takes the place of Setup for reconcilers that have no such method.
	Controllers func(Env, C) ([]Controller, error)

	// Existing adds, without the hook, the resources that the Objects own from the start, as when
	// a new version of the controller meets an old fleet. Unlike those of NewCloud, they must go. Give the Objects their finalizer too.
	Existing func(cloud C)
	// Vanish takes out of the cloud the resource with an entry of Inventory,
	// and must not call the hook. Without it, that fault is not tried.
	Vanish func(cloud C, entry string)
	// Late are the objects that [ArriveLate] creates, such as one more member.
	// They join Objects, unless one of those owns them.
	Late []client.Object
	// Edited are other versions of the Objects or the Given, which [Edit] changes them into.
	// Give one with a spec that drops or renames a resource.
	Edited []client.Object
	// HTTPFailure and HTTPThrottle are what [Hook.Handler] answers to a call that is made to fail, and
	// to one that is throttled. Default: a 503 and a 429, in plain text.
	HTTPFailure, HTTPThrottle HTTPReply

	// Accept lists known problems, each by its [Violation.Cause]. They do not fail the test,
	// and nor does a part of one, or the same with further faults.
	Accept []string
	// Skip lists faults that the controller need not survive.
	Skip []Fault
	// Also lists faults that are off by default: [DeleteGiven], [StaleMove] and, if the
	// Scheme has no Cluster of Cluster API, the pauses and the move.
	Also []Fault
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
	case c.NewCloud == nil, c.Inventory == nil:
		return errors.New("NewCloud and Inventory are required")
	case (c.Setup == nil) == (c.Controllers == nil):
		return errors.New("set either Setup or Controllers")
	case !c.HTTPFailure.isValid(), !c.HTTPThrottle.isValid():
		return errors.New("the Status of HTTPFailure and HTTPThrottle must be from 200 to 599")
	case c.PassTimeout < 0:
		return errors.New("PassTimeout is negative")
	}
	for _, obj := range slices.Concat(c.Given, c.Objects, c.Late, c.Edited, c.ClusterAPI.infrastructure()) {
		if object.IsNil(obj) || obj.GetName() == "" {
			return errors.New("an object is nil or has no name")
		}
		if _, err := apiutil.GVKForObject(obj, c.Scheme); err != nil {
			return fmt.Errorf("%s is not in the Scheme: %w", obj.GetName(), err)
		}
	}
	for _, fault := range slices.Concat(c.Skip, c.Also) {
		if !slices.Contains(allFaults, fault) {
			return fmt.Errorf("Skip or Also: %q is none of %v", fault, allFaults)
		}
	}
	return nil
}
