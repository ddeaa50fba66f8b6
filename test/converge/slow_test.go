package converge_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

// Steps that do not return. Their timer is a real one, of two seconds, so the cases run side by side.
// The metrics are global, so each case has a step name of its own.

func TestSlowStep(t *testing.T) {
	t.Run("slow-step-is-visible", func(t *testing.T) {
		t.Run("it is named", testSlowStepIsNamed)
		t.Run("it keeps failing", testSlowFailureIsQuiet)
		t.Run("with SaveByUpdate", testSlowStepSparesCallersUpdate)
	})
}

// gatedStep deletes a new resource, once the gate lets it.
func (g *guarded) gatedStep(name string, wait func(context.Context) error) finalize.Step {
	g.cloud.Add(name)
	return finalize.Step{Name: name, Immediate: true, Delete: func(ctx context.Context) error {
		if err := wait(ctx); err != nil {
			return err
		}
		return g.cloud.Delete(ctx, name)
	}}
}

// pauseAndResume leaves w active, with a stored Paused=True.
func (g *guarded) pauseAndResume(w *widget) {
	g.T.Helper()
	g.Annotate(w, "cluster.x-k8s.io/paused", "")
	g.mustHold(w, "Paused")
	testenv.Equal(g.T, "Paused while paused", metav1.ConditionTrue, g.storedCondition(w, "Paused").Status)
	g.Unannotate(w, "cluster.x-k8s.io/paused")
}

func (g *guarded) deletionsAt(step string) float64 {
	g.T.Helper()
	return testenv.Metric(g.T, "safedelete_deletions_in_progress", map[string]string{"step": step})
}

// awaitSlowStep waits for the metrics to show a deletion at the step.
func (g *guarded) awaitSlowStep(step string) {
	g.T.Helper()
	ctx, cancel := context.WithTimeout(g.T.Context(), 15*time.Second)
	defer cancel()
	testenv.Eventually(impatientTest{TB: g.T, ctx: ctx}, "the metrics to name "+step, 1, func() float64 { return g.deletionsAt(step) })
}

// impatientTest makes Eventually give up when ctx ends.
type impatientTest struct {
	testing.TB
	ctx context.Context
}

func (t impatientTest) Context() context.Context { return t.ctx }

// awaitWaitingCondition waits for the Deleting condition to say that the step is running.
func (g *guarded) awaitWaitingCondition(w *widget, step string) {
	g.T.Helper()
	testenv.Eventually(g.T, "the Deleting condition to name the step", true, func() bool {
		return strings.Contains(g.storedCondition(w, "Deleting").Message, `step "`+step+`"`)
	})
	condition := g.storedCondition(w, "Deleting")
	testenv.Equal(g.T, "Deleting", metav1.ConditionTrue, condition.Status)
	testenv.Equal(g.T, "its reason", "Waiting", condition.Reason)
}

func testSlowStepIsNamed(t *testing.T) {
	t.Parallel()
	for step, tt := range map[string]struct{ ignoresContext, wasPaused bool }{
		"blocks for minutes":   {},
		"ignores its context":  {ignoresContext: true},
		"blocks after a pause": {wasPaused: true},
	} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			g := newGuarded(t)
			gate := newStepGate()
			wait := gate.wait
			if tt.ignoresContext {
				g.config.Timeout = 500 * time.Millisecond
				wait = func(ctx context.Context) error { return gate.wait(context.WithoutCancel(ctx)) }
			}
			g.cloud.Add("address")
			g.startWith(g.step("address"), g.gatedStep(step, wait))
			w := g.deleting("w")
			if tt.wasPaused {
				g.pauseAndResume(w)
				g.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
					if call.Op == testcloud.Delete && call.Resource == "address" {
						testenv.Equal(t, "Paused in the first step", metav1.ConditionFalse, g.storedCondition(w, "Paused").Status)
					}
					return nil
				})
			}

			finish := g.passUntil(gate, w)
			g.awaitSlowStep(step)
			g.awaitWaitingCondition(w, step)
			testenv.Equal(t, "Paused", metav1.ConditionFalse, g.storedCondition(w, "Paused").Status)

			out := finish()
			if tt.ignoresContext { // An answer that comes after the timeout does not count.
				g.awaitRequeue(out)
				out = g.pass(w)
			}
			testenv.Equal(t, "released", true, out.Released())
			testenv.Equal(t, "the object exists", false, g.Exists(w))
			testenv.Equal(t, "deletions in progress", 0, g.deletionsAt(step))
			g.cloudHas()
		})
	}
}

func testSlowFailureIsQuiet(t *testing.T) {
	t.Parallel()
	const step = "fails slowly"
	g := newGuarded(t)
	logged, requests := g.loggedClient()
	g.config.Client = logged
	g.cloud.Intercept(func(context.Context, testcloud.Call) error { return testcloud.ErrOutage })
	gate := newStepGate()
	g.startWith(g.gatedStep(step, func(ctx context.Context) error { return gate.wait(ctx) }))
	w := g.deleting("w")

	finish := g.passUntil(gate, w)
	g.awaitSlowStep(step)
	g.awaitWaitingCondition(w, step)
	g.awaitRequeue(finish())
	testenv.Equal(t, "the reason after the failure", "StepFailed", g.storedCondition(w, "Deleting").Reason)
	requests.Take()
	g.takeEvents()

	gate = newStepGate()
	finish = g.passUntil(gate, w)
	outlastSlowStepTimer(t)
	testenv.Equal(t, "deletions in progress", 1, g.deletionsAt(step))
	g.awaitRequeue(finish())
	writes := slices.DeleteFunc(requests.Methods(), func(method string) bool { return method == http.MethodGet })
	testenv.Equal(t, "writes of the second failure", nil, writes)
	testenv.Equal(t, "events of the second failure", nil, g.takeEvents())

	g.cloud.Intercept(nil)
	g.mustRelease(w, 1)
	g.cloudHas()
}

// outlastSlowStepTimer returns once a step that begins now has been shown as slow.
// By then the timer of every step that began earlier has fired too.
func outlastSlowStepTimer(t *testing.T) {
	const step = "began later"
	g := newGuarded(t)
	gate := newStepGate()
	g.startWith(g.gatedStep(step, gate.wait))
	w := g.deleting("w")
	finish := g.passUntil(gate, w)
	g.awaitWaitingCondition(w, step)
	finish()
}

func testSlowStepSparesCallersUpdate(t *testing.T) {
	t.Parallel()
	for step, wasPaused := range map[string]bool{"saves slowly": false, "saves slowly after a pause": true} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			g := newGuarded(t)
			gate := newStepGate()
			var planned *widget
			slow := g.gatedStep(step, func(ctx context.Context) error {
				if err := gate.wait(ctx); err != nil {
					return err
				}
				planned.Status.ID = "deleting"
				err := g.Status().Update(ctx, planned)
				if err != nil {
					t.Errorf("the step's own save failed: %v", err)
				}
				return err
			})
			g.config.SaveByUpdate = true
			g.config.Plan = func(_ context.Context, w *widget) ([]finalize.Step, error) {
				planned = w
				return []finalize.Step{slow}, nil
			}
			g.start()
			w := g.deleting("w")
			if wasPaused {
				g.pauseAndResume(w)
			}

			finish := g.passUntil(gate, w)
			version := g.stored(w).ResourceVersion
			g.awaitSlowStep(step)
			testenv.Equal(t, "the resourceVersion while the step runs", version, g.stored(w).ResourceVersion)

			// The step's save is a change, so the cleanup runs once more.
			g.awaitRequeue(finish())
			g.mustRelease(w, 1)
			g.cloudHas()
		})
	}
}

func TestAnAlwaysSlowStepDoesNotTakeTurnsWithTheBlocker(t *testing.T) {
	t.Parallel()
	const step = "always slow"
	g := newGuarded(t)
	var gate *stepGate
	slow := finalize.Step{Name: step, Observe: func(ctx context.Context) (finalize.Presence, error) { return finalize.Absent, gate.wait(ctx) }}
	g.cloud.Add("server")
	g.fail(testcloud.Delete, "server", testcloud.ErrInUse)
	g.startWith(slow, g.step("server"))
	w := g.deleting("w")
	var versions []string
	for range 2 {
		gate = newStepGate()
		finish := g.passUntil(gate, w)
		g.awaitSlowStep(step)
		finish()
		versions = append(versions, g.stored(w).ResourceVersion)
	}
	testenv.Equal(t, "the version after the second pass", versions[0], versions[1])
}
