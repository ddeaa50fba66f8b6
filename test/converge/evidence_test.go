package converge_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

// What counts as evidence that a resource is gone.

func TestEvidence(t *testing.T) {
	t.Run("empty-result-is-not-done", testEmptyResultIsNotDone)
	t.Run("steps-share-a-scope", testStepsShareAScope)
	t.Run("same-name-new-resource", testSameNameNewResource)
	t.Run("seen-present-never-releases", testSeenPresentNeverReleases)
	t.Run("accepted-delete-without-observe", testAcceptedDeleteWithoutObserve)
	t.Run("delete-that-always-succeeds", testDeleteThatAlwaysSucceeds)
	t.Run("deadline-counts-blocked-time", testDeadlineCountsBlockedTime)
	t.Run("context-outlives-its-call", testContextOutlivesItsCall)
	t.Run("best-effort-on-what-is-gone", testBestEffortOnWhatIsGone)
}

// startAround starts a Finalizer whose passes call the function.
func (g *guarded) startAround(fn func(context.Context, *widget, *finalize.Pass) (reconcile.Result, error)) {
	g.T.Helper()
	guard, err := finalize.NewAround(g.config)
	testenv.Must(g.T, err)
	g.guard, g.around = guard, fn
}

// fail makes the cloud answer one kind of call about one resource with an error.
func (g *guarded) fail(op testcloud.Op, resource string, err error) {
	g.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
		if call.Op == op && call.Resource == resource {
			return err
		}
		return nil
	})
}

func testEmptyResultIsNotDone(t *testing.T) {
	g := newGuarded(t)
	g.cloud.AddSlow(time.Minute, "vm")
	g.startAround(func(ctx context.Context, _ *widget, pass *finalize.Pass) (reconcile.Result, error) {
		if err := g.cloud.Delete(ctx, "vm"); !errclass.IsNotFound(err) {
			return reconcile.Result{}, err // A task is running.
		}
		return pass.CleanUp(ctx)
	})
	w := g.deleting("w")

	result, err := g.mustHold(w, "Waiting", "not finished").Result()
	testenv.Must(t, err)
	testenv.Equal(t, "it is polled", true, result.RequeueAfter > 0)
	g.cloudHas("vm")
	g.clock.Sleep(time.Minute)
	g.mustRelease(w, 1)
	g.cloudHas()
}

func testStepsShareAScope(t *testing.T) {
	type vpc struct{ id string }
	for name, tt := range map[string]struct {
		deleteTakes, inUseFor time.Duration
		// withoutScope is what Observe does if the first step has not run.
		withoutScope func() finalize.Presence
	}{
		"it is in use":                 {inUseFor: 20 * time.Second, withoutScope: func() finalize.Presence { return finalize.Absent }},
		"it is slow to go":             {deleteTakes: 20 * time.Second, withoutScope: func() finalize.Presence { return finalize.Absent }},
		"Observe panics with no scope": {deleteTakes: 20 * time.Second, withoutScope: func() finalize.Presence { panic("no scope") }},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t)
			g.cloud.AddSlow(tt.deleteTakes, "vpc")
			g.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
				if call.Op == testcloud.Delete && g.clock.Elapsed() < tt.inUseFor {
					return testcloud.ErrInUse
				}
				return nil
			})
			g.config.Plan = func(context.Context, *widget) ([]finalize.Step, error) {
				var scope *vpc
				remove := g.step("vpc")
				remove.Observe = func(ctx context.Context) (finalize.Presence, error) {
					if scope == nil {
						return tt.withoutScope(), nil
					}
					return g.cloud.Observe(ctx, scope.id)
				}
				return []finalize.Step{finalize.Func("describe", func() error { scope = &vpc{id: "vpc"}; return nil }), remove}, nil
			}
			g.start()
			w := g.deleting("w")

			for g.clock.Elapsed() < 15*time.Second {
				g.awaitRequeue(g.mustHold(w, "Waiting", `step "vpc"`))
			}
			g.mustRelease(w, 3)
			g.cloudHas()
		})
	}
}

func testSameNameNewResource(t *testing.T) {
	for name, trouble := range map[string]func(*guarded, *rand.Rand){
		"one call in 20 fails": func(g *guarded, dice *rand.Rand) {
			var failing int
			g.cloud.Intercept(func(context.Context, testcloud.Call) error {
				if failing == 0 && dice.IntN(20) == 0 {
					failing = 1 + dice.IntN(5) // Some outlast a wait in the pass.
				}
				if failing == 0 {
					return nil
				}
				failing--
				return testcloud.ErrOutage
			})
		},
		"a rate limit": func(g *guarded, dice *rand.Rand) { g.cloud.Limit(4+dice.IntN(12), 1+dice.IntN(3)) },
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t)
			g.config.Conditions = nil
			g.config.Plan = func(context.Context, *widget) (steps []finalize.Step, _ error) {
				for i, volume := range g.cloud.Inventory() {
					steps = append(steps, g.cloud.Step(fmt.Sprint("volume ", i), volume))
				}
				return steps, nil
			}
			g.start()
			for seed := range uint64(40) {
				g.numberedSteps(20, 0)
				trouble(g, rand.New(rand.NewPCG(seed, 0)))
				g.mustRelease(g.deleting("w"), 40)
				testenv.Equal(t, fmt.Sprint("the cloud with seed ", seed), nil, g.cloud.Inventory())
			}
		})
	}
}

var errDenied = errclass.Verdict{Class: errclass.Denied, Code: "AccessDenied"}.Mark(errors.New("403"))

func testSeenPresentNeverReleases(t *testing.T) {
	for name, first := range map[string]func(*guarded) finalize.Step{
		"a step": func(g *guarded) finalize.Step { return g.step("disk") },
		"an ID": func(g *guarded) finalize.Step {
			return finalize.EachObserved("disk", []string{"disk"}, g.cloud.Delete, g.cloud.Observe)
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t)
			g.cloud.Add("disk")
			g.cloud.AddSlow(10*time.Minute, "server")
			g.startWith(first(g), g.step("server"))
			w := g.deleting("w")
			g.mustHold(w, "Waiting", `step "server"`)

			g.cloud.Add("disk")
			g.fail(testcloud.Delete, "disk", errDenied)
			for range 3 {
				g.clock.Sleep(6 * time.Minute)
				g.mustHold(w, "StepFailed", `step "disk"`, "Denied")
			}
			g.cloud.Intercept(nil)
			g.mustRelease(w, 2)
			g.cloudHas()
		})
	}
}

func testAcceptedDeleteWithoutObserve(t *testing.T) {
	for name, step := range map[string]func(*guarded) finalize.Step{
		"a step": func(g *guarded) finalize.Step {
			return finalize.Step{Name: "disk", Delete: func(ctx context.Context) error { return g.cloud.Delete(ctx, "disk") }}
		},
		"a Once step": func(g *guarded) finalize.Step {
			return finalize.Step{Name: "disk", Once: true, Delete: func(ctx context.Context) error { return g.cloud.Delete(ctx, "disk") }}
		},
		"a list of IDs": func(g *guarded) finalize.Step { return finalize.Each("disk", []string{"disk"}, g.cloud.Delete) },
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t)
			g.startWith(step(g))
			g.cloud.Add("disk")
			g.mustRelease(g.deleting("quick"), 1)
			testenv.Equal(t, "calls for what goes at once", []string{"delete disk", "delete disk"}, g.takeCalls())

			g.cloud.AddSlow(time.Minute, "disk")
			w := g.deleting("slow")
			g.awaitRequeue(g.mustHold(w, "Waiting", "accepted"))
			g.takeCalls()
			g.cloud.AddSlow(time.Minute, "disk") // The delete has failed.
			g.mustHold(w, "Waiting", "accepted")
			testenv.Equal(t, "calls of a poll", []string{"delete disk"}, g.takeCalls())

			g.clock.Sleep(time.Minute)
			g.mustRelease(w, 1)
			g.cloudHas()
		})
	}
}

func testDeleteThatAlwaysSucceeds(t *testing.T) {
	for name, tt := range map[string]struct {
		amend    func(*guarded, *finalize.Step)
		released bool
	}{
		"as it is":       {func(*guarded, *finalize.Step) {}, false},
		"with Immediate": {func(_ *guarded, s *finalize.Step) { s.Immediate = true }, true},
		"with Observe":   {func(g *guarded, s *finalize.Step) { s.Observe = g.step("bucket").Observe }, true},
		"Observe overrules Immediate": {func(_ *guarded, s *finalize.Step) {
			s.Immediate = true
			s.Observe = func(context.Context) (finalize.Presence, error) { return finalize.Present, nil }
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t)
			g.cloud.Add("bucket")
			step := finalize.Step{Name: "bucket", Delete: func(ctx context.Context) error { return errclass.IgnoreNotFound(g.cloud.Delete(ctx, "bucket")) }}
			tt.amend(g, &step)
			g.startWith(step)
			w := g.deleting("w")
			var logged []string
			g.ctx = log.IntoContext(g.ctx, funcr.New(func(_, line string) { logged = append(logged, line) }, funcr.Options{}))

			testenv.Equal(t, "released", tt.released, g.pass(w).Released())
			if !tt.released && step.Observe == nil {
				testenv.Contains(t, "the condition", g.storedCondition(w, "Deleting").Message, "Observe", "Immediate")
				testenv.Contains(t, "the log", strings.Join(logged, "\n"), "Observe", "Immediate")
			}
		})
	}
}

func testDeadlineCountsBlockedTime(t *testing.T) {
	g := newGuarded(t)
	g.cloud.Add("group")
	g.cloud.AddSlow(30*time.Minute, "server")
	group := g.step("group")
	group.Deadline = 10 * time.Minute
	g.startWith(group, g.step("server"))
	w := g.deleting("w")

	g.fail(testcloud.Delete, "group", testcloud.ErrInUse)
	g.mustHold(w, "Waiting", `step "group"`)
	g.clock.Sleep(10 * time.Second)
	g.cloud.Intercept(nil)
	g.mustHold(w, "Waiting", `step "server"`)

	g.clock.Sleep(30 * time.Minute)
	g.start()
	g.fail(testcloud.Observe, "group", errDenied)
	g.mustHold(w, "StepFailed", `step "group"`)
	g.cloud.Intercept(nil)
	g.mustRelease(w, 1)
	testenv.Equal(t, "left behind", nil, g.takeLeftBehind())
}

func testContextOutlivesItsCall(t *testing.T) {
	g := newGuarded(t)
	g.config.Timeout = 50 * time.Millisecond
	var kept []context.Context
	usesKept := finalize.Func("server", func() error {
		time.Sleep(30 * time.Millisecond)
		return errors.Join(kept[0].Err(), kept[1].Err())
	})
	again := usesKept
	again.Name = "disk" // By now the timeouts of the first calls have passed.
	g.config.Plan = func(ctx context.Context, _ *widget) ([]finalize.Step, error) {
		kept = []context.Context{ctx}
		return []finalize.Step{finalize.Func("sign in", func(ctx context.Context) error { kept = append(kept, ctx); return nil }), usesKept, again}, nil
	}
	g.start()

	g.mustRelease(g.deleting("w"), 5) // A busy machine can make a call time out.
	testenv.Equal(t, "the contexts' errors after the pass", nil, errors.Join(kept[0].Err(), kept[1].Err()))
}

func testBestEffortOnWhatIsGone(t *testing.T) {
	for name, tt := range map[string]struct {
		judge func(error) error
		left  []string
	}{
		"with NotFoundIsGone": {judge: finalize.NotFoundIsGone},
		"without":             {judge: func(err error) error { return err }, left: []string{"node (best-effort)"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t)
			g.startWith(finalize.Step{Name: "node", BestEffort: true, Delete: func(ctx context.Context) error {
				return tt.judge(g.Delete(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "gone"}}))
			}})
			g.mustRelease(g.deleting("w"), 1)
			testenv.Equal(t, "left behind", tt.left, g.takeLeftBehind())
		})
	}
}
