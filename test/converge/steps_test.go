package converge_test

import (
	"context"
	"testing"
	"time"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

// Which steps a poll runs.

func TestRememberedSteps(t *testing.T) {
	t.Run("finished-steps-are-not-polled", func(t *testing.T) {
		t.Run("twelve slow steps", testPollCallsOnlyTheWaitingStep)
		t.Run("nor is a step that only waits", testObserveOnlyStepIsNotPolled)
	})
	t.Run("resource-returns-before-release", func(t *testing.T) {
		t.Run("while a later step waits", testReturnedResourceIsDeleted)
		t.Run("and blocks the later step", testReturnedResourceBlocksLaterStep)
	})
	t.Run("progress-is-for-one-object", func(t *testing.T) {
		t.Run("another object", testAnotherObjectSkipsNoStep)
		t.Run("a new ID in the status", testNewIDSkipsOnlyOnceSteps)
	})
}

func testPollCallsOnlyTheWaitingStep(t *testing.T) {
	g := newGuarded(t)
	steps := g.numberedSteps(12, 10*time.Second)
	g.startWith(steps...)
	w := g.deleting("w")

	for _, step := range steps {
		g.mustHold(w, "Waiting", step.Name)
		g.takeCalls()
		g.clock.Sleep(6 * time.Second)

		g.mustHold(w, "Waiting", step.Name)
		testenv.Equal(t, "calls of a poll", []string{"observe " + step.Name}, g.takeCalls())
		if t.Failed() {
			return
		}
		g.clock.Sleep(6 * time.Second)
	}
	testenv.Equal(t, "stored progress of a plan that needs none", "", g.storedProgress(w))

	g.mustRelease(w, 1)
	g.cloudHas()
	if calls := g.takeCalls(); len(calls) > len(steps)+1 {
		t.Errorf("the last pass made the calls %q, want a poll and one look at each step", calls)
	}
}

func testObserveOnlyStepIsNotPolled(t *testing.T) {
	g := newGuarded(t)
	g.cloud.Add("address")
	g.cloud.AddSlow(time.Minute, "server")
	tenant := g.step("tenant")
	tenant.Delete = nil
	g.startWith(tenant, g.step("address"), g.step("server"))
	w := g.deleting("w")
	g.awaitRequeue(g.mustHold(w, "Waiting", `step "server"`))
	g.takeCalls()

	g.mustHold(w, "Waiting", `step "server"`)
	testenv.Equal(t, "calls of a poll", []string{"observe server"}, g.takeCalls())

	g.clock.Sleep(time.Minute)
	g.mustRelease(w, 1)
	g.cloudHas()
}

func testReturnedResourceIsDeleted(t *testing.T) {
	for name, tt := range map[string]struct {
		deleteOnly  bool
		deleteTakes time.Duration
		failures    int
		passes      int
	}{
		"it goes at once":          {passes: 1},
		"its step has no Observe":  {deleteOnly: true, passes: 1},
		"it is slow to go":         {deleteTakes: 3 * time.Second, passes: 2},
		"the last look fails once": {failures: 1, passes: 2},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t)
			g.cloud.Add("address")
			g.cloud.AddSlow(time.Minute, "server")
			address := g.step("address")
			if tt.deleteOnly {
				address.Observe = nil
			}
			g.startWith(address, g.step("server"))
			w := g.deleting("w")
			g.awaitRequeue(g.mustHold(w, "Waiting", `step "server"`))
			g.takeCalls()

			g.cloud.AddSlow(tt.deleteTakes, "address")
			g.mustHold(w, "Waiting")
			testenv.Equal(t, "calls of a poll, which must not find the address", []string{"observe server"}, g.takeCalls())

			failures := tt.failures
			g.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
				if call.Resource == "address" && failures > 0 {
					failures--
					return testcloud.ErrOutage
				}
				return nil
			})
			g.clock.Sleep(time.Minute)
			g.mustRelease(w, tt.passes)
			g.cloudHas()
		})
	}
}

func testReturnedResourceBlocksLaterStep(t *testing.T) {
	g := newGuarded(t)
	g.cloud.Add("port", "subnet")
	subnetIsBusy := true
	g.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
		hasPort := len(g.cloud.Inventory()) == 2
		if call.Op == testcloud.Delete && call.Resource == "subnet" && (subnetIsBusy || hasPort) {
			return testcloud.ErrInUse
		}
		return nil
	})
	g.startWith(g.step("port"), g.step("subnet"))
	w := g.deleting("w")
	g.mustHold(w, "Waiting", `step "subnet"`)

	g.cloud.Add("port")
	subnetIsBusy = false
	g.mustRelease(w, 1)
	g.cloudHas()
}

// The server waits throughout, so the look before the release cannot make up for a skipped step.
func testAnotherObjectSkipsNoStep(t *testing.T) {
	for name, another := range map[string]func(g *guarded, original *widget) *widget{
		"of the same name": (*guarded).replace,
		"with our annotations": func(g *guarded, original *widget) *widget {
			duplicate := &widget{ObjectMeta: g.Meta("duplicate")}
			duplicate.Annotations = original.Annotations
			duplicate.Annotations[finalize.AnnotationTakeOver] = original.Namespace + "/" + original.Name
			return g.addDeleting(duplicate)
		},
		"of the same name, with our annotations, after a restart": func(g *guarded, original *widget) *widget {
			g.Merge(original, `{"metadata":{"finalizers":null}}`)
			g.start()
			restored := &widget{ObjectMeta: g.Meta(original.Name)}
			restored.Annotations = original.Annotations
			return g.addDeleting(restored)
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t)
			g.cloud.Add("workload", "disk")
			g.cloud.AddSlow(time.Minute, "server")
			drain := g.cloud.Step("drain", "workload")
			drain.Once = true
			g.startWith(drain, g.step("disk"), g.step("server"))
			original := g.deleting("w")
			g.mustHold(original, "Waiting", `step "server"`)
			if g.storedProgress(original) == "" {
				t.Fatal("no progress is stored after a Once step")
			}

			w := another(g, g.stored(original))
			g.cloud.Add("workload", "disk")
			g.mustHold(w, "Waiting", `step "server"`)
			g.cloudHas("server")

			g.clock.Sleep(time.Minute)
			g.mustRelease(w, 1)
			g.cloudHas()
		})
	}
}

func testNewIDSkipsOnlyOnceSteps(t *testing.T) {
	g := newGuarded(t)
	g.cloud.Add("disk-1", "disk-2")
	g.cloud.AddSlow(time.Minute, "server")
	drains := 0
	drain := finalize.Step{Name: "drain", Once: true, Immediate: true, Delete: func(context.Context) error {
		drains++
		return nil
	}}
	g.config.Plan = func(_ context.Context, w *widget) ([]finalize.Step, error) {
		return []finalize.Step{drain, g.cloud.Step("disk", w.Status.ID), g.step("server")}, nil
	}
	g.start()
	w := g.deleting("w")
	g.MergeStatus(w, `{"id":"disk-1"}`)
	g.mustHold(w, "Waiting", `step "server"`)
	g.cloudHas("disk-2", "server")

	g.MergeStatus(w, `{"id":"disk-2"}`)
	g.mustHold(w, "Waiting", `step "server"`)
	g.cloudHas("server")

	g.clock.Sleep(time.Minute)
	g.mustRelease(w, 1)
	g.cloudHas()
	testenv.Equal(t, "drains", 1, drains)
}
