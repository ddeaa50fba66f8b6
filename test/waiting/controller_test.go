package waiting_test

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/testenv"
)

// A controller as controller-runtime runs one by default, on the driven clock: one
// worker, no event filter, the stock rate limiter, and a cache that is never behind.

// item names an object of the namespace.
type item struct{ resource, name string }

var blanks = map[string]client.Object{"widgets": &widget{}, "parents": &parent{}, "secrets": &corev1.Secret{}}

func resourceOf(obj runtime.Object) string {
	for resource, blank := range blanks {
		if reflect.TypeOf(blank) == reflect.TypeOf(obj) {
			return resource
		}
	}
	return ""
}

// cache has the objects that changed has been told of.
type cache struct {
	client.Client
	objects map[item]client.Object
}

func (c *cache) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	resource := resourceOf(into)
	if resource == "" {
		return c.Client.Get(ctx, key, into, opts...)
	}
	obj, found := c.objects[item{resource, key.Name}]
	if !found {
		return apierrors.NewNotFound(schema.GroupResource{Resource: resource}, key.Name)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object.Copy(obj)).Elem())
	return nil
}

func (c *cache) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	itemType := reflect.PointerTo(reflect.ValueOf(list).Elem().FieldByName("Items").Type().Elem())
	var items []runtime.Object
	for _, obj := range c.objects {
		if reflect.TypeOf(obj) == itemType {
			items = append(items, obj)
		}
	}
	return meta.SetList(list, items)
}

// queue is a work queue. An item may be ready and have a timer, of which the sooner counts.
type queue struct {
	ready       []item
	timers      map[item]time.Time
	limiter     workqueue.TypedRateLimiter[item]
	reconcilers map[string]func(name string) (reconcile.Result, error)
	// alsoWake is a watch of widgets by another controller.
	alsoWake func(changed item) item
}

func newQueue() queue {
	return queue{
		timers:      map[item]time.Time{},
		limiter:     workqueue.NewTypedItemExponentialFailureRateLimiter[item](5*time.Millisecond, 1000*time.Second),
		reconcilers: map[string]func(string) (reconcile.Result, error){},
	}
}

func (q *queue) add(it item) {
	if q.reconcilers[it.resource] != nil && !slices.Contains(q.ready, it) {
		q.ready = append(q.ready, it)
	}
}

// control sets the reconciler of widgets.
func (w *world) control(reconciler func(*widget) (reconcile.Result, error)) {
	w.queue.reconcilers["widgets"] = func(name string) (reconcile.Result, error) {
		obj, found := w.cache.objects[item{"widgets", name}]
		if !found {
			return reconcile.Result{}, nil
		}
		return reconciler(object.Copy(obj.(*widget)))
	}
}

// changed is the watch event for an object that the test has written.
func (w *world) changed(obj client.Object) { w.refresh(item{resourceOf(obj), obj.GetName()}) }

func (w *world) refresh(it item) {
	old, stored := w.cache.objects[it], object.Blank(blanks[it.resource])
	err := w.Get(w.ctx, client.ObjectKey{Namespace: w.Namespace, Name: it.name}, stored)
	testenv.Must(w.T, client.IgnoreNotFound(err))
	switch {
	case err != nil:
		delete(w.cache.objects, it)
	case old != nil && old.GetResourceVersion() == stored.GetResourceVersion():
		return
	default:
		w.cache.objects[it] = stored
	}
	w.queue.add(it)
	if w.queue.alsoWake != nil && it.resource == "widgets" {
		w.queue.add(w.queue.alsoWake(it))
	}
}

func (w *world) has(obj client.Object) bool {
	return w.cache.objects[item{resourceOf(obj), obj.GetName()}] != nil
}

// requestTakes is the time that the clock is moved for each request.
const requestTakes = 5 * time.Millisecond

// runFor lets the controller work for so long.
func (w *world) runFor(d time.Duration) { w.runUntil(d, func() bool { return false }) }

// runUntil returns the time that it took to be done, or else the limit.
func (w *world) runUntil(limit time.Duration, isDone func() bool) time.Duration {
	q, began := &w.queue, w.clock.Now()
	end := began.Add(limit)
	for !isDone() && w.clock.Now().Before(end) {
		if len(q.ready) == 0 {
			w.awaitTimers(end)
			continue
		}
		it := q.ready[0]
		q.ready = q.ready[1:]
		result, err := q.reconcilers[it.resource](it.name)
		w.takeInRequests()
		delay := result.RequeueAfter
		if err != nil {
			delay = q.limiter.When(it)
		} else {
			q.limiter.Forget(it)
		}
		if due, hasTimer := q.timers[it]; delay > 0 && (!hasTimer || w.clock.Now().Add(delay).Before(due)) {
			q.timers[it] = w.clock.Now().Add(delay)
		}
	}
	return min(w.clock.Now().Sub(began), limit)
}

// awaitTimers moves the clock to the first timer, or to the end if that is sooner.
func (w *world) awaitTimers(end time.Time) {
	q, next := &w.queue, end
	for _, due := range q.timers {
		if due.Before(next) {
			next = due
		}
	}
	w.clock.Sleep(max(0, next.Sub(w.clock.Now())))
	var fired []item
	for it, due := range q.timers {
		if !due.After(w.clock.Now()) {
			fired = append(fired, it)
		}
	}
	slices.SortFunc(fired, func(a, b item) int { return q.timers[a].Compare(q.timers[b]) })
	for _, it := range fired {
		delete(q.timers, it)
		q.add(it)
	}
}

func (w *world) takeInRequests() {
	for _, request := range w.sent.Take() {
		w.clock.Sleep(requestTakes)
		if request.Method == http.MethodGet {
			w.reads++
			continue
		}
		w.writes++
		if _, rest, found := strings.Cut(request.Path, w.Namespace+"/"); found {
			parts := strings.Split(rest, "/")
			w.refresh(item{parts[0], parts[1]})
		}
	}
}
