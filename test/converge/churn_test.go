package converge_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

// Objects that change while they are cleaned up.

func TestChangingObject(t *testing.T) {
	t.Run("progress-conditions-release", testProgressConditionsRelease)
	t.Run("churn-says-so", testChurnSaysSo)
	t.Run("churn-can-be-ignored", func(t *testing.T) {
		t.Run("at the release", testIgnoredChurnReleases)
		t.Run("between polls", testIgnoredChurnKeepsProgress)
		t.Run("other fields still count", testOtherFieldsStillCount)
	})
	t.Run("abandon-beats-churn", func(t *testing.T) {
		t.Run("released", testGivingUpBeatsChurn)
		t.Run("still stopped by", testGivingUpIsStillFenced)
	})
}

// churn is another writer, who gives status.id a new value.
func (g *guarded) churn(w *widget) {
	g.T.Helper()
	g.MergeStatus(w, fmt.Sprintf(`{"id":"private-%s"}`, g.stored(w).ResourceVersion))
}

// churnDuringCalls makes the other writer get in before each call of the cloud.
func (g *guarded) churnDuringCalls(w *widget) {
	g.cloud.Intercept(func(context.Context, testcloud.Call) error {
		g.churn(w)
		return nil
	})
}

// reportingStep deletes a resource, and saves a condition with a new time and message on either side of that.
func (g *guarded) reportingStep(w *widget, resource string) finalize.Step {
	save := func(ctx context.Context, reason string) error {
		g.clock.Sleep(time.Second)
		conditionType := resource + "Ready"
		live := g.stored(w)
		meta.SetStatusCondition(&live.Status.Conditions, metav1.Condition{
			Type: conditionType, Status: metav1.ConditionFalse, Reason: reason, Message: "after " + g.clock.Elapsed().String(),
		})
		meta.FindStatusCondition(live.Status.Conditions, conditionType).LastTransitionTime = metav1.NewTime(g.clock.Now())
		return g.Status().Update(ctx, live)
	}
	return finalize.Step{Name: resource, Immediate: true, Delete: func(ctx context.Context) error {
		if err := save(ctx, "Deleting"); err != nil {
			return err
		}
		deleteErr := g.cloud.Delete(ctx, resource)
		if err := save(ctx, "Deleted"); err != nil {
			return err
		}
		return deleteErr
	}}
}

func testProgressConditionsRelease(t *testing.T) {
	g := newGuarded(t)
	g.cloud.Add("Gateway", "Subnet", "Network")
	w := g.deleting("w")
	g.startWith(g.reportingStep(w, "Gateway"), g.reportingStep(w, "Subnet"), g.reportingStep(w, "Network"))

	g.mustRelease(w, 2)
	g.cloudHas()
}

func testChurnSaysSo(t *testing.T) {
	const poll, longest = 5 * time.Second, 66 * time.Second // A minute, and its jitter.
	g := newGuarded(t)
	g.cloud.Add("server")
	g.startWith(g.step("server"))
	w := g.deleting("w")
	g.churnDuringCalls(w)

	for range 2 {
		g.awaitRequeue(g.mustHold(w, "Requeued"))
	}
	var delay time.Duration
	for range 7 {
		out := g.mustHold(w, "ObjectChanging", "status.id")
		if strings.Contains(out.Message(), "private") {
			t.Errorf("the message %q gives the field's value", out.Message())
		}
		condition := g.storedCondition(w, "Deleting")
		testenv.Equal(t, "the Deleting condition", []string{"ObjectChanging", out.Message()}, []string{condition.Reason, condition.Message})
		result, err := out.Result()
		testenv.Must(t, err)
		delay = result.RequeueAfter
		if delay < poll || delay > longest {
			t.Errorf("the requeue is after %v, want %v to %v", delay, poll, longest)
		}

		// Each write wakes the controller, whatever delay it asked for.
		g.takeCalls()
		g.churn(w)
		g.mustHold(w, "ObjectChanging", "status.id")
		testenv.Equal(t, "calls of an early pass", nil, g.takeCalls())
		g.awaitRequeue(out)
	}
	if delay < 50*time.Second {
		t.Errorf("the delay has grown to %v, want about a minute", delay)
	}

	g.cloud.Intercept(nil)
	g.mustRelease(w, 1)
	g.cloudHas()
}

// startIgnoringChurn starts a plan for which status.id is a heartbeat.
func (g *guarded) startIgnoringChurn(steps ...finalize.Step) {
	g.config.IgnoreChanges = func(w *widget) { w.Status.ID = "" }
	g.startWith(steps...)
}

func testIgnoredChurnReleases(t *testing.T) {
	g := newGuarded(t)
	g.cloud.Add("server")
	g.startIgnoringChurn(g.step("server"))
	w := g.deleting("w")
	g.churnDuringCalls(w)

	g.mustRelease(w, 1)
	g.cloudHas()
}

func testIgnoredChurnKeepsProgress(t *testing.T) {
	g := newGuarded(t)
	g.cloud.Add("address")
	g.cloud.AddSlow(time.Minute, "server")
	g.startIgnoringChurn(g.step("address"), g.step("server"))
	w := g.deleting("w")
	g.churnDuringCalls(w)
	g.awaitRequeue(g.mustHold(w, "Waiting"))
	g.takeCalls()

	g.mustHold(w, "Waiting")
	testenv.Equal(t, "calls of a poll", []string{"observe server"}, g.takeCalls())
	testenv.Contains(t, "the stored heartbeat", g.stored(w).Status.ID, "private-")

	g.clock.Sleep(time.Minute)
	g.mustRelease(w, 1)
	g.cloudHas()
}

func testOtherFieldsStillCount(t *testing.T) {
	g := newGuarded(t)
	g.cloud.Add("server")
	g.startIgnoringChurn(g.step("server"))
	w := g.deleting("w")
	g.cloud.Intercept(func(context.Context, testcloud.Call) error {
		g.churn(w)
		g.Merge(w, `{"spec":{"value":"new"}}`)
		return nil
	})

	g.awaitRequeue(g.mustHold(w, "Requeued"))
	g.mustRelease(w, 1)
	g.cloudHas()
}

// startStuckServer starts a plan whose only step fails. The hooks run in each call of Plan, and before each Patch.
func (g *guarded) startStuckServer(duringPlan, beforePatch func()) {
	g.cloud.Add("server")
	g.cloud.Intercept(func(context.Context, testcloud.Call) error { return testcloud.ErrOutage })
	g.config.Plan = func(context.Context, *widget) ([]finalize.Step, error) {
		duringPlan()
		return []finalize.Step{g.step("server")}, nil
	}
	g.config.Client = hookedPatcher{Client: g.Client, beforePatch: func() error {
		beforePatch()
		return nil
	}}
	g.start()
}

func testGivingUpBeatsChurn(t *testing.T) {
	for cause, giveUp := range map[string]func(*guarded, *widget){
		"retain":  func(g *guarded, w *widget) { g.Annotate(w, "safedelete/deletion-policy", "retain") },
		"abandon": func(g *guarded, w *widget) { g.Annotate(w, "safedelete/abandon", "all") },
		"deadline": func(g *guarded, _ *widget) {
			g.config.Deadline = time.Hour
			g.clock.Sleep(2 * time.Hour)
		},
	} {
		for name, beforeEveryWrite := range map[string]bool{"a change in every cleanup": false, "a change before every write": true} {
			t.Run(cause+"/"+name, func(t *testing.T) {
				g := newGuarded(t)
				w := g.deleting("w")
				giveUp(g, w)
				if beforeEveryWrite {
					g.startStuckServer(func() {}, func() { g.churn(w) })
				} else {
					g.startStuckServer(func() { g.churn(w) }, func() {})
				}

				g.mustRelease(w, 4)
				g.cloudHas("server")
				testenv.Equal(t, "left behind", []string{"server (" + cause + ")"}, g.takeLeftBehind())
			})
		}
	}
}

func testGivingUpIsStillFenced(t *testing.T) {
	// A rehearsal finds which write releases the object. The cases get in just before that one.
	rehearsal := newGuarded(t)
	released := rehearsal.deleting("w")
	rehearsal.Annotate(released, "safedelete/abandon", "all")
	releasingWrite := 0
	rehearsal.startStuckServer(func() {}, func() {
		releasingWrite++
		rehearsal.churn(released)
	})
	rehearsal.mustRelease(released, 4)

	for name, interfere := range map[string]func(*guarded, *widget){
		"a pause":     func(g *guarded, w *widget) { g.Annotate(w, "cluster.x-k8s.io/paused", "") },
		"a move":      func(g *guarded, w *widget) { g.Annotate(w, "clusterctl.cluster.x-k8s.io/delete-for-move", "") },
		"another UID": func(g *guarded, w *widget) { g.Annotate(g.replace(w), "safedelete/abandon", "all") },
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t)
			w := g.deleting("w")
			g.Annotate(w, "safedelete/abandon", "all")
			writes := 0
			g.startStuckServer(func() {}, func() {
				writes++
				g.churn(w)
				if writes == releasingWrite {
					interfere(g, w)
				}
			})

			for pass := 0; pass < 4 && writes < releasingWrite; pass++ {
				g.awaitRequeue(g.pass(w))
			}
			if writes < releasingWrite {
				t.Fatalf("%d writes were sent, and %d in the rehearsal", writes, releasingWrite)
			}
			testenv.Equal(t, "finalizers", []string{finalizer}, g.stored(w).Finalizers)
		})
	}
}
