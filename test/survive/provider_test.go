package survive_test

import (
	"context"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/pause"
	"github.com/safedelete/safedelete/retry"
)

// documentedFilter is the event filter that pause.Predicate's comment gives.
var documentedFilter = predicate.Or(predicate.GenerationChangedPredicate{}, pause.Predicate())

// provider gives each widget a server, which it finds by the ownership token alone.
type provider struct {
	*world
	// These take effect at the next start.
	config  finalize.Config[*widget]
	caching cache.Options
	guard   *finalize.Finalizer[*widget]
	servers *finalize.Declared[*widget, finalize.Description]
}

func newProvider(t *testing.T) *provider {
	p := &provider{world: newWorld(t)}
	p.config = finalize.Config[*widget]{
		Name:       finalizer,
		Client:     p.Client,
		APIReader:  p.Client,
		Recorder:   p.events,
		Conditions: func(w *widget) *[]metav1.Condition { return &w.Status.Conditions },
		Account:    func(context.Context, *widget) (string, error) { return "account", nil },
		Plan:       func(context.Context, *widget) ([]finalize.Step, error) { return []finalize.Step{p.servers.Step()}, nil },
	}
	p.start()
	return p
}

// start makes a new Finalizer, as a new process does.
func (p *provider) start() {
	p.T.Helper()
	guard, err := finalize.New(p.config)
	testenv.Must(p.T, err)
	p.guard = guard
	p.servers, err = finalize.Declare(guard, finalize.Resource[*widget, finalize.Description]{
		Name:     "server",
		Describe: func(server finalize.Description) finalize.Description { return server },
		Find: func(ctx context.Context, _ *widget, entry finalize.Entry) ([]finalize.Description, error) {
			presence, err := p.cloud.Observe(ctx, entry.Token)
			if err != nil || presence == finalize.Absent {
				return nil, err
			}
			return []finalize.Description{{ID: "server", Token: entry.Token}}, nil
		},
		Create: func(_ context.Context, _ *widget, entry finalize.Entry) (finalize.Description, error) {
			p.cloud.Add(entry.Token)
			return finalize.Description{ID: "server", Token: entry.Token}, nil
		},
		Delete: func(ctx context.Context, _ *widget, server finalize.Description) error {
			return p.cloud.Delete(ctx, server.Token)
		},
	})
	testenv.Must(p.T, err)
}

// startWith is start, with the same steps for every widget.
func (p *provider) startWith(steps ...finalize.Step) {
	p.T.Helper()
	p.config.Plan = func(context.Context, *widget) ([]finalize.Step, error) { return steps, nil }
	p.start()
}

func (p *provider) ensureServer(ctx context.Context, w *widget) error {
	_, err := p.servers.Ensure(ctx, w)
	return err
}

// reconcile runs passes over the stored widget until they settle.
func (p *provider) reconcile(w *widget) finalize.Outcome {
	p.T.Helper()
	return p.settle(func() finalize.Outcome {
		live := testenv.Live(p.Kube, w)
		out := p.guard.Guard(p.ctx, live)
		if out.Proceed() {
			testenv.Must(p.T, p.ensureServer(p.ctx, live))
		}
		return out
	})
}

// provisioned returns a new widget as it is stored, and its token.
func (p *provider) provisioned(name string) (*widget, string) {
	p.T.Helper()
	w := &widget{ObjectMeta: p.Meta(name)}
	p.Add(w)
	p.reconcile(w)
	p.reconcile(w) // This provider saves no status, so the next pass stores the backup.
	w = testenv.Live(p.Kube, w)
	intent, err := finalize.IntentOf(w)
	testenv.Must(p.T, err)
	testenv.Equal(p.T, "the server exists", true, slices.Contains(p.cloud.Inventory(), intent.Token))
	return w, intent.Token
}

// deleting stores a widget that the given finalizers keep.
func (w *world) deleting(name string, finalizers ...string) *widget {
	w.T.Helper()
	obj := &widget{ObjectMeta: w.Meta(name)}
	obj.Finalizers = finalizers
	w.Add(obj)
	w.Remove(obj)
	return testenv.Live(w.Kube, obj)
}

// run starts the provider in a manager. Wire adds the watches.
func (p *provider) run(wire func(*builder.Builder, manager.Manager)) {
	p.T.Helper()
	p.manage(p.Config, p.caching, func(mgr manager.Manager) error {
		p.config.Client = mgr.GetClient()
		p.start()
		b := builder.ControllerManagedBy(mgr).For(&widget{})
		wire(b, mgr)
		return b.Complete(reconcile.AsReconciler(mgr.GetClient(), p))
	})
}

// Reconcile is for a manager.
func (p *provider) Reconcile(ctx context.Context, w *widget) (reconcile.Result, error) {
	if out := p.guard.Guard(ctx, w); !out.Proceed() {
		return out.Result()
	}
	return retry.Result(p.ensureServer(ctx, w))
}

// watched is the wiring that the manual advises, under a filter that passes next to nothing.
func (p *provider) watched(b *builder.Builder, mgr manager.Manager) {
	b.WithEventFilter(predicate.GenerationChangedPredicate{}).WatchesRawSource(p.guard.Watch(mgr.GetCache()))
}

// manage runs a manager of the namespace, which reads the world's clock and writes to its logs.
func (w *world) manage(cfg *rest.Config, caching cache.Options, setup func(manager.Manager) error) {
	w.T.Helper()
	caching.DefaultNamespaces = map[string]cache.Config{w.Namespace: {}}
	mgr, err := manager.New(cfg, manager.Options{
		Scheme:      scheme,
		Cache:       caching,
		Logger:      w.logger(),
		BaseContext: func() context.Context { return log.IntoContext(w.clock.Context(context.Background()), w.logger()) },
		Metrics:     metricsserver.Options{BindAddress: "0"},
		Controller:  config.Controller{SkipNameValidation: ptr.To(true), UsePriorityQueue: ptr.To(false)},
	})
	testenv.Must(w.T, err)
	testenv.Must(w.T, setup(mgr))
	w.Run(mgr)
}

// passCreateWindow moves the clock past the default window.
func (w *world) passCreateWindow() { w.clock.Sleep(2 * time.Minute) }
