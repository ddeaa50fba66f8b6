package waiting_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/retry"
)

// beat is another writer, who changes the object at the given interval.
func (w *world) beat(obj client.Object, every, during time.Duration) {
	for i := range during / every {
		w.Annotate(obj, "heartbeat", fmt.Sprint(int(i)))
		w.changed(obj)
		w.runFor(every)
	}
}

func TestNoHotLoop(t *testing.T) {
	t.Parallel()
	t.Run("alternating-errors-are-quiet", func(t *testing.T) {
		got := alternatingErrors(t, library, 20)
		atMost(t, "calls", 10, got["calls"])
		atMost(t, "writes", 10, got["writes"])
	})
	t.Run("a message that changes in each pass", func(t *testing.T) {
		w, calls := worldOf(t, library), 0
		w.cloud.Intercept(func(context.Context, testcloud.Call) error {
			calls++
			return retry.Wait(0, fmt.Sprint("request ", calls))
		})
		storeDeleting(w, w.widgets("w", 1)...)
		w.runFor(20 * time.Second)
		atMost(t, "writes", 10, float64(w.writes))
	})
	t.Run("a spec that never stops changing", func(t *testing.T) {
		w := worldOf(t, library)
		w.attach()
		obj := w.widgets("w", 1)[0]
		storeDeleting(w, obj)
		for i := range 200 {
			w.Merge(obj, fmt.Sprintf(`{"spec":{"value":"%d"}}`, i))
			w.changed(obj)
			w.runFor(100 * time.Millisecond)
		}
		atMost(t, "deletes", 26, float64(w.takeCalls(testcloud.Delete))) // The first, bursts of 10, 3 and 4, and 4 each for edits and polls.
	})
	t.Run("while it stays/rebuilt-conditions-are-quiet", func(t *testing.T) {
		got := rebuiltConditions(t, library, 20)
		atMost(t, "writes", 10, got["writes"])
		atMost(t, "later writes", 0, got["writes-after-2s"])
	})
	t.Run("in a deletion/rebuilt-conditions-are-quiet", func(t *testing.T) {
		w := newWorld(t)
		w.attach()
		w.aroundWith(func(ctx context.Context, obj *widget, pass *finalize.Pass) (reconcile.Result, error) {
			result, err := pass.CleanUp(ctx, w.cloud.Step("server", obj.Name))
			return result, errors.Join(err, w.rebuild(obj))
		})
		storeDeleting(w, w.widgets("w", 1)...)
		w.runFor(20 * time.Second)
		w.writes = 0
		w.runFor(time.Hour)
		testenv.Equal(t, "later writes", 0, w.writes)
		testenv.Equal(t, "events", []string{`Normal Waiting step "server": InUse (DependencyViolation)`}, w.takeEvents())
	})
}

// A failure between two refusals says nothing of the quota, so it must not start their delays anew.
func TestRefusalsAndFailuresByTurns(t *testing.T) {
	t.Parallel()
	for name, failure := range map[string]error{
		"an error of no class": errors.New("the save has failed"),
		"an outage":            testcloud.ErrOutage,
		"a conflict":           errclass.Mark(errors.New("409"), errclass.Conflict),
	} {
		t.Run(name, func(t *testing.T) {
			w, calls := newWorld(t), 0
			w.cloud.Intercept(func(context.Context, testcloud.Call) error {
				if calls++; calls%2 == 0 {
					return failure
				}
				return testcloud.ErrThrottled
			})
			w.guardWith(w.config())
			storeDeleting(w, w.widgets("w", 1)...)
			w.runFor(10 * time.Minute)
			atMost(t, "calls", 60, float64(calls))
		})
	}
}

// Each refused member brings the teardown back soon, which is no reason to try a member again that has failed.
func TestAFailedMemberRestsBesideRefusedOnes(t *testing.T) {
	t.Parallel()
	w, plans := newWorld(t), 0
	w.cloud.Limit(3, 3)
	w.siblingsWith(finalize.SiblingsConfig[*parent, *widget]{
		MemberPlan: func(_ context.Context, _ *parent, member *widget) ([]finalize.Step, error) {
			if member.Name == "failing-0000" {
				plans++
				return nil, testcloud.ErrOutage
			}
			return []finalize.Step{w.cloud.Step("server", member.Name)}, nil
		},
	})
	w.deleteFamily(append(w.widgets("failing", 1), w.widgets("w", 100)...)...)
	w.runFor(time.Minute)
	atMost(t, "plans of the failing member", 15, float64(plans))
}

func TestALongWait(t *testing.T) {
	t.Parallel()
	t.Run("long-wait-slows-down", func(t *testing.T) {
		got := longWait(t, library, 1)
		atMost(t, "deletes", 130, got["deletes"])
		atMost(t, "seconds once it is free", 61, got["s-once-free"])
	})
	t.Run("long-wait-slows-down/beside a heartbeat", func(t *testing.T) {
		w := worldOf(t, library)
		w.attach()
		obj := w.widgets("w", 1)[0]
		storeDeleting(w, obj)
		w.beat(obj, 10*time.Second, time.Hour)
		atMost(t, "deletes", 130, float64(w.takeCalls(testcloud.Delete)))
	})
	t.Run("long-wait-slows-down/in a teardown", func(t *testing.T) {
		w, _, _ := waitingTeardown(t)
		atMost(t, "deletes", 130, float64(w.takeCalls(testcloud.Delete)))
	})
	t.Run("a delay that is named is kept", func(t *testing.T) {
		w := worldOf(t, library)
		w.cloud.Intercept(func(context.Context, testcloud.Call) error { return retry.Wait(20*time.Second, "draining") })
		storeDeleting(w, w.widgets("w", 1)...)
		w.runFor(time.Hour)
		if calls := w.takeCalls(anyCall); calls < 3600/22 || calls > 3600/20+5 {
			t.Errorf("%d calls in an hour, want one every 20 to 22 seconds", calls)
		}
	})
}

// useUpBurst leaves an object that has just had a pass, and for which another is early.
func (w *world) useUpBurst(obj client.Object) {
	w.beat(obj, 100*time.Millisecond, 2*time.Second)
}

// siblingsWith makes Siblings the controller of widgets and parents.
func (w *world) siblingsWith(cfg finalize.SiblingsConfig[*parent, *widget]) {
	siblings, err := finalize.NewSiblings(w.newFinalizer(w.config()), cfg)
	testenv.Must(w.T, err)
	w.control(func(obj *widget) (reconcile.Result, error) {
		return siblings.ReconcileMember(w.ctx, obj, func(context.Context, *parent, *widget) (reconcile.Result, error) { return reconcile.Result{}, nil }).Result()
	})
	w.queue.reconcilers["parents"] = func(name string) (reconcile.Result, error) {
		return siblings.Reconcile(w.ctx, reconcile.Request{NamespacedName: client.ObjectKey{Namespace: w.Namespace, Name: name}})
	}
}

// deleteFamily stores the members under a parent that is being deleted.
func (w *world) deleteFamily(members ...*widget) *parent {
	p := &parent{ObjectMeta: w.Meta("p")}
	p.Finalizers = []string{finalizer}
	storeDeleting(w, p)
	for _, member := range members {
		member.OwnerReferences = w.OwnerRef(p)
	}
	store(w, members...)
	w.queue.alsoWake = func(item) item { return item{"parents", p.Name} }
	return p
}

// waitingTeardown has waited an hour for its one member.
func waitingTeardown(t *testing.T) (*world, *parent, *widget) {
	w := newWorld(t)
	w.attach()
	w.siblingsWith(finalize.SiblingsConfig[*parent, *widget]{})
	member := w.widgets("w", 1)[0]
	p := w.deleteFamily(member)
	w.runFor(time.Hour)
	w.useUpBurst(p)
	return w, p, member
}

func TestWhatIsNeverEarly(t *testing.T) {
	t.Parallel()
	const atOnce = 900 * time.Millisecond // A pass that has stored something is followed by another, half a second later.
	for name, tt := range map[string]struct {
		act      func(*world, client.Object)
		wantGone bool
	}{
		"a heartbeat is": {act: func(w *world, obj client.Object) { w.Annotate(obj, "heartbeat", "again") }},
		"abandon":        {wantGone: true, act: func(w *world, obj client.Object) { w.Annotate(obj, finalize.AnnotationAbandon, "all") }},
		"retain":         {wantGone: true, act: func(w *world, obj client.Object) { w.Annotate(obj, finalize.AnnotationDeletionPolicy, "retain") }},
		"an edit":        {wantGone: true, act: func(w *world, obj client.Object) { w.Merge(obj, `{"spec":{"value":"detach"}}`) }},
		"an unpause": {wantGone: true, act: func(w *world, obj client.Object) {
			w.Annotate(obj, capi.PausedAnnotation, "")
			w.changed(obj)
			w.runFor(100 * time.Millisecond)
			w.Unannotate(obj, capi.PausedAnnotation)
		}},
	} {
		check := func(t *testing.T, w *world, actOn, awaited client.Object) {
			w.cloud.Intercept(nil)
			tt.act(w, actOn)
			w.changed(actOn)
			w.runFor(atOnce)
			testenv.Equal(t, "gone", tt.wantGone, !w.has(awaited))
		}
		t.Run(name+"/order-is-never-early", func(t *testing.T) {
			w := worldOf(t, library)
			w.attach()
			obj := w.widgets("w", 1)[0]
			storeDeleting(w, obj)
			w.runFor(time.Hour)
			w.useUpBurst(obj)
			check(t, w, obj, obj)
		})
		t.Run(name+", on a member/order-is-never-early", func(t *testing.T) {
			w, p, member := waitingTeardown(t)
			check(t, w, member, p)
		})
	}
	t.Run("the end of a wait for dependents/order-is-never-early", func(t *testing.T) {
		w := newWorld(t)
		cfg := w.config()
		cfg.Plan = func(_ context.Context, obj *widget) ([]finalize.Step, error) {
			return []finalize.Step{w.cloud.Step("server", obj.Name), finalize.Dependents[*corev1.ConfigMap]{}.Await("settings")}, nil
		}
		w.guardWith(cfg)
		obj, dependent := w.widgets("w", 1)[0], &corev1.ConfigMap{ObjectMeta: w.Meta("settings")}
		storeDeleting(w, obj)
		dependent.OwnerReferences = w.OwnerRef(obj)
		w.Add(dependent)
		w.runFor(time.Hour)
		w.takeCalls(anyCall)
		w.useUpBurst(obj)
		atMost(t, "calls in 20 early passes", 4, float64(w.takeCalls(anyCall)))

		w.Remove(dependent)
		w.queue.add(item{"widgets", obj.Name})
		w.runFor(atOnce)
		testenv.Equal(t, "the object exists", false, w.has(obj))
	})
}
