package deletetest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/safedelete/safedelete/internal/object"
)

// process is the controllers from one start to the next crash.
type process struct {
	// passContext ends with the process.
	passContext context.Context
	stop        context.CancelFunc

	controllers []*controller
	indexes     indexes
	queue       []queueItem
	timers      []timer
	pass        *pass   // Nil between passes.
	heldUp      *pass   // That of the first worker, while a second runs.
	lastPasses  []*pass // Of each item.

	crashed       bool
	restartsStale bool

	// These are positions in the history.
	startedAt int                             // Where its cache started.
	readUpTo  map[schema.GroupVersionKind]int // How far the cache of a kind has been seen to get.
	frozenAt  map[schema.GroupVersionKind]int // Where the cache of a kind has stopped for good.
	delivered int                             // How many changes have become events.
	lastWrite int                             // That of the last change that it made, or 0.

	// laggingPasses is how many more passes read the cache as it was at startedAt.
	laggingPasses int
}

// controller is a Controller in a process.
type controller struct {
	Controller
	// kind is learnt for a controller of a manager, and empty until then.
	kind         schema.GroupVersionKind
	hasOneWorker bool
	watchedKinds sets.Set[schema.GroupKind]
	sources      *runningSources
	// sourceRequests is what the sources have made of each change.
	sourceRequests map[change][]delayedRequest
}

// crash makes the rest of its passes, deferred functions included, have no effect.
func (p *process) crash() {
	p.crashed = true
	p.stop()
}

func (p *process) reconciles(kind schema.GroupVersionKind) bool {
	return slices.ContainsFunc(p.controllers, func(c *controller) bool { return c.kind == kind })
}

// restartProcess follows a crash.
func (r *run) restartProcess() {
	if !r.process.restartsStale {
		r.addToTimeline("the process starts again")
		r.startProcess(len(r.history.changes))
		return
	}
	r.addToTimeline("the process starts again, with a STALE cache")
	r.startProcess(r.process.lastWrite)
	r.process.laggingPasses = len(r.process.queue)
}

// startProcess builds the controllers, with a cache at a position in the
// history. As informers do, it sends them a creation event for every object.
func (r *run) startProcess(position int) {
	p := &process{
		indexes:   indexes{},
		startedAt: position,
		readUpTo:  map[schema.GroupVersionKind]int{},
		frozenAt:  map[schema.GroupVersionKind]int{},
		delivered: position,
	}
	p.passContext, p.stop = context.WithCancel(r.controllerContext())
	r.process = p
	if err := r.startControllers(); err != nil {
		r.recordError(fmt.Errorf("Setup or Controllers: %w", err))
		return
	}
	for _, c := range r.history.creationsAt(position) {
		r.enqueueForChange(c)
	}
}

func (r *run) startControllers() error {
	env, err := r.newEnv()
	if err != nil {
		return err
	}
	start := r.startByDescriptions
	if r.system.setUp != nil {
		start = r.startBySetup
	}
	controllers, err := start(env)
	for i, c := range controllers {
		if c.For == nil {
			c.kind = r.kinds[i]
		}
		c.sourceRequests = map[change][]delayedRequest{}
		c.watchedKinds = c.sources.kinds().Insert(c.kind.GroupKind())
		for _, watch := range c.Watches {
			c.watchedKinds.Insert(r.setup.kindOf(watch.Kind).GroupKind())
		}
	}
	r.process.controllers = controllers
	return err
}

func (r *run) startByDescriptions(env Env) (controllers []*controller, err error) {
	var descriptions []Controller
	r.unlocked(func() { descriptions, err = r.system.newControllers(env) })
	if err != nil {
		return nil, err
	}
	if err := r.setup.validateControllers(descriptions); err != nil {
		return nil, err
	}
	for _, described := range descriptions {
		c := &controller{Controller: described, kind: r.setup.kindOf(described.For)}
		r.unlocked(func() { c.sources, err = startSources(r.process.passContext, described.Sources) })
		if err != nil {
			return nil, err
		}
		controllers = append(controllers, c)
	}
	return controllers, nil
}

// learnKind takes a controller of a manager to be for the kind of which it first gets the object that is requested.
func (r *run) learnKind(c call) {
	current := r.process.pass
	if current.id.kind.Empty() && c.verb == "get" && c.key == current.id.key {
		i := current.item.controller
		current.id.kind, r.process.controllers[i].kind, r.kinds[i] = c.kind, c.kind, c.kind
	}
}

func (r *run) newEnv() (Env, error) {
	c, err := r.newClient()
	fields := indexer{run: r, indexes: r.process.indexes}
	return Env{Client: c, APIReader: liveReader{run: r}, Indexer: fields, Cache: newInformerCache(r.setup, c, fields)}, err
}

func (s *setup) validateControllers(controllers []Controller) error {
	if len(controllers) == 0 {
		return errors.New("it returned none")
	}
	for _, c := range controllers {
		watchesUnknownKind := slices.ContainsFunc(c.Watches, func(w Watch) bool { return !s.hasKind(w.Kind) })
		if object.IsNil(c.Reconciler) || !s.hasKind(c.For) || watchesUnknownKind {
			return errors.New("a Controller needs a Reconciler, and kinds that are in the Scheme")
		}
		if slices.ContainsFunc(c.Sources, object.IsNil) {
			return errors.New("one of the Sources is nil")
		}
	}
	return nil
}
