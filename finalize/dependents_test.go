package finalize_test

import (
	"fmt"
	"testing"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

type dependents = finalize.Dependents[*testkind.Parent]

func TestAwaitFinalizer(t *testing.T) {
	onBoth(t, "theirs", func(t *testing.T, k *testenv.Kube) {
		f, w := build(k, config{}, finalize.AwaitFinalizer("drain", theirs)), deleted(k, newWidget(k, "w", ours, theirs))
		requireHeld(t, f.Guard(t.Context(), w), "Waiting", theirs)
		k.Merge(w, `{"metadata":{"finalizers":["`+ours+`"]}}`)
		requireReleased(t, f.Guard(t.Context(), w))
	})
}

func TestDependents(t *testing.T) {
	byName := dependents{Match: func(p *testkind.Parent) bool { return p.Name == "other" }}
	for name, tt := range map[string]struct {
		step       finalize.Step
		waits      string
		wantStored []string
	}{
		"await those owned":  {dependents{}.Await("s"), "waiting for held, owned, paused", []string{"held", "labelled", "other", "owned", "paused"}},
		"delete those owned": {dependents{}.Delete("s"), "waiting for held, paused", []string{"held", "labelled", "other", "paused"}},
		"delete by label":    {dependents{Labels: map[string]string{"a": "b"}}.Delete("s"), "", []string{"held", "other", "owned", "paused"}},
		"delete by function": {byName.Delete("s"), "", []string{"held", "labelled", "owned", "paused"}},
	} {
		onBoth(t, name, func(t *testing.T, k *testenv.Kube) {
			w := newWidget(k, "w", ours)
			deps := map[string]*testkind.Parent{}
			for _, name := range []string{"held", "labelled", "other", "owned", "paused"} {
				deps[name] = &testkind.Parent{ObjectMeta: k.Meta(name)}
			}
			for _, name := range []string{"held", "owned", "paused"} {
				deps[name].OwnerReferences = k.OwnerRef(w)
			}
			deps["held"].Finalizers = []string{theirs}
			deps["labelled"].Labels = map[string]string{"a": "b"}
			deps["paused"].Annotations = map[string]string{paused: ""}
			for _, dep := range deps {
				k.Add(dep)
			}

			out := build(k, config{Client: cachedReads{k, fakeKube(t)}}, tt.step).Guard(t.Context(), deleted(k, w))
			if tt.waits == "" {
				requireReleased(t, out)
			} else {
				requireHeld(t, out, "Waiting", tt.waits)
			}
			testenv.Equal(t, "dependents left", len(tt.wantStored), len(deps)-countGone(k, deps))
			for _, name := range tt.wantStored {
				testenv.Equal(t, name+" exists", true, k.Exists(deps[name]))
			}
		})
	}
}

func countGone(k *testenv.Kube, objects map[string]*testkind.Parent) (gone int) {
	for _, obj := range objects {
		if !k.Exists(obj) {
			gone++
		}
	}
	return gone
}

func TestDependentsSpareAReplacement(t *testing.T) {
	k := realKube(t)
	old := &testkind.Parent{ObjectMeta: k.Meta("p")}
	k.Add(old)
	step := dependents{Match: func(p *testkind.Parent) bool {
		if p.UID == old.UID { // Replace it between the list and the delete.
			k.Remove(old)
			k.Add(&testkind.Parent{ObjectMeta: k.Meta("p")})
		}
		return p.UID == old.UID
	}}.Delete("s")
	requireReleased(t, build(k, config{}, step).Guard(t.Context(), deleted(k, newWidget(k, "w", ours))))
	testenv.Equal(t, "the replacement exists", true, k.Exists(old))
}

func TestDependentsArePaged(t *testing.T) {
	k := realKube(t)
	w := newWidget(k, "w", ours)
	for i := range 60 {
		p := &testkind.Parent{ObjectMeta: k.Meta(fmt.Sprintf("p%02d", i))}
		p.OwnerReferences = k.OwnerRef(w)
		k.Add(p)
	}
	c, requests := counted(k)
	requireHeld(t, build(c, config{}, dependents{}.Await("s")).Guard(t.Context(), deleted(k, w)), "Waiting", "p04, and 55 more")
	testenv.Equal(t, "one read and two pages", []string{"GET", "GET", "GET"}, requests.Methods())
}
