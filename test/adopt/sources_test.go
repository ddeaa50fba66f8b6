package adopt_test

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
	"github.com/safedelete/safedelete/pause"
)

// sourceMaker makes one of the library's sources for a manager, with the Filter in the family's config.
type sourceMaker func(*family, manager.Manager) source.Source

func finalizerSource(f *family, mgr manager.Manager) source.Source {
	f.useManager(mgr)
	guard := f.newFinalizer()
	defer f.giveEachWidget(guard.Guard)
	return guard.Watch(mgr.GetCache())
}

func siblingsSource(f *family, mgr manager.Manager) source.Source {
	f.useManager(mgr)
	f.start()
	defer f.giveEachWidget(func(ctx context.Context, w *widget) finalize.Outcome {
		return f.siblings.ReconcileMember(ctx, w, f.provision)
	})
	return f.siblings.Watch(mgr.GetCache())
}

// giveEachWidget runs a pass that can do nothing, since a source wakes only the objects that have had one.
func (f *family) giveEachWidget(pass func(context.Context, *widget) finalize.Outcome) {
	all := &testkind.List[widget]{}
	testenv.Must(f.T, f.List(f.ctx, all, client.InNamespace(f.Namespace)))
	ended, cancel := context.WithCancel(f.ctx)
	cancel()
	for _, w := range all.Items {
		pass(ended, &w)
	}
}

func pauseSource(f *family, mgr manager.Manager) source.Source {
	checker, err := pause.New(pause.Config{Client: mgr.GetClient(), APIReader: mgr.GetAPIReader(), Filter: f.config.Filter})
	testenv.Must(f.T, err)
	return checker.Watch(mgr.GetCache(), checker.Mapper(&widget{}))
}

// wakeLog is a reconciler that notes the names that it is given.
type wakeLog struct {
	mu    sync.Mutex
	names []string
}

func (l *wakeLog) Reconcile(_ context.Context, req reconcile.Request) (reconcile.Result, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.names = append(l.names, req.Name)
	return reconcile.Result{}, nil
}

// woken returns the names, sorted and once each.
func (l *wakeLog) woken() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return sets.List(sets.New(l.names...))
}
