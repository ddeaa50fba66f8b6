package kube

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/test/sim/internal/stage"
)

// Process is one run of a controller's program, and its manager. It has only the
// methods of a manager that controllers call.
type Process struct {
	manager.Manager
	server *Server
	cache  *processCache
	ctx    context.Context
	// Kill ends the process, in the middle of whatever it does.
	Kill context.CancelFunc
}

// NewProcess returns a process whose cache is up to date. Its controllers get ctx.
func (s *Server) NewProcess(ctx context.Context) *Process {
	p := &Process{server: s}
	p.ctx, p.Kill = context.WithCancel(ctx)
	p.cache = &processCache{
		process: p, objects: maps.Clone(s.stored),
		indexes: map[string]client.IndexerFunc{}, lastDue: map[string]time.Time{}, handlers: map[string][]handler{},
	}
	s.watchers = append(s.watchers, p.cache.receive)
	return p
}

// Add runs a controller, once set-up has given up the stage's lock.
func (p *Process) Add(controller manager.Runnable) error {
	s := p.server.stage
	s.Go(func() {
		s.Unlocked(func() {
			if err := controller.Start(p.ctx); p.ctx.Err() == nil {
				utilruntime.Must(err)
			}
		})
	})
	return nil
}

// GetClient implements manager.Manager.
func (p *Process) GetClient() client.Client {
	return cachedClient{liveClient: p.live(), cache: p.cache}
}

// GetAPIReader implements manager.Manager.
func (p *Process) GetAPIReader() client.Reader { return p.live() }

func (p *Process) live() liveClient { return liveClient{Client: p.server.api, process: p} }

// GetCache implements manager.Manager.
func (p *Process) GetCache() cache.Cache { return p.cache }

// GetFieldIndexer implements manager.Manager.
func (p *Process) GetFieldIndexer() client.FieldIndexer { return p.cache }

// GetScheme implements manager.Manager.
func (*Process) GetScheme() *runtime.Scheme { return scheme }

// GetRESTMapper implements manager.Manager.
func (*Process) GetRESTMapper() meta.RESTMapper { return mapper }

// GetLogger implements manager.Manager.
func (p *Process) GetLogger() logr.Logger { return logr.New(panicSink{server: p.server}) }

// GetControllerOptions implements manager.Manager.
func (*Process) GetControllerOptions() config.Controller {
	return config.Controller{SkipNameValidation: ptr.To(true)}
}

// GetEventRecorderFor implements manager.Manager.
func (p *Process) GetEventRecorderFor(string) record.EventRecorder { return recorder{process: p} }

type recorder struct {
	record.EventRecorder
	process *Process
}

func (r recorder) Event(obj runtime.Object, _, reason, message string) {
	server := r.process.server
	server.stage.Lock()
	defer server.stage.Unlock()
	if r.process.ctx.Err() == nil {
		server.stage.Note(fmt.Sprintf("%s: event on %s: %s: %s", server.Name, KeyOf(obj.(client.Object)), reason, message))
		server.witness.Event(obj.(client.Object), reason, message)
	}
}

// Queue is a controller's.
type Queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// NewQueue is for controller.Options. It is client-go's queue, without the
// metrics, whose ticker would take most of a lifecycle's time.
func NewQueue(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) Queue {
	return staggeredQueue{Queue: workqueue.NewTypedRateLimitingQueue(limiter), name: name}
}

// staggeredQueue keeps two passes from starting at one instant, when Go's scheduler would choose their order.
type staggeredQueue struct {
	Queue
	name string
}

func (q staggeredQueue) Add(request reconcile.Request) {
	delay := stage.Roll(0, q.name+request.String(), uint64(time.Now().Nanosecond()))
	q.AddAfter(request, time.Microsecond+time.Duration(delay*float64(100*time.Microsecond)))
}
