package deletetest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache/informertest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/internal/sources"
)

// newSharedManager returns a real one that is never started, and whose requests reach no socket.
// It has the methods that the kit does not replace, whichever a version of controller-runtime has.
func (s *setup) newSharedManager() (manager.Manager, error) {
	return manager.New(connectionTo(http.HandlerFunc(swallowEvent)), manager.Options{
		Scheme:         s.scheme,
		Logger:         logr.New(log.NullLogSink{}),
		Metrics:        metricsserver.Options{BindAddress: "0"},
		Controller:     config.Controller{SkipNameValidation: ptr.To(true)},
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return s.mapper, nil },
		NewCache:       func(*rest.Config, cache.Options) (cache.Cache, error) { return &informertest.FakeInformers{}, nil },
	})
}

func connectionTo(server http.Handler) *rest.Config {
	return &rest.Config{Host: "http://deletetest.invalid", Transport: inProcess{server}, QPS: -1}
}

func swallowEvent(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write([]byte(`{"kind": "Event", "apiVersion": "events.k8s.io/v1"}`))
}

// runManager is the manager of one process.
type runManager struct {
	manager.Manager
	env        Env
	connection *rest.Config
	runnables  []manager.Runnable
}

func (m *runManager) GetClient() client.Client             { return m.env.Client }
func (m *runManager) GetAPIReader() client.Reader          { return m.env.APIReader }
func (m *runManager) GetCache() cache.Cache                { return m.env.Cache }
func (m *runManager) GetFieldIndexer() client.FieldIndexer { return m.env.Indexer }
func (m *runManager) GetRESTMapper() meta.RESTMapper       { return m.env.Client.RESTMapper() }
func (m *runManager) GetConfig() *rest.Config              { return m.connection }
func (m *runManager) GetHTTPClient() *http.Client {
	return &http.Client{Transport: m.connection.Transport}
}

func (m *runManager) GetEventRecorderFor(string) record.EventRecorder { return &record.FakeRecorder{} }

func (m *runManager) Add(runnable manager.Runnable) error {
	m.runnables = append(m.runnables, runnable)
	return nil
}

func (m *runManager) Start(context.Context) error {
	return errors.New("deletetest runs the controllers itself: Setup must not start the manager")
}

// startBySetup runs Config.Setup, and starts the sources of its controllers.
func (r *run) startBySetup(env Env) (controllers []*controller, err error) {
	mgr := &runManager{Manager: r.setup.sharedManager, env: env, connection: connectionTo(discoveryServer{r})}
	ctx := r.process.passContext
	r.unlocked(func() {
		if err = r.system.setUp(mgr); err != nil {
			return
		}
		for _, runnable := range mgr.runnables {
			var c *controller
			if c, err = takeOver(ctx, runnable); err != nil {
				return
			}
			if c != nil {
				controllers = append(controllers, c)
			}
		}
	})
	if err == nil && controllers == nil {
		err = errors.New("it has added no controller to the manager")
	}
	return controllers, err
}

// takeOver starts a controller of controller-runtime with a queue that gives its workers nothing, so that the kit
// makes the passes. The type is internal, but has exported fields. It returns nil for any other runnable.
func takeOver(ctx context.Context, runnable manager.Runnable) (*controller, error) {
	fields := reflect.Indirect(reflect.ValueOf(runnable))
	if fields.Kind() != reflect.Struct || fields.Type().PkgPath() != "sigs.k8s.io/controller-runtime/pkg/internal/controller" {
		return nil, nil
	}
	name := fields.FieldByName("Name").String()
	reconciler, ok := fields.FieldByName("Do").Interface().(reconcile.Reconciler)
	if !ok {
		return nil, fmt.Errorf("the controller %q has its own type of request", name)
	}
	queue := &runningSources{synced: make(chan struct{})}
	workers := int(fields.FieldByName("MaxConcurrentReconciles").Int())
	fields.FieldByName("MaxConcurrentReconciles").SetInt(1)
	fields.FieldByName("CacheSyncTimeout").SetInt(int64(syncTimeout))
	newQueue := func(string, workqueue.TypedRateLimiter[reconcile.Request]) sources.Queue { return queue }
	fields.FieldByName("NewQueue").Set(reflect.ValueOf(newQueue))

	failed := make(chan error, 1)
	go func() { failed <- runnable.Start(context.WithValue(ctx, sourcesKey{}, queue)) }()
	select {
	case <-queue.synced:
		return &controller{Controller: Controller{Reconciler: reconciler}, sources: queue, hasOneWorker: workers == 1}, nil
	case err := <-failed:
		return nil, fmt.Errorf("the controller %q cannot start; are the kinds that it watches in the Scheme? %w", name, errors.Join(err, ctx.Err()))
	}
}
