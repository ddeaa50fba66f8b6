package waiting_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/retry"
)

// The cases that are measured. Each takes a contender and a size, and returns its figures by unit.

type (
	contender string
	figures   map[string]float64
)

const (
	library     contender = "safedelete"
	handwritten contender = "handwritten"
)

func worldOf(t testing.TB, c contender) *world {
	w := newWorld(t)
	if c == handwritten {
		w.control(w.deleteByHand)
	} else {
		w.guardWith(w.config())
	}
	return w
}

func (w *world) isEmpty() bool { return len(w.cache.objects) == 0 }

func alternatingErrors(t testing.TB, c contender, seconds int) figures {
	w, calls := worldOf(t, c), 0
	w.cloud.Intercept(func(context.Context, testcloud.Call) error {
		calls++
		return errclass.Verdict{Class: errclass.Transient, Code: []string{"500", "503"}[calls%2]}.Mark(errors.New("outage"))
	})
	storeDeleting(w, w.widgets("w", 1)...)
	w.runFor(time.Duration(seconds) * time.Second)
	return figures{"calls": float64(calls), "writes": float64(w.writes)}
}

// rebuild replaces all conditions with the controller's own, and saves them if that is a change.
func (w *world) rebuild(obj *widget) error {
	before := object.Copy(obj)
	obj.Status.Conditions = []metav1.Condition{{Type: "Ready", Status: "True", Reason: "Ready", LastTransitionTime: obj.CreationTimestamp}}
	if len(before.Status.Conditions) == 1 && before.Status.Conditions[0].Type == "Ready" {
		return nil
	}
	return w.live.Status().Patch(w.ctx, obj, client.MergeFrom(before))
}

func (w *world) aroundWith(fn func(context.Context, *widget, *finalize.Pass) (reconcile.Result, error)) {
	cfg := w.config()
	cfg.Plan = nil
	f, err := finalize.NewAround(cfg)
	testenv.Must(w.T, err)
	w.control(func(obj *widget) (reconcile.Result, error) { return f.Around(w.ctx, obj, fn).Result() })
}

func rebuiltConditions(t testing.TB, c contender, seconds int) figures {
	w := newWorld(t)
	if c == handwritten {
		w.control(func(obj *widget) (reconcile.Result, error) { return reconcile.Result{}, w.rebuild(obj) })
	} else {
		w.aroundWith(func(_ context.Context, obj *widget, _ *finalize.Pass) (reconcile.Result, error) {
			return reconcile.Result{}, w.rebuild(obj)
		})
	}
	store(w, w.widgets("w", 1)...)
	w.runFor(2 * time.Second)
	early := w.writes
	w.runFor(time.Duration(seconds-2) * time.Second)
	return figures{"writes": float64(w.writes), "writes-after-2s": float64(w.writes - early)}
}

// attach makes the cloud refuse every delete.
func (w *world) attach() {
	w.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
		if call.Op == testcloud.Delete {
			return testcloud.ErrInUse
		}
		return nil
	})
}

func longWait(t testing.TB, c contender, hours int) figures {
	w := worldOf(t, c)
	w.attach()
	storeDeleting(w, w.widgets("w", 1)...)
	w.runFor(time.Duration(hours) * time.Hour)
	deletes := w.takeCalls(testcloud.Delete)
	w.cloud.Intercept(nil)
	return figures{"deletes": float64(deletes), "s-once-free": w.runUntil(time.Hour, w.isEmpty).Seconds()}
}

// throttledNeighbours has the cloud refuse the given calls of all objects but one, whose delete takes two minutes.
func throttledNeighbours(refused testcloud.Op) func(testing.TB, contender, int) figures {
	return func(t testing.TB, c contender, count int) figures {
		w := worldOf(t, c)
		w.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
			if strings.HasPrefix(call.Resource, "busy") && (refused == anyCall || call.Op == refused) {
				return testcloud.ErrThrottled
			}
			return nil
		})
		storeDeleting(w, w.widgets("busy", count)...)
		w.runFor(10 * time.Second)
		healthy := w.widgets("healthy", 1)[0]
		w.cloud.AddSlow(2*time.Minute, healthy.Name)
		storeDeleting(w, healthy)
		took := w.runUntil(2*time.Hour, func() bool { return !w.has(healthy) })
		return figures{"minutes": took.Minutes(), "calls": float64(w.takeCalls(anyCall))}
	}
}

// throttledFleet gives the time as a multiple of what the limit allows for three calls each.
func throttledFleet(burst, perSecond int) func(testing.TB, contender, int) figures {
	return func(t testing.TB, c contender, count int) figures {
		w := worldOf(t, c)
		storeDeleting(w, w.widgets("w", count)...)
		w.cloud.Limit(burst, perSecond)
		took := w.runUntil(12*time.Hour, w.isEmpty)
		if c == library { // The hand-written controller may not be done by then.
			testenv.Equal(t, "the cloud", nil, w.cloud.Inventory())
		}
		return figures{
			"resources-left":  float64(len(w.cloud.Inventory())),
			"time/allowed":    took.Seconds() * float64(perSecond) / float64(3*count-burst),
			"requests/object": float64(w.reads+w.writes) / float64(count),
			"calls/object":    float64(w.takeCalls(anyCall)) / float64(count),
		}
	}
}

const secretFinalizer = "example.com/in-use"

// holdSecrets makes spec.value the name of a widget's Secret.
func (w *world) holdSecrets(f *finalize.Finalizer[*widget]) {
	hold, err := finalize.NewHold(f, finalize.HoldConfig[*widget]{
		Name: secretFinalizer, Kind: &corev1.Secret{},
		Uses: func(obj *widget) client.ObjectKey { return client.ObjectKey{Name: obj.Spec.Value} },
	})
	testenv.Must(w.T, err)
	w.queue.reconcilers["secrets"] = func(name string) (reconcile.Result, error) {
		return hold.Reconcile(w.ctx, reconcile.Request{NamespacedName: client.ObjectKey{Namespace: w.Namespace, Name: name}})
	}
	w.queue.alsoWake = func(changed item) item { return item{"secrets", changed.name} }
}

// storeWithSecrets stores widgets that each have a held Secret of their own name.
func (w *world) storeWithSecrets(count int) (widgets []*widget, secrets []*corev1.Secret) {
	widgets = w.widgets("w", count)
	for _, obj := range widgets {
		obj.Spec.Value = obj.Name
		secret := &corev1.Secret{ObjectMeta: w.Meta(obj.Name)}
		secret.Finalizers = []string{secretFinalizer}
		secrets = append(secrets, secret)
	}
	store(w, secrets...)
	store(w, widgets...)
	w.queue.ready = nil
	return widgets, secrets
}

// deleteOneByOne deletes ten a second, so that most objects are still there when the first ones go.
func (w *world) deleteOneByOne(count int, objectsOf func(i int) []client.Object) figures {
	w.sent.BytesRead.Store(0)
	for i := range count {
		for _, obj := range objectsOf(i) {
			w.Remove(obj)
			w.changed(obj)
		}
		w.runFor(100 * time.Millisecond)
	}
	took := w.runUntil(time.Hour, func() bool { return len(w.queue.ready)+len(w.queue.timers) == 0 })
	testenv.Equal(w.T, "the cloud", nil, w.cloud.Inventory())
	return figures{"KB-read": float64(w.sent.BytesRead.Load()) / 1000, "s-after-the-last": took.Seconds()}
}

func heldSecrets(t testing.TB, c contender, count int) figures {
	w := newWorld(t)
	w.holdSecrets(w.guardWith(w.config()))
	if c == handwritten {
		w.control(w.deleteByHand)
		w.queue.reconcilers["secrets"] = w.releaseSecretByHand
	}
	widgets, secrets := w.storeWithSecrets(count)
	measured := w.deleteOneByOne(count, func(i int) []client.Object { return []client.Object{widgets[i], secrets[i]} })
	testenv.Equal(t, "objects left", 0, len(w.cache.objects))
	return measured
}

func waitBeforeFinalizer(t testing.TB, c contender, seconds int) figures {
	w := newWorld(t)
	cfg := w.config()
	cfg.Precondition = func(context.Context, *widget) error { return retry.Wait(0, "the network is not ready") }
	w.guardWith(cfg)
	if c == handwritten {
		w.control(func(*widget) (reconcile.Result, error) { return reconcile.Result{RequeueAfter: handwrittenPoll}, nil })
	}
	obj := &widget{ObjectMeta: w.Meta("new")}
	store(w, obj)
	w.runFor(time.Duration(seconds) * time.Second)
	saysSo := slices.DeleteFunc(append(w.takeEvents(), w.conditionOf(obj, "FinalizerAdded").Message), func(text string) bool {
		return !strings.Contains(text, "the network is not ready")
	})
	return figures{"events-and-conditions": float64(len(saysSo)), "writes": float64(w.writes)}
}

// conditionOf returns the zero value if the stored object has none of that type.
func (w *world) conditionOf(obj *widget, conditionType string) metav1.Condition {
	if condition := meta.FindStatusCondition(testenv.Live(w.Kube, obj).Status.Conditions, conditionType); condition != nil {
		return *condition
	}
	return metav1.Condition{}
}
