package finalize_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/cluster-api/util/patch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

func TestAddFromAStaleView(t *testing.T) {
	for name, tt := range map[string]struct {
		has       []string
		meanwhile func(*testenv.Kube, *widget)
		want      []string
		needsUID  bool
	}{
		"quiet":          {want: []string{ours}},
		"status changed": {meanwhile: func(k *testenv.Kube, w *widget) { k.MergeStatus(w, `{"id":"x"}`) }, want: []string{ours}},
		"foreign one added": {
			meanwhile: func(k *testenv.Kube, w *widget) { k.Merge(w, `{"metadata":{"finalizers":["`+theirs+`"]}}`) },
			want:      []string{theirs, ours},
		},
		"foreign one removed": {has: []string{theirs}, meanwhile: func(k *testenv.Kube, w *widget) { k.Merge(w, stripIt) }, want: []string{ours}},
		"ours added": {
			meanwhile: func(k *testenv.Kube, w *widget) { k.Merge(w, `{"metadata":{"finalizers":["`+ours+`"]}}`) },
			want:      []string{ours},
		},
		"deleting":    {has: []string{theirs}, meanwhile: func(k *testenv.Kube, w *widget) { k.Remove(w) }, want: []string{theirs}},
		"paused":      {meanwhile: func(k *testenv.Kube, w *widget) { k.Annotate(w, paused, "") }},
		"moving":      {meanwhile: func(k *testenv.Kube, w *widget) { k.Annotate(w, moving, "") }},
		"recreated":   {meanwhile: func(k *testenv.Kube, w *widget) { k.Remove(w); newWidget(k, w.Name) }, needsUID: true},
		"former name": {has: []string{"example.com/old", theirs}, want: []string{theirs, ours}},
	} {
		for _, mode := range []string{"patch", "annotated", "update"} {
			onBoth(t, name+"/"+mode, func(t *testing.T, k *testenv.Kube) {
				w := newWidget(k, "w", tt.has...)
				if tt.needsUID && w.UID == "" {
					w.UID = "set-by-the-test"
				}
				if mode == "annotated" { // The patch differs if there are annotations.
					k.Annotate(w, "a", "b")
					w.Annotations = map[string]string{"a": "b"}
				}
				if tt.meanwhile != nil {
					tt.meanwhile(k, w)
				}
				w.Spec.Value = "unsaved"
				before := object.Copy(w)

				out := build(k, config{SaveByUpdate: mode == "update", FormerNames: []string{"example.com/old"}}).Guard(t.Context(), w)
				_, err := out.Result()
				testenv.Must(t, err)
				testenv.Equal(t, "proceeds", false, out.Proceed())
				testenv.Equal(t, "finalizers", tt.want, testenv.Live(k, w).Finalizers)
				testenv.Equal(t, "stored value", "", testenv.Live(k, w).Spec.Value)
				testenv.Equal(t, "the caller's object", before, w)
			})
		}
	}
}

func TestRequestBudget(t *testing.T) {
	for name, linked := range map[string]bool{"no Cluster": false, "linked": true} {
		t.Run(name, func(t *testing.T) {
			k := realKube(t)
			w, cluster := newWidget(k, "w"), &testkind.Cluster{ObjectMeta: k.Meta("c")}
			want := []string{"GET", "PATCH"}
			if linked {
				k.Add(cluster)
				k.Merge(w, `{"spec":{"clusterName":"c"}}`)
				want = []string{"GET", "GET", "PATCH"}
			}
			c, requests := counted(k)
			f := build(c, config{Client: cachedReads{c, k}})

			view := testenv.Live(k, w)
			k.MergeStatus(w, `{"id":"unrelated"}`)
			requireHeld(t, f.Guard(t.Context(), view), "Requeued")
			testenv.Equal(t, "requests to add", []string{"PATCH"}, requests.Methods())
			testenv.Equal(t, "proceeds", true, f.Guard(t.Context(), testenv.Live(k, w)).Proceed())
			testenv.Equal(t, "requests when steady", nil, requests.Methods())
			requireReleased(t, f.Guard(t.Context(), deleted(k, w)))
			testenv.Equal(t, "requests to release", want, requests.Methods())
		})
	}
}

// cachedReads stands in for a manager's client, which reads from elsewhere than it writes.
type cachedReads struct {
	client.Client
	cache client.Reader
}

func (c cachedReads) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return c.cache.Get(ctx, key, obj, opts...)
}

func (c cachedReads) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return c.cache.List(ctx, list, opts...)
}

func TestSteadyPassDoesNotAllocate(t *testing.T) {
	onBoth(t, "given the finalizer by hand", func(t *testing.T, k *testenv.Kube) {
		account := func(context.Context, *widget) (string, error) { return "blue", nil }
		s, w, ctx := declare(k, config{Conditions: widgetConditions, Account: account}), newWidget(k, "w", ours), t.Context()
		testenv.Eventually(t, "Guard proceeds", true, func() bool {
			w = testenv.Live(k, w)
			return s.f.Guard(ctx, w).Proceed()
		})
		testenv.Equal(t, "allocations", 0, testing.AllocsPerRun(100, func() { s.f.Guard(ctx, w) }))
	})
}

func TestBothCallersKeepTheirStatus(t *testing.T) {
	for name, tt := range map[string]struct {
		cfg    config
		update bool
		passes int
	}{
		"patch helper":            {passes: 2},
		"Update":                  {update: true, passes: 2},
		"patch helper, same pass": {cfg: config{SamePass: true}, passes: 1},
		"Update, same pass":       {cfg: config{SamePass: true, SaveByUpdate: true}, update: true, passes: 1},
	} {
		t.Run(name, func(t *testing.T) {
			k := realKube(t)
			f, w := build(k, tt.cfg), newWidget(k, "w")
			for range tt.passes {
				w = testenv.Live(k, w)
				helper, err := patch.NewHelper(w, k)
				testenv.Must(t, err)
				if f.Guard(t.Context(), w).Proceed() {
					w.Status.ID = "i-1"
					if tt.update {
						testenv.Must(t, k.Status().Update(t.Context(), w))
						testenv.Must(t, k.Update(t.Context(), w))
					}
				}
				if !tt.update {
					testenv.Must(t, helper.Patch(t.Context(), w))
				}
			}
			live := testenv.Live(k, w)
			testenv.Equal(t, "ID and finalizers", []string{"i-1", ours}, append([]string{live.Status.ID}, live.Finalizers...))
		})
	}
}

func TestSamePassDoesNotBlessAStaleObject(t *testing.T) {
	k := realKube(t)
	w := newWidget(k, "w")
	k.Merge(w, `{"spec":{"value":"newer"}}`)
	requireHeld(t, build(k, config{SamePass: true, SaveByUpdate: true}).Guard(t.Context(), w), "Requeued")
	testenv.Equal(t, "Update conflicts", errclass.Conflict, errclass.Of(k.Update(t.Context(), w)))
}

func TestPauseBeforeAdd(t *testing.T) {
	onBoth(t, "cluster", func(t *testing.T, k *testenv.Kube) {
		f := build(k, config{Conditions: widgetConditions, SamePass: true})
		w := &widget{ObjectMeta: k.Meta("w"), Spec: testkind.Spec{ClusterName: "c"}}
		k.Add(w)
		requireHeld(t, f.Guard(t.Context(), w), "ClusterMissing")

		cluster := &testkind.Cluster{ObjectMeta: k.Meta("c"), Spec: testkind.Spec{Paused: ptr.To(true)}}
		k.Add(cluster)
		requireHeld(t, f.Guard(t.Context(), testenv.Live(k, w)), "Paused", "the Cluster is paused")
		w = testenv.Live(k, w)
		testenv.Equal(t, "finalizers", nil, w.Finalizers)
		testenv.Equal(t, "Paused", "True Paused: the Cluster is paused", condition(w.Status.Conditions, "Paused"))

		k.Merge(cluster, `{"spec":{"paused":false}}`)
		requireHeld(t, f.Guard(t.Context(), w), "Requeued")
		w = testenv.Live(k, w)
		testenv.Equal(t, "Paused", "False NotPaused: ", condition(w.Status.Conditions, "Paused"))
		testenv.Equal(t, "proceeds", true, f.Guard(t.Context(), w).Proceed())
	})
}

// rejecting fails every patch with err, as a webhook would.
type rejecting struct {
	client.Client
	err error
}

func (r rejecting) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	if r.err == nil {
		return r.Client.Patch(ctx, obj, patch, opts...)
	}
	return r.err
}

func TestARejectedWriteIsAnError(t *testing.T) {
	for name, rejection := range map[string]error{
		"invalid":                       apierrors.NewBadRequest("webhook says no"),
		"a 404 about something else":    apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "ns"),
		"an outage":                     apierrors.NewServiceUnavailable("down"),
		"denied, as RBAC without patch": apierrors.NewForbidden(schema.GroupResource{}, "w", errGone),
	} {
		t.Run(name, func(t *testing.T) {
			k := fakeKube(t)
			c := rejecting{k, rejection}
			fresh, going := newWidget(k, "a"), deleted(k, newWidget(k, "b", ours))
			for _, w := range []*widget{fresh, going} {
				out := build(k, config{Client: c, SamePass: true}).Guard(t.Context(), w)
				requireHeld(t, out, "APIError")
				_, err := out.Result()
				testenv.ErrorContains(t, errclass.IgnoreNotFound(err), rejection.Error())
			}
			byUpdate := build(k, config{Client: c, SamePass: true, SaveByUpdate: true})
			testenv.Equal(t, "proceeds by Update", true, byUpdate.Guard(t.Context(), fresh).Proceed())
			requireReleased(t, byUpdate.Guard(t.Context(), going))
		})
	}
}

// Whatever the view and whatever others did since, their finalizers stay
// exactly as they left them, and ours is there once.
func TestForeignFinalizersProperty(t *testing.T) {
	k, rng := realKube(t), rand.New(rand.NewPCG(3, 4))
	f := build(k, config{})
	some := func() []string {
		return slices.DeleteFunc([]string{"a.io/a", "a.io/b", "a.io/c"}, func(string) bool { return rng.IntN(2) == 0 })
	}
	for i := range 40 {
		w := newWidget(k, fmt.Sprint("w", i), some()...)
		current := testenv.Live(k, w)
		current.Finalizers = some()
		testenv.Must(t, k.Update(t.Context(), current))
		f.Guard(t.Context(), w)
		testenv.Equal(t, "finalizers", append(current.Finalizers, ours), testenv.Live(k, w).Finalizers)
	}
}
