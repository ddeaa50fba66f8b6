package converge_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

// Plans that are longer than the cloud's burst.

func TestLongPlan(t *testing.T) {
	t.Run("long-plan-under-rate-limit", func(t *testing.T) {
		t.Run("ten objects", func(t *testing.T) { testLongPlans(t, false) })
		t.Run("whose function flips a condition", func(t *testing.T) { testLongPlans(t, true) })
		t.Run("beside a heartbeat", testLongPlanBesideHeartbeat)
		t.Run("with a long Retry-After", testLongPlanWithLongRetryAfter)
	})
}

// longPlan makes forty resources for a widget, and returns a step for each.
func (g *guarded) longPlan(name string) (steps []finalize.Step) {
	for i := range 40 {
		resource := fmt.Sprint(name, " part ", i)
		g.cloud.Add(resource)
		steps = append(steps, g.cloud.Step(fmt.Sprint("part ", i), resource))
	}
	return steps
}

func testLongPlans(t *testing.T, flips bool) {
	g := newGuarded(t)
	plans := map[string][]finalize.Step{}
	var fleet []*widget
	for i := range 10 {
		w := g.deleting(fmt.Sprint("w", i))
		fleet, plans[w.Name] = append(fleet, w), g.longPlan(w.Name)
	}
	g.startAround(func(ctx context.Context, w *widget, pass *finalize.Pass) (_ reconcile.Result, err error) {
		if flips {
			before := object.Copy(w)
			reason := map[bool]string{true: "Deleting", false: "Deleted"}[meta.IsStatusConditionFalse(w.Status.Conditions, "Own")]
			meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{Type: "Own", Status: map[string]metav1.ConditionStatus{"Deleting": "True", "Deleted": "False"}[reason], Reason: reason})
			defer func() { err = errors.Join(err, g.Status().Patch(ctx, w, client.MergeFrom(before))) }()
		}
		return pass.CleanUp(ctx, plans[w.Name]...)
	})
	g.cloud.Limit(10, 2)

	queue := g.newDueQueue(fleet...)
	queue.runFor(20 * time.Minute) // The limit allows ten.
	testenv.Equal(t, "objects held", 0, len(queue.items))
	g.cloudHas()
}

func testLongPlanBesideHeartbeat(t *testing.T) {
	g := newGuarded(t)
	g.startWith(g.longPlan("w")...)
	w := g.deleting("w")
	g.cloud.Limit(10, 2)
	g.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
		if strings.HasSuffix(call.Resource, "9") {
			g.churn(w)
		}
		return nil
	})

	for range 2 {
		g.awaitRequeue(g.pass(w))
	}
	g.mustHold(w, "ObjectChanging", "status.id")
	g.cloudHas()
}

func testLongPlanWithLongRetryAfter(t *testing.T) {
	const window, callsInWindow = 30 * time.Second, 10
	g := newGuarded(t)
	g.startWith(g.longPlan("w")...)
	served := map[time.Duration]int{}
	g.cloud.Intercept(func(context.Context, testcloud.Call) error {
		began := g.clock.Elapsed().Truncate(window)
		if served[began]++; served[began] <= callsInWindow {
			return nil
		}
		return errclass.Verdict{Class: errclass.Throttled, RetryAfter: began + window - g.clock.Elapsed()}.Mark(errors.New("429"))
	})

	g.mustRelease(g.deleting("w"), 20)
	g.cloudHas()
}

func TestWaitingInVainIsBounded(t *testing.T) {
	for name, answer := range map[string]error{"a throttle": testcloud.ErrThrottled, "an outage": testcloud.ErrOutage} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t)
			g.config.Conditions, g.config.Recorder = nil, nil
			g.startWith(g.step("record"), g.step("server"))
			g.fail(testcloud.Observe, "server", answer)
			var fleet []*widget
			for i := range 10 {
				fleet = append(fleet, g.deleting(fmt.Sprint("w", i)))
			}

			var inPasses time.Duration
			for g.clock.Elapsed() < 20*time.Minute {
				for _, w := range fleet {
					began := g.clock.Elapsed()
					testenv.Equal(t, "released", false, g.guard.Guard(g.ctx, w).Released())
					inPasses += g.clock.Elapsed() - began
				}
				g.clock.Sleep(20 * time.Second)
			}
			if inPasses == 0 || inPasses > g.clock.Elapsed()/10 {
				t.Errorf("the passes waited for %v of %v, want some, and at most a tenth", inPasses, g.clock.Elapsed())
			}
		})
	}
}

func TestAHangIsNoWaitInVain(t *testing.T) {
	g := newGuarded(t)
	g.startWith(g.longPlan("w")...)
	w, calls := g.deleting("w"), 0
	g.cloud.Intercept(func(context.Context, testcloud.Call) error {
		switch calls++; calls {
		case 2:
			return testcloud.ErrThrottled
		case 3:
			g.clock.Sleep(5 * time.Minute)
			return context.DeadlineExceeded
		}
		return nil
	})
	g.mustHold(w, "StepFailed", "Timeout")
	g.cloud.Limit(10, 2)

	queue := g.newDueQueue(w)
	queue.runFor(5 * time.Minute) // The limit allows one.
	testenv.Equal(t, "objects held", 0, len(queue.items))
	g.cloudHas()
}

func TestOneObjectOfAQuotaGetsMorePatience(t *testing.T) {
	g := newGuarded(t)
	g.config.Plan = func(_ context.Context, w *widget) ([]finalize.Step, error) {
		return []finalize.Step{g.step("record"), g.cloud.Step("server", w.Name)}, nil
	}
	g.start()
	first, second := g.deleting("first"), g.deleting("second")
	var duringWait func()
	g.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
		if call.Resource == "record" {
			return nil
		}
		if call.Resource == first.Name && duringWait != nil {
			duringWait()
		}
		return errclass.Verdict{Class: errclass.Throttled, RetryAfter: 6 * time.Second}.Mark(errors.New("429"))
	})
	waited := func(w *widget) time.Duration {
		began := g.clock.Elapsed()
		g.mustHold(w, "StepFailed", "Throttled")
		return g.clock.Elapsed() - began
	}
	for range 2 {
		testenv.Equal(t, "the waits of plans that have not stalled", []time.Duration{0, 0}, []time.Duration{waited(first), waited(second)})
		g.clock.Sleep(10 * time.Second)
	}

	var secondWaited []time.Duration
	began := g.clock.Elapsed()
	duringWait = func() {
		if g.clock.Elapsed() > began {
			secondWaited = append(secondWaited, waited(second))
		}
	}
	testenv.Equal(t, "the wait of the first", 6*time.Second, waited(first))
	testenv.Equal(t, "the waits of the second meanwhile", []time.Duration{0}, secondWaited)
}
