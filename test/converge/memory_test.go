package converge_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

// What is remembered between passes, and for how long.

// list removes the resources of the IDs.
func (g *guarded) list(ids ...string) finalize.Step {
	return finalize.EachObserved("list", ids, g.cloud.Delete, g.cloud.Observe)
}

func TestAnIDThatIsInTheWayIsLookedAtAgain(t *testing.T) {
	g := newGuarded(t)
	g.cloud.Add("endpoint", "group")
	g.fail(testcloud.Delete, "group", testcloud.ErrInUse)
	g.startWith(g.list("endpoint"), g.step("group"))
	w := g.deleting("w")
	g.mustHold(w, "Waiting")

	g.cloud.Add("endpoint") // It has come back, and it is what keeps the group in use.
	g.clock.Sleep(4 * time.Minute)
	g.mustHold(w, "Waiting")
	g.cloudHas("endpoint", "group")

	g.clock.Sleep(2 * time.Minute)
	g.mustHold(w, "Waiting")
	g.cloudHas("group")
}

func TestTheLastLookAtIDs(t *testing.T) {
	all, rest := []string{"observe c", "observe a", "observe b"}, []string{"observe c", "observe b"}
	pausesBriefly := func(g *guarded, w *widget) {
		g.Annotate(w, "cluster.x-k8s.io/paused", "")
		g.mustHold(w, "Paused")
		g.Unannotate(w, "cluster.x-k8s.io/paused")
	}
	for name, tt := range map[string]struct {
		// meanwhile comes after a last look that has seen a, and failed for b.
		meanwhile func(*guarded, *widget)
		want      []string
	}{
		"keeps its place":                  {func(*guarded, *widget) {}, rest},
		"keeps it beside a heartbeat":      {(*guarded).churn, rest},
		"is void after an edit":            {func(g *guarded, w *widget) { g.Merge(w, `{"spec":{"value":"elsewhere"}}`) }, all},
		"is void after five minutes":       {func(g *guarded, _ *widget) { g.clock.Sleep(6 * time.Minute) }, []string{"observe a", "observe b", "observe c"}},
		"is void after a pause":            {pausesBriefly, all},
		"is void once a resource was seen": {func(g *guarded, _ *widget) { g.cloud.Add("c") }, append([]string{"observe c", "delete c"}, all...)},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t)
			g.cloud.Add("a", "b")
			g.cloud.AddSlow(time.Second, "c")
			g.startWith(g.list("a", "b"), g.step("c"))
			w := g.deleting("w")
			g.awaitRequeue(g.mustHold(w, "Waiting"))

			g.fail(testcloud.Observe, "b", errDenied)
			g.mustHold(w, "StepFailed", `step "list": b`)
			g.cloud.Intercept(nil)
			g.takeCalls()
			tt.meanwhile(g, w)

			g.mustRelease(w, 1)
			testenv.Equal(t, "calls", tt.want, g.takeCalls())
		})
	}
}

// changingAfterItsList returns an object that has deleted the ID a, and has lost its release until it says so.
func changingAfterItsList(t *testing.T) (*guarded, *widget) {
	t.Helper()
	g := newGuarded(t)
	g.cloud.Add("a")
	g.startWith(g.list("a"), g.step("b"))
	w := g.deleting("w")
	g.churnDuringCalls(w)
	for _, reason := range []string{"Requeued", "Requeued", "ObjectChanging"} {
		g.awaitRequeue(g.mustHold(w, reason))
	}
	return g, w
}

func TestAnIDComesBackWhileAChangingObjectWaits(t *testing.T) {
	g, w := changingAfterItsList(t)
	g.cloud.Intercept(nil)

	g.cloud.Add("a")
	g.mustRelease(w, 2)
	g.cloudHas()
}

func TestALastLookThatOutlastsEachHeartbeatStillEnds(t *testing.T) {
	g, w := changingAfterItsList(t)
	g.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
		if call.Resource == "a" {
			g.churn(w)
		}
		return nil
	})
	g.mustRelease(w, 2)
}

func TestNoDeleteFollowsAStepThatOnlyWaits(t *testing.T) {
	g := newGuarded(t)
	g.cloud.AddSlow(time.Minute, "server")
	g.cloud.Add("disk")
	traffic := g.step("traffic")
	traffic.Delete = nil
	g.startWith(traffic, g.step("server"), g.step("disk"))
	w := g.deleting("w")
	g.mustHold(w, "Waiting", `step "server"`)

	g.cloud.Add("traffic")
	g.clock.Sleep(time.Minute)
	g.mustHold(w, "Waiting", `step "traffic"`)
	g.cloudHas("disk", "traffic")
}

func TestAnIDIsNotGoneUnderTheWrongAccount(t *testing.T) {
	g := newGuarded(t)
	account := "blue"
	g.config.Account = func(context.Context, *widget) (string, error) { return account, nil }
	g.cloud.Add("disk")
	g.cloud.AddSlow(time.Minute, "server")
	switches := true
	disk := finalize.EachObserved("disk", []string{"disk"}, g.cloud.Delete, func(ctx context.Context, id string) (finalize.Presence, error) {
		if switches { // The other account has no such disk.
			account = "red"
			return finalize.Absent, nil
		}
		return g.cloud.Observe(ctx, id)
	})
	g.startWith(disk, g.step("server"))
	w := g.deleting("w")
	g.Annotate(w, "safedelete/account", "sha256:16477688c0e00699c6cfa4497a3612d7")
	g.mustHold(w, "Waiting")

	account, switches = "blue", false
	g.mustHold(w, "Waiting")
	g.cloudHas("server")
}

func TestRollbackRemembersNothing(t *testing.T) {
	g := newGuarded(t)
	drain := g.step("drain")
	drain.Once = true
	g.cloud.AddSlow(time.Minute, "server")
	g.startWith(drain, g.step("disk"), g.step("server"))
	w := &widget{ObjectMeta: g.Meta("w")}
	w.Finalizers = []string{finalizer}
	g.Add(w)
	g.guard.Rollback(g.ctx, w)
	g.takeCalls()

	testenv.Equal(t, "the step that waits", "server", g.guard.Rollback(g.ctx, g.stored(w)).Step())
	testenv.Equal(t, "calls", []string{"observe drain", "observe disk", "observe server"}, g.takeCalls())
	testenv.Equal(t, "stored progress", "", g.storedProgress(w))
}

func TestTheProgressAnnotation(t *testing.T) {
	const done = `{"version":1,"uid":"UID","finalizers":{"example.com/ours":{"done":["drain"]}}}`
	for name, tt := range map[string]struct {
		value   string
		corrupt bool
		drains  bool
	}{
		"as stored":           {value: done},
		"under a former name": {value: strings.Replace(done, "ours", "old", 1)},
		"another finalizer's": {value: strings.Replace(done, "ours", "theirs", 1), drains: true},
		"cut short":           {value: done[:30], corrupt: true},
		"empty":               {corrupt: true},
		"a later version":     {value: strings.Replace(done, `"version":1`, `"version":2`, 1), corrupt: true},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t)
			g.config.FormerNames = []string{"example.com/old"}
			drain := g.step("drain")
			drain.Once = true
			g.startWith(drain)
			w := g.deleting("w")
			g.Annotate(w, "safedelete/progress", strings.Replace(tt.value, "UID", string(w.UID), 1))
			if tt.corrupt {
				g.mustHold(w, "InvalidValue", "safedelete/progress", "version 1; set it to none")
			} else {
				g.mustRelease(w, 1)
			}
			testenv.Equal(t, "drains", tt.drains, g.takeCalls() != nil)
		})
	}
}

func TestProvisioningClearsStoredProgress(t *testing.T) {
	g := newGuarded(t)
	g.startWith()
	w := &widget{ObjectMeta: g.Meta("w")}
	w.Finalizers = []string{finalizer}
	g.Add(w)
	g.Annotate(w, "safedelete/progress", `{"version":1,"uid":"`+string(w.UID)+`","finalizers":{"example.com/ours":{"done":["drain"]}}}`)

	g.mustHold(w, "Requeued")
	testenv.Equal(t, "stored progress", []string{"", ""}, []string{g.storedProgress(w), g.stored(w).Annotations["safedelete/progress"]})
	testenv.Equal(t, "proceeds", true, g.pass(w).Proceed())
}

func TestAThrottledAccountCheckLosesNoProgress(t *testing.T) {
	g := newGuarded(t)
	g.config.Account = func(ctx context.Context, _ *widget) (string, error) {
		_, err := g.cloud.Observe(ctx, "account")
		return "blue", err
	}
	g.startWith(g.numberedSteps(12, 0)...)
	g.cloud.Limit(7, 2)
	w := g.deleting("w")
	g.Annotate(w, "safedelete/account", "sha256:16477688c0e00699c6cfa4497a3612d7")
	g.mustRelease(w, 30)
	g.cloudHas()
}
