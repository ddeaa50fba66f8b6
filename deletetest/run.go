package deletetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/deletetest/internal/timeline"
)

// run is one schedule being played.
type run struct {
	setup      *setup
	schedule   schedule
	references references
	// only, if set, are the objects to create. The run then ends when it has provisioned them.
	only []client.Object
	// isProbe says that the run only finds out what the others need to know.
	isProbe bool
	// keepsStacks is for a timeline that may be shown, since it takes time.
	keepsStacks bool
	ctx         context.Context // Of the kit's own requests.
	clock       *virtualClock

	// playScenario sets these, since it takes the user's code to make a cloud.
	backend  client.Client
	system   system
	baseline []string // The inventory of the new cloud.

	// mu guards all that follows. The kit holds it, except while it calls the controllers' code.
	mu            sync.Mutex
	history       *history
	actors        actors
	process       *process
	heartbeatsNow int // Since time last passed.

	objectIDs       []identity          // Config.Objects, and late ones that have joined them.
	goesWithObjects sets.Set[types.UID] // Those, and what controllers have made and given them to own.
	orphaning       sets.Set[types.UID] // Objects whose delete leaves what they own.
	wasGuarded      bool                // One of the Objects was deleted with a controller's finalizer on it.

	calls                     int
	passCounts                passCounts
	triggers, impliedTriggers sets.Set[string]
	timeline                  timeline.Timeline
	runResult

	done chan runResult // Takes the first of the run's goroutine and a pass's watchdog.
	hung atomic.Bool    // A pass has outlived its timeout, and may still be running.
}

// runResult is what a run leaves behind.
type runResult struct {
	pending    schedule       // The faults still to be injected.
	callCounts map[string]int // By name.
	candidates []candidate    // What could be injected after the last fault.

	provisioning *provisioning // Nil if the run ended before it first settled.
	// kinds has that of each controller of a manager, by its place.
	kinds map[int]schema.GroupVersionKind
	// goneWithGiven is what a probe has seen go only once the Given were deleted.
	goneWithGiven []string
	peak          []string // The inventory at its largest.
	cloudDeletes  int      // Calls of Hook.Delete.
	finding       *finding
	moved         bool // A move has begun.
	abandoned     bool // The schedule has turned out to be impossible.
	err           error
}

// neverMadeCloudCall reports whether a run that went to its end had no call of this name, with any count.
func (r runResult) neverMadeCloudCall(callID string) bool {
	ranToItsEnd := r.finding == nil && !r.abandoned
	return ranToItsEnd && len(r.pending) > 0 && strings.HasPrefix(callID, cloudPrefix) && r.callCounts[callName(callID)] == 0
}

// provisioning is how a run stood when it first settled.
type provisioning struct {
	resources []string
	failed    []*pass // The last passes of objects that returned an error.
	timeline  timeline.Timeline
}

func newRun(ctx context.Context, s *setup, faults schedule, known references) *run {
	kinds := map[int]schema.GroupVersionKind{}
	maps.Copy(kinds, known.kinds)
	return &run{
		setup:           s,
		schedule:        faults,
		references:      known,
		ctx:             ctx,
		clock:           newClock(),
		history:         newHistory(),
		objectIDs:       s.objectIDs,
		goesWithObjects: sets.New[types.UID](),
		orphaning:       sets.New[types.UID](),
		passCounts:      passCounts{},
		triggers:        sets.New[string](),
		impliedTriggers: sets.New[string](),
		runResult:       runResult{pending: slices.Clone(faults), callCounts: map[string]int{}, kinds: kinds},
		done:            make(chan runResult, 1),
	}
}

// play plays the run in a goroutine of its own, so that a pass that hangs can be left behind.
func (r *run) play() runResult {
	go func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		result := runResult{err: errors.New("the run's goroutine was ended, as by t.Fatal")}
		defer func() {
			result.err = cmp.Or(panicAsError(recover()), result.err)
			r.finish(result)
		}()
		r.playScenario()
		r.cleanUp()
		result = r.runResult
	}()
	return <-r.done
}

// panicAsError is for a panic in a mapper, an event handler or a constructor. It returns nil for nil.
func panicAsError(value any) error {
	if value == nil {
		return nil
	}
	return fmt.Errorf("a panic outside Reconcile: %v\n%s", value, debug.Stack())
}

func (r *run) finish(result runResult) {
	select {
	case r.done <- result:
	default:
	}
}

// unlocked calls the controllers' code, which may call back.
func (r *run) unlocked(do func()) {
	r.mu.Unlock()
	defer r.mu.Lock()
	do()
}

func (r *run) hasEnded() bool { return r.finding != nil || r.err != nil || r.abandoned }

func (r *run) addToTimeline(format string, args ...any) { r.timeline.Add(fmt.Sprintf(format, args...)) }

// recordError ends the run with the first failure of the kit's own. It ignores nil.
func (r *run) recordError(err error) {
	if r.err == nil {
		r.err = err
	}
}
