package finalize_test

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

func TestReleaseIsFenced(t *testing.T) {
	merge := func(patch string) func(*testenv.Kube, *widget) {
		return func(k *testenv.Kube, w *widget) { k.Merge(w, patch) }
	}
	status := func(patch string) func(*testenv.Kube, *widget) {
		return func(k *testenv.Kube, w *widget) { k.MergeStatus(w, patch) }
	}
	for name, tt := range map[string]struct {
		duringCleanup func(*testenv.Kube, *widget)
		released      bool
		want          []string
	}{
		"a new ID in the status":   {status(`{"id":"i-2"}`), false, []string{ours, theirs, "a.io/a"}},
		"another's condition":      {status(`{"conditions":[{"type":"Ready"}]}`), false, []string{ours, theirs, "a.io/a"}},
		"a pause":                  {merge(`{"metadata":{"annotations":{"` + paused + `":""}}}`), false, []string{ours, theirs, "a.io/a"}},
		"our own condition":        {status(`{"conditions":[{"type":"Deleting"}]}`), true, []string{theirs, "a.io/a"}},
		"a foreign finalizer gone": {merge(`{"metadata":{"finalizers":["` + ours + `","a.io/a"]}}`), true, []string{"a.io/a"}},
		"ours removed by hand":     {merge(`{"metadata":{"finalizers":["a.io/a"]}}`), true, []string{"a.io/a"}},
	} {
		for mode, useUpdate := range map[string]bool{"patch": false, "update": true} {
			onBoth(t, name+"/"+mode, func(t *testing.T, k *testenv.Kube) {
				w := deleted(k, newWidget(k, "w", ours, theirs, "a.io/a"))
				out := build(k, config{SaveByUpdate: useUpdate}, does("server", func() { tt.duringCleanup(k, w) })).Guard(t.Context(), w)
				if tt.released {
					requireReleased(t, out)
				} else {
					requireHeld(t, out, "Requeued")
				}
				testenv.Equal(t, "finalizers", tt.want, testenv.Live(k, w).Finalizers)
			})
		}
	}
}

func TestReleaseSparesAReplacement(t *testing.T) {
	k := realKube(t)
	w := deleted(k, newWidget(k, "w", ours))
	replace := does("server", func() { k.Merge(w, stripIt); deleted(k, newWidget(k, "w", ours)) })
	requireReleased(t, build(k, config{}, replace).Guard(t.Context(), w))
	testenv.Equal(t, "finalizers", []string{ours}, testenv.Live(k, w).Finalizers)
}

func TestAStaleViewDoesNothingDestructive(t *testing.T) {
	for name, tt := range map[string]struct {
		meanwhile func(*testenv.Kube, *widget)
		reason    string
	}{
		"gone":      {func(k *testenv.Kube, w *widget) { k.Merge(w, stripIt) }, "DeletionCompleted"},
		"recreated": {func(k *testenv.Kube, w *widget) { k.Merge(w, stripIt); newWidget(k, "w", ours) }, "DeletionCompleted"},
		"released":  {func(k *testenv.Kube, w *widget) { k.Merge(w, `{"metadata":{"finalizers":["`+theirs+`"]}}`) }, "DeletionCompleted"},
		"paused":    {func(k *testenv.Kube, w *widget) { k.Annotate(w, paused, "false") }, "Paused"},
		"moving":    {func(k *testenv.Kube, w *widget) { k.Annotate(w, moving, "") }, "Paused"},
		"Cluster paused": {func(k *testenv.Kube, _ *widget) {
			k.Merge(&testkind.Cluster{ObjectMeta: k.Meta("c")}, `{"spec":{"paused":true}}`)
		}, "Paused"},
	} {
		onBoth(t, name, func(t *testing.T, k *testenv.Kube) {
			cache := fakeKube(t) // It never sees the pause.
			cache.Add(&testkind.Cluster{ObjectMeta: k.Meta("c")})
			k.Add(&testkind.Cluster{ObjectMeta: k.Meta("c")})
			w := newWidget(k, "w", ours, theirs)
			k.Merge(w, `{"spec":{"clusterName":"c"}}`)
			w = deleted(k, w)
			tt.meanwhile(k, w)
			out := build(k, config{Client: cachedReads{k, cache}}, forbidden(t)).Guard(t.Context(), w)
			testenv.Equal(t, "reason", tt.reason, out.Reason())
		})
	}
}

func TestThePlanSeesTheLiveObject(t *testing.T) {
	onBoth(t, "status", func(t *testing.T, k *testenv.Kube) {
		w := deleted(k, newWidget(k, "w", "example.com/old"))
		k.MergeStatus(w, `{"id":"i-1"}`)
		var saw string
		f := build(k, config{FormerNames: []string{"example.com/old"}, Plan: func(_ context.Context, w *widget) ([]finalize.Step, error) {
			saw, w.Finalizers = w.Status.ID, []string{"plans.may/scribble"}
			return nil, nil
		}})
		requireReleased(t, f.Guard(t.Context(), w))
		testenv.Equal(t, "ID", "i-1", saw)
		testenv.Equal(t, "exists", false, k.Exists(w))
	})
}

func TestDeletingCondition(t *testing.T) {
	for mode, useUpdate := range map[string]bool{"patch": false, "update": true} {
		onBoth(t, mode, func(t *testing.T, k *testenv.Kube) {
			cfg := config{Conditions: widgetConditions, SaveByUpdate: useUpdate}
			w := deleted(k, newWidget(k, "w", ours, theirs))
			failing := build(k, cfg, returns("server", errOutage))
			out := failing.Guard(t.Context(), w)
			const want = `True StepFailed: step "server": Transient (Down)`
			testenv.Equal(t, "the caller's conditions", nil, w.Status.Conditions)
			testenv.Equal(t, "SetCondition changes them", true, out.SetCondition(w, &w.Status.Conditions))
			testenv.Equal(t, "recorded", want, condition(w.Status.Conditions, "Deleting"))

			w = testenv.Live(k, w)
			testenv.Equal(t, "stored", want, condition(w.Status.Conditions, "Deleting"))
			requireHeld(t, failing.Guard(t.Context(), w), "StepFailed", "Down")
			testenv.Equal(t, "version after a repeat", w.ResourceVersion, testenv.Live(k, w).ResourceVersion)

			requireReleased(t, build(k, cfg).Guard(t.Context(), w))
			testenv.Equal(t, "stored while others hold it", "True DeletionCompleted: the cleanup is complete",
				condition(testenv.Live(k, w).Status.Conditions, "Deleting"))
		})
	}
}

func TestNothingIsWrittenToAnExternalObject(t *testing.T) {
	k := fakeKube(t)
	f := build(k, config{Conditions: widgetConditions}, forbidden(t))
	for _, w := range []*widget{newWidget(k, "a"), deleted(k, newWidget(k, "b", ours))} {
		k.Annotate(w, "cluster.x-k8s.io/managed-by", "terraform")
		w = testenv.Live(k, w)
		requireHeld(t, f.Guard(t.Context(), w), "Paused", "managed-by")
		testenv.Equal(t, "version", w.ResourceVersion, testenv.Live(k, w).ResourceVersion)
	}
}

func TestGenericObjects(t *testing.T) {
	for name, obj := range map[string]client.Object{"unstructured": &unstructured.Unstructured{}, "metadata": &metav1.PartialObjectMetadata{}} {
		t.Run(name, func(t *testing.T) {
			k, ran := realKube(t), false
			w := newWidget(k, "w")
			obj.GetObjectKind().SetGroupVersionKind(testkind.GroupVersion.WithKind("Widget"))
			obj.SetNamespace(w.Namespace)
			obj.SetName(w.Name)
			f, err := finalize.New(finalize.Config[client.Object]{
				Name: ours, Client: k, APIReader: k, SamePass: true, Kind: obj,
				Plan: func(context.Context, client.Object) ([]finalize.Step, error) {
					return []finalize.Step{does("server", func() { ran = true })}, nil
				},
			})
			testenv.Must(t, err)
			testenv.Equal(t, "proceeds", true, f.Guard(t.Context(), testenv.Live(k, obj)).Proceed())
			requireReleased(t, f.Guard(t.Context(), deleted(k, obj)))
			testenv.Equal(t, "ran, exists", []bool{true, false}, []bool{ran, k.Exists(w)})
		})
	}
}

func TestRollback(t *testing.T) {
	onBoth(t, "plan", func(t *testing.T, k *testenv.Kube) {
		w, ran := newWidget(k, "w", ours), false
		requireHeld(t, build(k, config{}, returns("server", errOutage)).Rollback(t.Context(), w), "StepFailed")
		out := build(k, config{}, does("server", func() { ran = true })).Rollback(t.Context(), w)
		testenv.Equal(t, "ran, proceeds", []bool{true, true}, []bool{ran, out.Proceed()})
		testenv.Equal(t, "finalizers", []string{ours}, testenv.Live(k, w).Finalizers)

		f := build(k, config{Recorder: record.NewFakeRecorder(9)}, forbidden(t))
		requireHeld(t, f.Rollback(t.Context(), newWidget(k, "unguarded")), "Requeued")
		k.Merge(w, `{"spec":{"value":"fixed"}}`)
		requireHeld(t, f.Rollback(t.Context(), w), "Requeued")
		k.Annotate(w, policy, "retain")
		requireHeld(t, f.Rollback(t.Context(), testenv.Live(k, w)), "Waiting", "retain")
		k.Annotate(w, paused, "")
		requireHeld(t, f.Rollback(t.Context(), testenv.Live(k, w)), "Paused")
	})
}
