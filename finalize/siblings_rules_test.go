package finalize_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
)

// The tests in this file are named for the rules in docs/siblings.md.

var serial = siblingsConfig{Parallelism: 1}

func failing(name string) func(context.Context, string) error {
	return func(_ context.Context, cleaning string) error {
		if cleaning == name {
			return errOutage
		}
		return nil
	}
}

func TestRule1EveryMemberIsCleanedBeforeAnyRelease(t *testing.T) {
	f := newFamily(realKube(t), serial)
	f.provisioned("a", "b", "c")
	f.during = failing("b")
	requireHeld(t, f.teardown(), "StepFailed", `held by 1 of 3 members: b: step "cloud": Transient (Down)`)
	f.did("clean a", "clean b", "clean c")
}

func TestRule2SharedThenMembersThenParent(t *testing.T) {
	onBoth(t, "order", func(t *testing.T, k *testenv.Kube) {
		f := newFamily(k, serial)
		f.provisioned("a", "b")
		f.during = failing("shared")
		requireHeld(t, f.teardown(), "StepFailed")
		f.did("clean a", "clean b", "clean shared")

		f.during = nil
		requireTornDown(t, f.teardown())
		cleanups := []string{"clean shared", "clean a", "clean b"} // The members were clean, so they get only their last look.
		if f.parent.UID == "" {                                    // Nothing is remembered.
			cleanups = []string{"clean a", "clean b", "clean shared"}
		}
		f.did(append(cleanups, "write a", "write b", "write p")...)
	})
}

func TestRule3MembersAreListedLive(t *testing.T) {
	f := newFamily(realKube(t), serial)
	members := f.provisioned("a", "unseen")
	members[0].ResourceVersion = ""
	f.cache.Add(members[0])

	f.listErr = errNoSecret
	requireHeld(t, f.teardown(), "APIError", "listing the members")
	f.did()
	f.listErr = nil
	requireTornDown(t, f.teardown())
	f.did("clean a", "clean unseen", "clean shared", "write a", "write unseen", "write p")
}

func TestRule4ProvisionOnlyUnderALiveParent(t *testing.T) {
	for name, tt := range map[string]struct {
		meanwhile func(*family)
		reason    string
		want      []string
	}{
		"both finalizers come first": {func(*family) {}, "", []string{"write p", "write w", "provision w"}},
		"deleting":                   {func(f *family) { f.provisioned("a"); f.Remove(f.parent) }, "WaitingForParent", nil},
		"gone":                       {func(f *family) { f.Remove(f.parent) }, "NoParent", nil},
		"replaced":                   {func(f *family) { f.Remove(f.parent); f.Add(&parent{ObjectMeta: f.Meta("p")}) }, "NoParent", nil},
		"paused":                     {func(f *family) { f.provisioned("a"); f.Annotate(f.parent, paused, "") }, "Paused", nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFamily(realKube(t), serial)
			stale := &parent{ObjectMeta: f.Meta("p")}
			stale.UID, stale.Finalizers = f.parent.UID, []string{ours}
			f.cache.Add(stale)
			w := f.member("w")
			tt.meanwhile(f)
			testenv.Equal(t, "the reason", tt.reason, f.guard(w).Reason())
			f.did(tt.want...)
		})
	}
}

func TestRule5TeardownWaitsForProvisioning(t *testing.T) {
	f := newFamily(realKube(t), serial)
	members := f.provisioned("a", "b")
	f.guardWith(members[0], func() {
		f.guard(members[1]) // Members do not exclude each other.
		requireHeld(t, f.teardown(), "Waiting", "the pass of a member")
	})
	f.did("provision b")
	requireTornDown(t, f.teardown())
}

func TestRule5LastUserDecisionIsExclusive(t *testing.T) {
	f := newFamily(realKube(t), serial)
	a, late := f.provisioned("a")[0], f.member("late")
	f.during = func(_ context.Context, name string) error {
		if name == "shared" {
			requireHeld(t, f.guard(late), "Requeued")
		}
		return nil
	}
	requireReleased(t, f.guard(deleted(f.Kube, a)))
	f.did("clean a", "clean shared", "write a", "write p")
	f.guard(late)
	f.did("write p", "write late", "provision late")
}

func TestRule5LockStateIsFreed(t *testing.T) {
	f := newFamily(fakeKube(t), serial)
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const parents = 20_000
	before := heap()
	for i := range parents {
		p := &parent{ObjectMeta: f.Meta(fmt.Sprint("gone-", i))}
		p.DeletionTimestamp, p.Finalizers = &metav1.Time{}, []string{ours}
		requireTornDown(t, f.siblings.TeardownFirst(t.Context(), p))
	}
	if perParent := (heap() - before) / parents; perParent > 16 { // A key alone takes 32 bytes.
		t.Errorf("%d bytes remain for each parent", perParent)
	}
	runtime.KeepAlive(f)
}

func TestRule6TeardownRunsWithoutMembers(t *testing.T) {
	k := realKube(t)
	p := &parent{ObjectMeta: k.Meta("p")}
	p.Finalizers = []string{ours}
	k.Add(p)
	cleaned := make(chan struct{}, 9)
	k.Manage(func(mgr manager.Manager) error {
		s, err := finalize.NewSiblings(build(k, config{Client: mgr.GetClient()}), siblingsConfig{
			Shared: func(context.Context, *parent) ([]finalize.Step, error) {
				return []finalize.Step{does("zone", func() { cleaned <- struct{}{} })}, nil
			},
		})
		testenv.Must(t, err)
		return s.SetupWithManager(mgr, controller.Options{})
	})
	k.Remove(p)
	k.AwaitGone(p)
	testenv.Equal(t, "cleanups", 1, len(cleaned))
}

func TestAMemberThatOutlivesTheTeardownSaysSo(t *testing.T) {
	f := newFamily(realKube(t), siblingsConfig{Label: "parent"})
	member := f.provisioned("a")[0]
	requireTornDown(t, f.teardown())
	f.guard(testenv.Live(f.Kube, member))
	orphaned := condition(testenv.Live(f.Kube, member).Status.Conditions, finalize.ConditionOrphaned)
	testenv.Contains(t, "the Orphaned condition", orphaned, "True", "its teardown has deleted")
}
