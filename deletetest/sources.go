package deletetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache/informertest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllertest"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/sources"
)

// runningSources are the Sources of one controller. They are also their work queue.
type runningSources struct {
	sources.Queue // Nil, for the methods that only a worker calls.

	// synced is closed when a controller of a manager asks for work, which it does once its sources have started.
	synced chan struct{}

	// mu is for sources, which start in goroutines of their own.
	mu        sync.Mutex
	informers []informer
	added     []delayedRequest
}

// informer has the event handler of one source.
type informer struct {
	kind     schema.GroupVersionKind
	like     client.Object
	handlers *controllertest.FakeInformer
}

type delayedRequest struct {
	request reconcile.Request
	delay   time.Duration
}

// sourcesKey is for the context that a source gives back to the cache.
type sourcesKey struct{}

func isOfASource(ctx context.Context) bool { return ctx.Value(sourcesKey{}) != nil }

// syncTimeout is reached only by a source that can never start.
const syncTimeout = 10 * time.Second

// startSources returns once each source has its handler in place.
func startSources(ctx context.Context, all []source.Source) (*runningSources, error) {
	s := &runningSources{}
	if len(all) == 0 {
		return s, nil
	}
	merged := sources.Merge("Sources", all...)
	if err := merged.Start(context.WithValue(ctx, sourcesKey{}, s), s); err != nil {
		return nil, fmt.Errorf("starting the Sources: %w", err)
	}
	waiting, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	if err := merged.WaitForSync(waiting); err != nil {
		return nil, fmt.Errorf("the Sources must use Env.Cache, and kinds that are in the Scheme: %w", err)
	}
	return s, nil
}

func (s *runningSources) Add(request reconcile.Request) { s.AddAfter(request, 0) }

func (s *runningSources) AddRateLimited(request reconcile.Request) { s.AddAfter(request, 0) }

func (s *runningSources) AddAfter(request reconcile.Request, delay time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.added = append(s.added, delayedRequest{request: request, delay: delay})
}

// Get sends the controller's one worker home.
func (s *runningSources) Get() (_ reconcile.Request, shutdown bool) {
	close(s.synced)
	return reconcile.Request{}, true
}

func (s *runningSources) ShutDown()                         {}
func (s *runningSources) Forget(reconcile.Request)          {}
func (s *runningSources) NumRequeues(reconcile.Request) int { return 0 }
func (s *runningSources) Len() int                          { return 0 }
func (s *runningSources) ShuttingDown() bool                { return false }

func (s *runningSources) informersOf(kind schema.GroupVersionKind) (found []informer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, i := range s.informers {
		if i.kind == kind {
			found = append(found, i)
		}
	}
	return found
}

func (s *runningSources) kinds() sets.Set[schema.GroupKind] {
	s.mu.Lock()
	defer s.mu.Unlock()
	kinds := sets.New[schema.GroupKind]()
	for _, i := range s.informers {
		kinds.Insert(i.kind.GroupKind())
	}
	return kinds
}

// takeRequests sorts them, since the order of the informers is that of goroutines.
func (s *runningSources) takeRequests() []delayedRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	added := s.added
	s.added = nil
	slices.SortFunc(added, func(a, b delayedRequest) int { return strings.Compare(a.request.String(), b.request.String()) })
	return added
}

// send takes nil for an object that does not exist.
func (i informer) send(before, after client.Object) {
	switch {
	case before == nil:
		i.handlers.Add(after)
	case after == nil:
		i.handlers.Delete(before)
	default:
		i.handlers.Update(before, after)
	}
}

// informerCache is Env.Cache.
type informerCache struct {
	client.Reader
	client.FieldIndexer
	informerDefaults
	setup *setup
}

// informerDefaults has the methods that need no more than a stand-in, whichever a version has.
type informerDefaults struct{ cache.Informers }

func newInformerCache(s *setup, reader client.Reader, indexer client.FieldIndexer) cache.Cache {
	return informerCache{Reader: reader, FieldIndexer: indexer, informerDefaults: informerDefaults{&informertest.FakeInformers{}}, setup: s}
}

func (c informerCache) GetInformerForKind(ctx context.Context, kind schema.GroupVersionKind, _ ...cache.InformerGetOption) (cache.Informer, error) {
	return c.GetInformer(ctx, c.setup.emptyObject(identity{kind: kind}))
}

// GetInformer makes a new one each time, so that each handler gets the Go type that it asked for.
func (c informerCache) GetInformer(ctx context.Context, like client.Object, _ ...cache.InformerGetOption) (cache.Informer, error) {
	s, ok := ctx.Value(sourcesKey{}).(*runningSources)
	if !ok {
		return nil, errors.New("deletetest: only the sources of a controller can get an informer")
	}
	if !c.setup.hasKind(like) {
		return nil, fmt.Errorf("deletetest: %T is not in the Scheme", like)
	}
	kind := c.setup.kindOf(like)
	handlers, err := (&informertest.FakeInformers{Scheme: c.setup.scheme}).FakeInformerFor(ctx, c.setup.emptyObject(identity{kind: kind}))
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.informers = append(s.informers, informer{kind: kind, like: object.Blank(like), handlers: handlers})
	return handlers, nil
}
