package converge_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/retry"
)

// Progress that is stored on the object, and so outlives a restart.

func TestStoredProgress(t *testing.T) {
	t.Run("once-step-is-not-repeated", func(t *testing.T) {
		t.Run("a restart between passes", testOnceOutlivesRestart)
		t.Run("a crash in the next step", testOnceOutlivesCrash)
		t.Run("the next step waits until it is stored", testOnceIsStoredBeforeNextStep)
	})
	t.Run("step-deadline-is-local", testStepDeadlineIsLocal)
	t.Run("best-effort-waits-while-in-use", testBestEffortWaitsWhileInUse)
}

// startDrainThenServer starts a plan whose drain can work only while the server exists.
func (g *guarded) startDrainThenServer() (drains *int) {
	drains = new(int)
	drain := finalize.Step{Name: "drain", Once: true, Immediate: true, Delete: func(context.Context) error {
		*drains++
		if !slices.Contains(g.cloud.Inventory(), "server") {
			return errors.New("connection refused")
		}
		return nil
	}}
	g.cloud.Add("server")
	g.cloud.AddSlow(3*time.Second, "network")
	g.startWith(drain, g.step("server"), g.step("network"))
	return drains
}

func testOnceOutlivesRestart(t *testing.T) {
	for name, saveByUpdate := range map[string]bool{"by Patch": false, "by Update": true} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t)
			g.config.SaveByUpdate = saveByUpdate
			drains := g.startDrainThenServer()
			w := g.deleting("w")
			g.awaitRequeue(g.mustHold(w, "Waiting", `step "network"`))

			g.start()
			g.mustRelease(w, 1)
			g.cloudHas()
			testenv.Equal(t, "drains", 1, *drains)
		})
	}
}

func testOnceOutlivesCrash(t *testing.T) {
	g := newGuarded(t)
	drains := g.startDrainThenServer()
	w := g.deleting("w")

	// No request is sent on a dead context, so this pass stores nothing once the server's delete has begun.
	ctx, crash := context.WithCancel(g.ctx)
	defer crash()
	g.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
		if call.Op == testcloud.Delete && call.Resource == "server" {
			crash()
		}
		return nil
	})
	g.guard.Guard(ctx, w)
	g.cloudHas("network")

	g.start()
	g.mustRelease(w, 2)
	g.cloudHas()
	testenv.Equal(t, "drains", 1, *drains)
}

func testOnceIsStoredBeforeNextStep(t *testing.T) {
	for name, outage := range map[string]error{
		"the server is down":   apierrors.NewServiceUnavailable("etcd is down"),
		"the write times out":  fmt.Errorf("Patch: %w", context.DeadlineExceeded),
		"the write is aborted": fmt.Errorf("Patch: %w", context.Canceled),
	} {
		t.Run(name, func(t *testing.T) { testOnceWaitsForItsWrite(t, outage) })
	}
}

func testOnceWaitsForItsWrite(t *testing.T, outage error) {
	g := newGuarded(t)
	g.config.Client = hookedPatcher{Client: g.Client, beforePatch: func() error { return outage }}
	g.startDrainThenServer()
	w := g.deleting("w")

	g.awaitRequeue(g.pass(w))
	g.cloudHas("network", "server")

	outage = nil
	g.start()
	g.mustRelease(w, 2)
	g.cloudHas()
}

func testStepDeadlineIsLocal(t *testing.T) {
	for name, tt := range map[string]struct {
		drainErr error
		reason   string
		restart  bool
	}{
		"the drain waits":      {drainErr: retry.Wait(0, "a pod will not leave"), reason: "Waiting"},
		"the drain fails":      {drainErr: testcloud.ErrOutage, reason: "StepFailed"},
		"the process restarts": {drainErr: retry.Wait(0, "a pod will not leave"), reason: "Waiting", restart: true},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t)
			g.cloud.AddSlow(3*time.Minute, "target")
			g.cloud.Add("server")
			throttleOnce := true
			g.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
				if call.Op == testcloud.Delete && call.Resource == "server" && throttleOnce {
					throttleOnce = false
					return errclass.Verdict{Class: errclass.Throttled, RetryAfter: 10 * time.Second}.Mark(errors.New("429"))
				}
				return nil
			})
			drain := finalize.Step{Name: "drain", Deadline: 2 * time.Minute, Delete: func(context.Context) error { return tt.drainErr }}
			g.startWith(g.step("target"), drain, g.step("server"))
			w := g.deleting("w")
			letTimePass := func(d time.Duration) {
				g.clock.Sleep(d)
				if tt.restart {
					g.start()
				}
			}

			// The time that an earlier step takes is not the drain's.
			g.mustHold(w, "Waiting", `step "target"`)
			letTimePass(3 * time.Minute)
			g.mustHold(w, tt.reason, `step "drain"`)
			letTimePass(110 * time.Second)
			g.mustHold(w, tt.reason, `step "drain"`)

			letTimePass(20 * time.Second)
			out := g.pass(w)
			if throttleOnce || out.Released() {
				t.Fatalf("past the drain's deadline the pass ended with %s (%s), want it held by the server", out.Reason(), out.Message())
			}
			g.cloudHas("server")

			letTimePass(10 * time.Second)
			g.mustRelease(w, 1)
			g.cloudHas()
			testenv.Equal(t, "left behind", []string{"drain (deadline)"}, g.takeLeftBehind())
		})
	}
}

func testBestEffortWaitsWhileInUse(t *testing.T) {
	const stepName = "best-effort group"
	for name, tt := range map[string]struct {
		deadline, waits time.Duration
		isFreed         bool
	}{
		"it is freed in time":     {waits: 5 * time.Minute, isFreed: true},
		"five minutes by default": {waits: 5 * time.Minute},
		"a deadline of its own":   {deadline: time.Minute, waits: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t)
			g.cloud.Add("group", "network")
			g.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
				if call.Op == testcloud.Delete && call.Resource == "group" {
					return testcloud.ErrInUse
				}
				return nil
			})
			group := g.cloud.Step(stepName, "group")
			group.BestEffort = true
			group.Deadline = tt.deadline
			g.startWith(group, g.step("network"))
			w := g.deleting("w")
			failures := func() float64 {
				return testenv.Metric(t, "safedelete_step_failures_total", map[string]string{"step": stepName})
			}
			failuresBefore := failures()

			g.mustHold(w, "Waiting", stepName, "DependencyViolation")
			g.clock.Sleep(tt.waits - 5*time.Second)
			g.start()
			_, err := g.mustHold(w, "Waiting", stepName, "DependencyViolation").Result()
			testenv.Must(t, err)
			g.cloudHas("group", "network")
			testenv.Equal(t, "failures counted", failuresBefore, failures())
			testenv.Equal(t, "left behind while it waits", nil, g.takeLeftBehind())

			if tt.isFreed {
				g.cloud.Intercept(nil)
				g.mustRelease(w, 1)
				g.cloudHas()
				testenv.Equal(t, "left behind", nil, g.takeLeftBehind())
				return
			}
			g.clock.Sleep(10 * time.Second)
			g.mustRelease(w, 1)
			g.cloudHas("group")
			testenv.Equal(t, "left behind", []string{stepName + " (best-effort)"}, g.takeLeftBehind())
		})
	}
}
