package finalize_test

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

func byValue(w *widget) client.ObjectKey { return client.ObjectKey{Name: w.Spec.Value} }

func TestWaysToLink(t *testing.T) {
	for name, cfg := range map[string]siblingsConfig{
		"owner": {}, "label": {Label: "parent"}, "function": {ParentOf: byValue}, "own name": {Name: "example.com/parent"},
	} {
		onBoth(t, name, func(t *testing.T, k *testenv.Kube) {
			f := newFamily(k, cfg)
			a, stranger := f.provisioned("a")[0], newWidget(k, "stranger", ours)
			requireHeld(t, f.guard(stranger), "NoParent", "names no Parent")
			requireTornDown(t, f.teardown())
			f.did("clean a", "clean shared", "write a", "write p")

			requireReleased(t, f.guard(a)) // From a cache that has not seen the release.
			testenv.Equal(t, "the reason of a released member", "NoParent", f.guard(testenv.Live(k, a)).Reason())
			f.did()
		})
	}
}

func TestAReleasedMemberNeedsItsFinalizerUnderANewParent(t *testing.T) {
	f := newFamily(realKube(t), siblingsConfig{Label: "parent"})
	stale := f.provisioned("a")[0]
	requireTornDown(t, f.teardown())
	f.Add(&parent{ObjectMeta: f.Meta("p")})
	f.log = nil
	requireHeld(t, f.guard(stale), "Requeued")
	f.did()
}

func TestParentInAnotherNamespace(t *testing.T) {
	for _, allowed := range []bool{false, true} {
		k, other := realKube(t), realKube(t)
		f := newFamily(k, siblingsConfig{AllNamespaces: allowed, ParentOf: func(w *widget) client.ObjectKey {
			return client.ObjectKey{Namespace: w.Spec.Value, Name: "p"}
		}})
		w := &widget{ObjectMeta: other.Meta("w"), Spec: testkind.Spec{Value: k.Namespace}}
		other.Add(w)
		if out := f.guard(w); !allowed {
			requireHeld(t, out, "NoParent", "set AllNamespaces")
			f.did()
			continue
		}
		f.during = failing("w")
		requireHeld(t, f.teardown(), "StepFailed", other.Namespace+"/w: ")
	}
}

func TestClusterScopedParent(t *testing.T) {
	k, other := realKube(t), realKube(t)
	region := &testkind.Region{}
	region.Name = k.Namespace
	k.Add(region)
	var cleaned atomic.Int32
	s, err := finalize.NewSiblings(build(k, config{SamePass: true}, does("cloud", func() { cleaned.Add(1) })),
		finalize.SiblingsConfig[*testkind.Region, *widget]{})
	testenv.Must(t, err)
	for _, in := range []*testenv.Kube{k, other} {
		w := &widget{ObjectMeta: in.Meta("w")}
		w.OwnerReferences = k.OwnerRef(region)
		k.Add(w)
		s.ReconcileMember(t.Context(), w, func(ctx context.Context, _ *testkind.Region, _ *widget) (reconcile.Result, error) {
			if in == other {
				requireHeld(t, s.TeardownFirst(ctx, deleted(k, region)), "Waiting")
			}
			return reconcile.Result{}, nil
		})
	}
	requireTornDown(t, s.TeardownFirst(t.Context(), testenv.Live(k, region)))
	testenv.Equal(t, "cleaned", 2, cleaned.Load())
}

func TestMembersThatLeave(t *testing.T) {
	forceRemove := func(f *family) { f.Merge(f.parent, stripIt); f.Remove(f.parent) }
	for name, tt := range map[string]struct {
		cfg     siblingsConfig
		before  func(*family)
		deleted bool
		want    []string
		// held is the reason of the last member, if that is not released.
		held string
	}{
		"alone, one by one": {before: func(*family) {}, deleted: true,
			want: []string{"clean a", "write a", "clean b", "clean shared", "write b", "write p"}},
		"a paused one stays": {before: func(f *family) { f.Annotate(f.member("c"), paused, "") }, deleted: true, held: "Paused",
			want: []string{"clean a", "write a", "clean b"}},
		"beside a paused one that is going and will never clean up": {deleted: true, held: "Paused", want: []string{"clean a", "write a", "clean b"},
			before: func(f *family) {
				c := f.member("c")
				f.Annotate(c, paused, "")
				f.Merge(c, `{"metadata":{"finalizers":["`+theirs+`"]}}`)
				f.Remove(c)
			}},
		"under a paused parent":   {before: func(f *family) { f.Annotate(f.parent, paused, "") }, deleted: true, held: "Paused"},
		"under a deleting parent": {before: func(f *family) { f.Remove(f.parent) }, deleted: true, held: "WaitingForParent"},
		"orphans":                 {before: forceRemove, held: "NoParent"},
		"orphans that are deleted": {before: forceRemove, deleted: true,
			want: []string{"clean a", "write a", "clean b", "clean shared by orphan", "write b"}},
		"orphans, whose parent's name is taken": {before: func(f *family) { forceRemove(f); f.Add(&parent{ObjectMeta: f.Meta("p")}) }, held: "NoParent"},
		"orphans, beside a paused one": {before: func(f *family) { f.Annotate(f.member("c"), paused, ""); forceRemove(f) }, deleted: true,
			want: []string{"clean a", "write a", "clean b"}, held: "Paused"},
		"the parent says retain": {before: func(f *family) { f.Annotate(f.parent, policy, "retain") }, deleted: true,
			want: []string{"write b", "write p", "write a", "write b", "write p"}}, // The first two note what a's resources need.
		"the parent lost our finalizer": {deleted: true,
			before: func(f *family) { f.Merge(f.parent, `{"metadata":{"finalizers":["`+theirs+`"]}}`); f.Remove(f.parent) },
			want:   []string{"clean a", "write a", "clean b", "clean shared", "write b"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFamily(realKube(t), tt.cfg)
			members := f.provisioned("a", "b")
			tt.before(f)
			var last finalize.Outcome
			for _, w := range members {
				if tt.deleted {
					w = deleted(f.Kube, w)
				}
				last = f.guard(w)
			}
			testenv.Equal(t, "the last reason", cmp.Or(tt.held, "DeletionCompleted"), last.Reason())
			f.did(tt.want...)
		})
	}
}

func TestABusyPeerDoesNotKeepAMemberFromLeaving(t *testing.T) {
	f := newFamily(realKube(t), serial)
	members := f.provisioned("a", "b")
	f.guardWith(members[0], func() { requireReleased(t, f.guard(deleted(f.Kube, members[1]))) })
	f.did("clean b", "write b")
}

func TestPausedMembersHoldTheParent(t *testing.T) {
	for _, annotation := range []string{paused, moving} {
		f := newFamily(realKube(t), serial)
		f.Annotate(f.provisioned("a", "b")[0], annotation, "")
		requireHeld(t, f.teardown(), "Paused", "held by 1 of 2 members: a: ")
		f.did("clean b")
	}
}

func TestAPauseInTheMiddleOfATeardown(t *testing.T) {
	for target, want := range map[string][]string{"b": {"clean a"}, "p": {"clean a", "clean b"}} {
		f := newFamily(realKube(t), serial)
		objects := map[string]client.Object{"b": f.provisioned("a", "b")[1], "p": f.parent}
		f.during = func(context.Context, string) error { f.Annotate(objects[target], moving, ""); return nil }
		// The cache is empty and no time passes, so only the reads between the stages can see the move.
		out := f.siblings.TeardownFirst(testenv.NewClock().Context(t.Context()), deleted(f.Kube, f.parent))
		requireHeld(t, out, "Paused", "clusterctl move")
		f.did(want...)
	}
}

func TestAnExternallyManagedParent(t *testing.T) {
	k := fakeKube(t)
	f := newFamily(k, siblingsConfig{})
	f.provisioned("a")
	f.Annotate(f.parent, "cluster.x-k8s.io/managed-by", "")
	requireHeld(t, f.teardown(), "Paused", "managed-by")
	f.did()
}

func TestAMemberThatChangesIsCleanedAgain(t *testing.T) {
	f := newFamily(realKube(t), serial)
	a := f.provisioned("a")[0]
	f.during = func(context.Context, string) error { f.MergeStatus(a, `{"id":"new"}`); return nil }
	requireHeld(t, f.teardown(), "Requeued", "a: removing the finalizer")
	testenv.Equal(t, "finalizers", []string{ours}, testenv.Live(f.Kube, a).Finalizers)
	requireTornDown(t, f.teardown())
}

func TestMembersDoNotShareFailures(t *testing.T) {
	f := newFamily(fakeKube(t), siblingsConfig{})
	f.provisioned("exits", "fails", "gone", "panics", "slow")
	var others sync.WaitGroup
	others.Add(4)
	f.during = func(ctx context.Context, name string) error {
		if name == "slow" {
			others.Wait()
			return context.Cause(ctx)
		}
		defer others.Done()
		switch name {
		case "exits":
			runtime.Goexit()
		case "panics":
			panic("oops")
		}
		return map[string]error{"fails": errOutage, "gone": errGone}[name]
	}
	testenv.Equal(t, "message", `held by 3 of 5 members: exits: its cleanup ended without a result; `+
		`fails: step "cloud": Transient (Down); panics: step "cloud": Unknown (Panic)`, f.teardown().Message())
}

func TestThousandsOfMembers(t *testing.T) {
	const members, parallelism = 2000, 7
	f := newFamily(fakeKube(t), siblingsConfig{Parallelism: parallelism})
	f.provisioned("first")
	for i := range members - 1 {
		w := &widget{ObjectMeta: f.Meta(fmt.Sprint("w", i))}
		w.OwnerReferences, w.Finalizers = f.OwnerRef(f.parent), []string{ours}
		f.Add(w)
	}
	var running atomic.Int32
	full := make(chan struct{})
	fill := sync.OnceFunc(func() { close(full) })
	f.during = func(context.Context, string) error {
		defer running.Add(-1)
		if now := running.Add(1); now > parallelism {
			t.Errorf("%d cleanups at once", now)
		} else if now == parallelism {
			fill()
		}
		<-full
		return errOutage
	}
	out := f.teardown()
	requireHeld(t, out, "StepFailed", "held by 2000 of 2000 members: first: ", "and 1995 more")
	_, err := out.Result()
	testenv.Equal(t, "members named in the error", 5, strings.Count(err.Error(), "step"))
}

func TestWaitingMembersMakeNoRequests(t *testing.T) {
	k := realKube(t)
	c, requests := counted(k)
	f := newFamily(c, serial)
	members := f.provisioned("a", "b")
	cached := &parent{ObjectMeta: k.Meta("p")}
	cached.Finalizers = []string{ours}
	f.cache.Add(cached)
	f.cache.Remove(cached)
	requireHeld(t, f.guard(deleted(k, members[1])), "WaitingForParent")
	members[1] = testenv.Live(k, members[1])
	testenv.Contains(t, "Deleting", condition(members[1].Status.Conditions, "Deleting"), "Parent p is being deleted")

	requests.Take()
	for _, w := range members {
		requireHeld(t, f.guard(w), "WaitingForParent")
	}
	testenv.Equal(t, "requests", nil, requests.Methods())
}

func TestBadSiblingsConfig(t *testing.T) {
	members := build(fakeKube(t), config{})
	for want, cfg := range map[string]siblingsConfig{
		"not both": {Label: "a", ParentOf: byValue}, "needs ParentOf": {AllNamespaces: true},
		"negative": {Parallelism: -1}, "not a label key": {Label: "a "}, "not valid": {Name: "a b"},
	} {
		_, err := finalize.NewSiblings(members, cfg)
		testenv.ErrorContains(t, err, want)
	}
	k := fakeKube(t)
	converted := build(k, config{})
	_, err := finalize.NewSiblings(converted, siblingsConfig{})
	testenv.Must(t, err)
	requireHeld(t, converted.Guard(t.Context(), newWidget(k, "w", ours)), "InvalidPlan", "ReconcileMember")

	_, err = finalize.NewSiblings(nil, siblingsConfig{})
	testenv.ErrorContains(t, err, "nil")
	_, err = finalize.NewSiblings(members, finalize.SiblingsConfig[*widget, *widget]{})
	testenv.ErrorContains(t, err, "Name must differ")
}
