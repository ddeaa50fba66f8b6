package finalize_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/retry"
)

// oneWidget is an API server on which every name is a deleting widget, and that keeps nothing.
type oneWidget struct{ client.Client }

func deletingWidget(name string) *widget {
	return &widget{ObjectMeta: metav1.ObjectMeta{
		Namespace: "ns", Name: name, UID: types.UID(fmt.Sprintf("%36s", name)), ResourceVersion: "1",
		Finalizers: []string{ours}, DeletionTimestamp: &metav1.Time{},
	}}
}

func (oneWidget) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	return object.Assign(obj, deletingWidget(key.Name))
}

func (oneWidget) Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error {
	return nil
}

func heapInUse() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The second empties the pools.
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestMemoryIsSmallAndFreed(t *testing.T) {
	const objects = 2000
	last := retry.Wait(0, "slow")
	var steps []finalize.Step
	for i := range 11 {
		steps = append(steps, returns(fmt.Sprint("step ", i), nil))
	}
	steps = append(steps, finalize.Step{Name: "last", Immediate: true, Delete: func(context.Context) error { return last }})
	k := fakeKube(t)
	k.Client = oneWidget{k.Client}
	f := build(k, config{}, steps...)
	passAll := func(reason string) {
		for i := range objects {
			testenv.Equal(t, "reason", reason, f.Guard(t.Context(), deletingWidget(fmt.Sprint("widget-", i))).Reason())
		}
	}

	before := heapInUse()
	passAll("Waiting")
	held := (heapInUse() - before) / objects
	last = nil
	passAll("DeletionCompleted")
	released := (heapInUse() - before) / objects
	runtime.KeepAlive(f)

	t.Logf("%d bytes for each held object, %d after its release", held, released)
	if held > 1536 || released > 32 {
		t.Errorf("%d bytes for each held object and %d after its release, want at most 1536 and none", held, released)
	}
}

func TestNothingIsRememberedWithoutAUID(t *testing.T) {
	k, runs := fakeKube(t), 0
	f := build(k, config{}, does("disk", func() { runs++ }), returns("server", errOutage))
	w := deleted(k, newWidget(k, "w", ours))
	for range 3 {
		requireHeld(t, f.Guard(t.Context(), w), "StepFailed")
	}
	testenv.Equal(t, "runs", 3, runs)
}

func TestBadStepDeadline(t *testing.T) {
	for want, deadline := range map[string]time.Duration{"needs a unit": 30, "negative": -time.Minute} {
		k, step := fakeKube(t), forbidden(t)
		step.Deadline = deadline
		out := build(k, config{}, step).Guard(t.Context(), deleted(k, newWidget(k, "w", ours)))
		requireHeld(t, out, "InvalidPlan", want)
	}
}
