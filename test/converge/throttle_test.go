package converge_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// Objects that share a quota which the cloud throttles.

func TestThrottledObjects(t *testing.T) {
	t.Run("fleet-backs-off", func(t *testing.T) {
		t.Run("500 objects", testFleetBacksOff)
		t.Run("a retained object does not wait", testRetainedObjectSkipsThrottle)
		t.Run("waiting excuses no step", testThrottleExcusesNoStep)
	})
	t.Run("throttle-spares-other-accounts", func(t *testing.T) {
		t.Run("another quota is not slowed", testOtherQuotaIsNotSlowed)
		t.Run("an account spans namespaces", testAccountSpansNamespaces)
		t.Run("a probe hangs", testHangingProbeExpires)
		t.Run("one object is always throttled", testProbeRotates)
	})
}

// longestThrottleDelay is a minute, and its jitter.
const longestThrottleDelay = 66 * time.Second

// startServerEach starts a plan that removes the resource of the widget's name.
func (g *guarded) startServerEach() {
	g.config.Plan = func(_ context.Context, w *widget) ([]finalize.Step, error) {
		return []finalize.Step{g.cloud.Step("server", w.Name)}, nil
	}
	g.start()
}

// useAccounts makes spec.value the account.
func (g *guarded) useAccounts() {
	g.config.Account = func(_ context.Context, w *widget) (string, error) { return w.Spec.Value, nil }
}

// deletingServer stores a deleting widget, and makes its resource.
func (g *guarded) deletingServer(namespace, account, name string) *widget {
	g.cloud.Add(name)
	w := &widget{ObjectMeta: g.Meta(name), Spec: testkind.Spec{Value: account}}
	w.Namespace = namespace
	return g.addDeleting(w)
}

// throttleServers makes the cloud refuse every call about these widgets, and no other.
func (g *guarded) throttleServers(widgets ...*widget) {
	g.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
		if slices.ContainsFunc(widgets, func(w *widget) bool { return w.Name == call.Resource }) {
			return testcloud.ErrThrottled
		}
		return nil
	})
}

// exhaustQuota throttles five widgets of the account "busy", and returns them once they have to wait their turns.
func (g *guarded) exhaustQuota() (busy []*widget) {
	g.T.Helper()
	for i := range 5 {
		busy = append(busy, g.deletingServer(g.Namespace, "busy", fmt.Sprintf("busy-%d", i)))
	}
	g.throttleServers(busy...)
	for _, w := range busy {
		g.pass(w)
	}
	g.mustWaitForQuota(busy[4])
	return busy
}

// mustWaitForQuota runs a pass, and ends the test unless that waits without calling the cloud.
func (g *guarded) mustWaitForQuota(w *widget) {
	g.T.Helper()
	g.takeCalls()
	out := g.pass(w)
	if calls := g.takeCalls(); calls != nil || out.Released() {
		g.T.Fatalf("%s made the calls %q and ended with %s, want it to wait for the throttled quota", w.Name, calls, out.Reason())
	}
	testenv.Contains(g.T, "the Deleting condition", g.storedCondition(w, "Deleting").Message, "Throttled")
	if result, err := out.Result(); err != nil || result.RequeueAfter <= 0 || result.RequeueAfter > longestThrottleDelay {
		g.T.Errorf("the result is %v, %v, want a delay of at most a minute", result.RequeueAfter, err)
	}
}

// dueQueue is a controller's work queue, with one worker, on the driven clock.
type dueQueue struct {
	g     *guarded
	items []dueWidget
}

type dueWidget struct {
	view *widget
	due  time.Time
}

func (g *guarded) newDueQueue(widgets ...*widget) *dueQueue {
	q := &dueQueue{g: g}
	for _, w := range widgets {
		q.items = append(q.items, dueWidget{view: w, due: g.clock.Now()})
	}
	return q
}

// runFor runs the passes that fall due in so long. A widget leaves the queue when it is released.
func (q *dueQueue) runFor(d time.Duration) {
	g := q.g
	g.T.Helper()
	end := g.clock.Now().Add(d)
	for len(q.items) > 0 && !q.items[0].due.After(end) && !g.clock.Now().After(end) {
		next := q.items[0]
		q.items = q.items[1:]
		g.clock.Sleep(max(0, next.due.Sub(g.clock.Now())))
		out := g.passFrom(next.view)
		if out.Released() {
			continue
		}
		result, err := out.Result()
		if result.RequeueAfter <= 0 {
			g.T.Fatalf("%s ended with %s and the error %v, want a delay", next.view.Name, out.Reason(), err)
		}
		q.items = append(q.items, dueWidget{view: next.view, due: g.clock.Now().Add(result.RequeueAfter)})
		slices.SortStableFunc(q.items, func(a, b dueWidget) int { return a.due.Compare(b.due) })
	}
	g.clock.Sleep(max(0, end.Sub(g.clock.Now())))
}

func testFleetBacksOff(t *testing.T) {
	g := newGuarded(t)
	var fleet []*widget
	cache := frozenCache{Client: g.Client}
	for i := range 500 {
		w := g.deletingServer(g.Namespace, "", fmt.Sprintf("w-%03d", i))
		fleet = append(fleet, w)
		cache.objects = append(cache.objects, w)
	}
	// These spare the API server requests that the test is not about.
	g.config.Client = cache
	g.config.Conditions = nil
	g.config.Recorder = nil
	g.startServerEach()
	g.throttleServers(fleet...)
	queue := g.newDueQueue(fleet...)

	queue.runFor(30 * time.Second)
	g.takeCalls()
	for range 30 {
		queue.runFor(time.Second)
		if refused := len(g.takeCalls()); refused > 1 {
			t.Fatalf("%d calls were refused in the second before %v, want at most one", refused, g.clock.Elapsed())
		}
	}
	testenv.Equal(t, "objects held", len(fleet), len(queue.items))

	// One delay passes until a probe gets through, and another until the last object comes back.
	g.cloud.Intercept(nil)
	queue.runFor(2 * longestThrottleDelay)
	g.cloudHas()
	left := &testkind.List[widget]{}
	testenv.Must(t, g.List(g.ctx, left, client.InNamespace(g.Namespace)))
	testenv.Equal(t, "objects left", 0, len(left.Items))
}

func testRetainedObjectSkipsThrottle(t *testing.T) {
	g := newGuarded(t)
	g.startServerEach()
	busy := g.exhaustQuota()

	g.Annotate(busy[4], "safedelete/deletion-policy", "retain")
	g.mustRelease(busy[4], 1)
	testenv.Equal(t, "calls", nil, g.takeCalls())
	testenv.Equal(t, "left behind", []string{"server (retain)"}, g.takeLeftBehind())
}

func testThrottleExcusesNoStep(t *testing.T) {
	g := newGuarded(t)
	later := g.step("later")
	later.BestEffort, later.Deadline = true, time.Minute
	g.cloud.AddSlow(3*time.Second, "later")
	g.startWith(g.step("w"), later)
	w := g.deletingServer(g.Namespace, "", "w")
	g.throttleServers(w)
	queue := g.newDueQueue(w)
	queue.runFor(5 * time.Minute)

	// A deadline that began with that wait would give up on the delete while it is under way.
	g.cloud.Intercept(nil)
	queue.runFor(2 * longestThrottleDelay)
	g.cloudHas()
	testenv.Equal(t, "the object exists", false, g.Exists(w))
	testenv.Equal(t, "left behind", nil, g.takeLeftBehind())
}

func testOtherQuotaIsNotSlowed(t *testing.T) {
	for name, byAccount := range map[string]bool{"another account": true, "another namespace, without Account": false} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t)
			namespace := g.Namespace
			if byAccount {
				g.useAccounts()
			} else {
				namespace = newWorld(t).Namespace
			}
			g.startServerEach()
			busy := g.exhaustQuota()

			g.mustRelease(g.deletingServer(namespace, "idle", "idle"), 1)
			g.cloudHas("busy-0", "busy-1", "busy-2", "busy-3", "busy-4")

			// That success says nothing about the quota that is throttled.
			g.mustWaitForQuota(busy[4])
		})
	}
}

func testAccountSpansNamespaces(t *testing.T) {
	g := newGuarded(t)
	g.useAccounts()
	g.startServerEach()
	var fleet []*widget
	for i := range 8 {
		fleet = append(fleet, g.deletingServer(newWorld(t).Namespace, "busy", fmt.Sprint("w", i)))
	}
	g.throttleServers(fleet...)
	for _, w := range fleet {
		g.pass(w)
	}
	testenv.Equal(t, "the first calls", len(fleet), len(g.takeCalls()))
	g.clock.Sleep(2 * time.Second)
	for _, w := range fleet {
		g.pass(w)
	}
	testenv.Equal(t, "the turns of one line, which the first refusal ends", 1, len(g.takeCalls()))
}

func testHangingProbeExpires(t *testing.T) {
	g := newGuarded(t)
	g.useAccounts()
	g.startServerEach()
	busy := g.exhaustQuota()

	gate := newStepGate()
	g.cloud.Intercept(func(ctx context.Context, _ testcloud.Call) error { return gate.wait(ctx) })
	g.clock.Sleep(longestThrottleDelay)
	var finish func() finalize.Outcome
	probe := slices.IndexFunc(busy, func(w *widget) bool {
		finish = g.tryPassUntil(gate, w)
		return finish != nil
	})
	if probe < 0 {
		t.Fatal("no probe went out after the longest delay")
	}
	others := slices.Concat(busy[:probe], busy[probe+1:])

	// The cloud has recovered, and answers all but the call that hangs.
	g.cloud.Intercept(nil)
	g.mustRelease(g.deletingServer(g.Namespace, "idle", "idle"), 1)
	g.newDueQueue(others...).runFor(2 * longestThrottleDelay)
	g.cloudHas(busy[probe].Name)
	for _, w := range others {
		testenv.Equal(t, w.Name+" exists", false, g.Exists(w))
	}

	testenv.Equal(t, "the probe is released", true, finish().Released())
	g.cloudHas()
}

func testProbeRotates(t *testing.T) {
	g := newGuarded(t)
	g.startServerEach()
	busy := g.exhaustQuota()
	unlucky, others := busy[0], slices.Clone(busy[1:])
	g.throttleServers(unlucky)

	// The unlucky one is always the first to ask when a probe is due.
	for len(others) > 0 && g.clock.Elapsed() < 3*longestThrottleDelay {
		g.clock.Sleep(6 * time.Second)
		g.pass(unlucky)
		others = slices.DeleteFunc(others, func(w *widget) bool { return g.pass(w).Released() })
	}
	testenv.Equal(t, "other objects left", 0, len(others))
	g.cloudHas(unlucky.Name)
	testenv.Equal(t, "finalizers of the unlucky one", []string{finalizer}, g.stored(unlucky).Finalizers)
}
