package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/memory"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/sources"
	"github.com/safedelete/safedelete/pause"
)

// The watch of an engine's own objects, for what others do to them.

const (
	// lossLasts is long, since a paused object does not get its finalizer back.
	lossLasts = 7 * 24 * time.Hour
	// givenLasts is longer still, since an event filter may keep every pass from an idle object. A watch frees the entry.
	givenLasts = 365 * 24 * time.Hour
	// confirmTimeout bounds the one live read that a watch makes.
	confirmTimeout = 10 * time.Second
)

// rewriteWatch is one such watch. Passes tell it of their releases, so that it knows those of others.
type rewriteWatch struct {
	engine *Engine
	losses *memory.Table[finalizerLoss]
}

// finalizerLoss says why an object may turn up without the finalizer.
type finalizerLoss struct {
	// byUs says that a release has been sent.
	byUs bool
	// strippedFrom is the last version that had it, if someone else took it off an object that stays.
	strippedFrom client.Object
}

// watches are the sources of events of one engine, which may serve several controllers.
type watches struct {
	engine *Engine

	mu   sync.Mutex
	list []rewriteWatch
	// sawPass is false on a standby replica, whose watches may run, and to which every release is someone else's.
	sawPass atomic.Bool
	// given has the objects that the controller has passed in. Our sources bypass its event filter, so they wake no others.
	given *memory.Table[struct{}]
}

func (w *watches) add(watch rewriteWatch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.list = append(w.list, watch)
}

func (w *watches) all() []rewriteWatch {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.list
}

func (w *watches) noteGiven(ctx context.Context, obj client.Object) {
	if !w.sawPass.Load() {
		w.sawPass.Store(true)
	}
	if len(w.all()) > 0 && !w.wasGiven(ctx, obj) {
		w.given.Put(clock.Now(ctx), obj.GetUID(), &struct{}{})
	}
}

func (w *watches) wasGiven(ctx context.Context, obj client.Object) bool {
	_, found := w.given.Renew(clock.Now(ctx), obj.GetUID())
	return found
}

// expectRelease tells the watches that the finalizer is about to go by our own write. Give ended the result.
func (w *watches) expectRelease(ctx context.Context, obj client.Object) (ended func(error)) {
	watches := w.all()
	for _, watch := range watches {
		watch.losses.Put(clock.Now(ctx), obj.GetUID(), &finalizerLoss{byUs: true})
	}
	return func(err error) {
		class := errclass.Of(err)
		if class != errclass.Conflict && class != errclass.Denied && class != errclass.Invalid { // It may have worked.
			return
		}
		for _, watch := range watches {
			watch.losses.Forget(obj.GetUID())
		}
		if class != errclass.Conflict { // The cleanup is complete, so whoever removes the finalizer now leaves nothing.
			w.engine.Reporter.NoteUnfinished(ctx, obj, nil)
		}
	}
}

// sawStripped reports whether someone else has taken the finalizer off an object that stays.
func (w *watches) sawStripped(ctx context.Context, obj client.Object) bool {
	for _, watch := range w.all() {
		loss, _ := watch.losses.Renew(clock.Now(ctx), obj.GetUID())
		if loss.strippedFrom != nil {
			return true
		}
	}
	return false
}

func (e *Engine) lostFinalizer(before, after client.Object) bool {
	return e.HasFinalizer(before) && !e.HasFinalizer(after)
}

// Rewrites wakes an object as soon as a replace has wiped its finalizer or
// its record, or it has a new order, whatever the controller's event filter says. It also notices
// when someone else takes the finalizer off for good.
func (w *watches) Rewrites(informers cache.Cache, like client.Object) source.Source {
	watch := rewriteWatch{engine: w.engine, losses: memory.NewTable[finalizerLoss](lossLasts)}
	w.add(watch)
	return source.Kind(informers, like, handler.Funcs{
		UpdateFunc: watch.noteUpdate,
		DeleteFunc: func(ctx context.Context, removal event.DeleteEvent, _ sources.Queue) {
			watch.noteRemoved(ctx, removal.Object)
		},
	})
}

func (w rewriteWatch) noteUpdate(ctx context.Context, update event.UpdateEvent, queue sources.Queue) {
	e, before, after := w.engine, update.ObjectOld, update.ObjectNew
	if before.GetUID() != after.GetUID() { // A watch that was interrupted shows a replacement so.
		w.noteRemoved(ctx, before)
		return
	}
	if !e.Accepts(after) {
		return
	}
	if annotation.HasRecord(before) && !annotation.HasRecord(after) && !e.Spec.KeepsNoRecord { // No pass may have got to read it.
		e.Records.Remember(ctx, object.Copy(before))
	}
	w.noteFinalizerChange(ctx, before, after)
	isNews := e.lostFinalizer(before, after) && !object.Deleting(after) || object.HasNewOrders(before, after)
	if isNews && e.Watches.wasGiven(ctx, after) {
		queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(after)})
	}
}

func (w rewriteWatch) noteFinalizerChange(ctx context.Context, before, after client.Object) {
	e := w.engine
	if !e.HasFinalizer(before) && e.HasFinalizer(after) {
		w.losses.Forget(after.GetUID())
	}
	if !e.lostFinalizer(before, after) {
		return
	}
	loss := w.losses.Take(clock.Now(ctx), after.GetUID())
	record, _ := e.Records.ReadMetadata(after) // A watch that lags may have spent byUs on an earlier loss.
	if loss.byUs || record.Own.Released && !object.Deleting(after) || e.Pauses.Annotated(after) == pause.Moving {
		return
	}
	if object.Deleting(after) {
		w.reportForcedRemoval(ctx, before)
		return
	}
	// The next pass puts it back, unless the object is deleted first.
	w.losses.Put(clock.Now(ctx), after.GetUID(), &finalizerLoss{strippedFrom: before})
}

// noteRemoved takes the last stored version of an object that has left the cache.
func (w rewriteWatch) noteRemoved(ctx context.Context, last client.Object) {
	e := w.engine
	loss := w.losses.Take(clock.Now(ctx), last.GetUID())
	guarded := loss.strippedFrom
	if e.HasFinalizer(last) && object.Deleting(last) {
		guarded = last
	}
	if guarded != nil && !loss.byUs && e.Accepts(last) && e.Pauses.Annotated(last) != pause.Moving && !w.hasOnlyLeftTheCache(ctx, last) {
		w.reportForcedRemoval(ctx, guarded)
		if e.AlsoOnForcedRemoval != nil && last != guarded {
			e.AlsoOnForcedRemoval(ctx, last)
		}
	}
	e.Reporter.Removed(last, e.Settings.Timeout)
	e.forget(last.GetUID())
	e.Watches.given.Forget(last.GetUID())
}

// hasOnlyLeftTheCache is for a cache that selects by label, to which a relabelled object seems removed.
func (w rewriteWatch) hasOnlyLeftTheCache(ctx context.Context, last client.Object) bool {
	e := w.engine
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	live, err := e.Settings.Store.Reload(ctx, last)
	return err == nil && (e.HasFinalizer(live) || !object.Deleting(live))
}

// reportForcedRemoval leaves the same record as giving up does, for the steps that were not done.
func (w rewriteWatch) reportForcedRemoval(ctx context.Context, obj client.Object) {
	e := w.engine
	if e.AlsoOnForcedRemoval != nil {
		e.AlsoOnForcedRemoval(ctx, obj)
	}
	if e.Spec.GuardsNoResources || !e.Watches.sawPass.Load() || e.isAnothers(ctx, obj) {
		return
	}
	unfinished, known := e.Reporter.Unfinished(obj)
	if !known {
		unfinished = []string{annotation.AllSteps}
	}
	var abandoned []plan.AbandonedStep
	for _, step := range unfinished {
		abandoned = append(abandoned, plan.AbandonedStep{Step: step, Cause: plan.CauseForced})
	}
	e.reportAbandoned(ctx, obj, abandoned)
	e.Reporter.Removed(obj, e.Settings.Timeout)
}
