package converge_test

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/testenv"
)

// guarded is a world with one Finalizer of widgets.
type guarded struct {
	*world
	// config takes effect at the next start.
	config finalize.Config[*widget]
	events *record.FakeRecorder
	guard  *finalize.Finalizer[*widget]
	// around is set in the around form.
	around func(context.Context, *widget, *finalize.Pass) (reconcile.Result, error)
}

func newGuarded(t *testing.T) *guarded {
	g := &guarded{world: newWorld(t), events: record.NewFakeRecorder(1000)}
	g.config = finalize.Config[*widget]{
		Name:       finalizer,
		Client:     g.Client,
		APIReader:  g.Client,
		Recorder:   g.events,
		Conditions: func(w *widget) *[]metav1.Condition { return &w.Status.Conditions },
	}
	return g
}

// start makes a new Finalizer, as a new process does.
func (g *guarded) start() {
	g.T.Helper()
	guard, err := finalize.New(g.config)
	testenv.Must(g.T, err)
	g.guard = guard
}

// startWith is start, with the same steps for every widget.
func (g *guarded) startWith(steps ...finalize.Step) {
	g.T.Helper()
	g.config.Plan = func(context.Context, *widget) ([]finalize.Step, error) { return steps, nil }
	g.start()
}

// step removes the resource of its own name.
func (g *guarded) step(name string) finalize.Step { return g.cloud.Step(name, name) }

// numberedSteps makes resources, and a step for each.
func (g *guarded) numberedSteps(count int, deleteTakes time.Duration) (steps []finalize.Step) {
	for i := range count {
		name := fmt.Sprintf("part-%02d", i+1)
		g.cloud.AddSlow(deleteTakes, name)
		steps = append(steps, g.step(name))
	}
	return steps
}

// deleting stores a widget that only our finalizer keeps.
func (g *guarded) deleting(name string) *widget {
	g.T.Helper()
	return g.addDeleting(&widget{ObjectMeta: g.Meta(name)})
}

// addDeleting is deleting for a widget that the test has filled in.
func (g *guarded) addDeleting(w *widget) *widget {
	g.T.Helper()
	w.Finalizers = []string{finalizer}
	g.Add(w)
	g.Remove(w)
	return g.stored(w)
}

// replace removes a widget by force, and puts a new, deleting one in its place.
func (g *guarded) replace(w *widget) *widget {
	g.T.Helper()
	g.Merge(w, `{"metadata":{"finalizers":null}}`)
	return g.deleting(w.Name)
}

func (g *guarded) stored(w *widget) *widget {
	g.T.Helper()
	return testenv.Live(g.Kube, w)
}

// storedProgress returns what the record has of it, which outlives a restart.
func (g *guarded) storedProgress(w *widget) string {
	g.T.Helper()
	_, progress, _ := strings.Cut(g.stored(w).Annotations[finalize.AnnotationRecord], `"progress":`)
	return progress
}

// storedCondition returns the zero value if there is none.
func (g *guarded) storedCondition(w *widget, conditionType string) metav1.Condition {
	g.T.Helper()
	if condition := meta.FindStatusCondition(g.stored(w).Status.Conditions, conditionType); condition != nil {
		return *condition
	}
	return metav1.Condition{}
}

// pass reconciles the stored widget once.
func (g *guarded) pass(w *widget) finalize.Outcome {
	g.T.Helper()
	return g.passFrom(g.stored(w))
}

func (g *guarded) passFrom(view *widget) finalize.Outcome {
	if g.around != nil {
		return g.guard.Around(g.ctx, view, g.around)
	}
	return g.guard.Guard(g.ctx, view)
}

// mustHold runs a pass, and ends the test unless that holds w for the reason.
func (g *guarded) mustHold(w *widget, reason string, messageParts ...string) finalize.Outcome {
	g.T.Helper()
	out := g.pass(w)
	if out.Released() || out.Reason() != reason {
		g.T.Fatalf("the pass ended with %s (%s), want it held with %s", out.Reason(), out.Message(), reason)
	}
	testenv.Contains(g.T, "the message", out.Message(), messageParts...)
	testenv.Equal(g.T, "finalizers", []string{finalizer}, g.stored(w).Finalizers)
	return out
}

// mustRelease reconciles w as a controller would, and ends the test unless it goes in so many passes.
func (g *guarded) mustRelease(w *widget, passes int) {
	g.T.Helper()
	var out finalize.Outcome
	for range passes {
		out = g.pass(w)
		if out.Released() {
			testenv.Equal(g.T, "the object exists", false, g.Exists(w))
			return
		}
		g.awaitRequeue(out)
	}
	g.T.Fatalf("still held after pass %d: %s (%s)", passes, out.Reason(), out.Message())
}

// cloudHas fails the test unless exactly these resources exist.
func (g *guarded) cloudHas(sortedNames ...string) {
	g.T.Helper()
	testenv.Equal(g.T, "the cloud's resources", sortedNames, g.cloud.Inventory())
}

// takeCalls empties the cloud's log, and returns it in the form "delete server".
func (g *guarded) takeCalls() (calls []string) {
	for _, call := range g.cloud.TakeCalls() {
		calls = append(calls, string(call.Op)+" "+call.Resource)
	}
	return calls
}

// takeEvents returns the events since the last call.
func (g *guarded) takeEvents() (events []string) {
	for len(g.events.Events) > 0 {
		events = append(events, <-g.events.Events)
	}
	return events
}

// takeLeftBehind is takeEvents, reduced to what the ResourcesAbandoned warnings name.
func (g *guarded) takeLeftBehind() (leftBehind []string) {
	for _, event := range g.takeEvents() {
		if steps, found := strings.CutPrefix(event, "Warning ResourcesAbandoned left behind: "); found {
			leftBehind = append(leftBehind, steps)
		}
	}
	return leftBehind
}

// loggedClient returns a live client, and the log of its requests.
func (g *guarded) loggedClient() (client.Client, *testenv.Requests) {
	g.T.Helper()
	requests := &testenv.Requests{}
	logged, err := client.New(requests.Wrap(g.Config), client.Options{Scheme: scheme, Mapper: g.RESTMapper()})
	testenv.Must(g.T, err)
	return logged, requests
}

// frozenCache is a client that reads some objects as they once were.
type frozenCache struct {
	client.Client
	objects []client.Object
}

func (c frozenCache) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	for _, obj := range c.objects {
		if client.ObjectKeyFromObject(obj) == key && reflect.TypeOf(obj) == reflect.TypeOf(into) {
			reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object.Copy(obj)).Elem())
			return nil
		}
	}
	return c.Client.Get(ctx, key, into, opts...)
}

// hookedPatcher is a client that runs a function before each Patch, which fails with its error.
// Patches of the status do not count.
type hookedPatcher struct {
	client.Client
	beforePatch func() error
}

func (c hookedPatcher) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	if err := c.beforePatch(); err != nil {
		return err
	}
	return c.Client.Patch(ctx, obj, patch, opts...)
}

// stepGate stops a pass in the middle of a step.
type stepGate struct{ reached, opened chan struct{} }

func newStepGate() *stepGate {
	return &stepGate{reached: make(chan struct{}, 1), opened: make(chan struct{})}
}

// wait blocks until the gate is open or ctx ends.
func (s *stepGate) wait(ctx context.Context) error {
	select {
	case s.reached <- struct{}{}:
	default:
	}
	select {
	case <-s.opened:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// tryPassUntil runs a pass in the background until it waits at the gate. Finish opens the gate
// and lets the pass end. It is nil if the pass ended without coming to the gate.
func (g *guarded) tryPassUntil(gate *stepGate, w *widget) (finish func() finalize.Outcome) {
	g.T.Helper()
	view := g.stored(w)
	ended := make(chan finalize.Outcome, 1)
	go func() { ended <- g.guard.Guard(g.ctx, view) }()
	select {
	case <-ended:
		return nil
	case <-gate.reached:
	}
	finish = sync.OnceValue(func() finalize.Outcome {
		close(gate.opened)
		return <-ended
	})
	g.T.Cleanup(func() { finish() })
	return finish
}

// passUntil is tryPassUntil for a pass that must come to the gate.
func (g *guarded) passUntil(gate *stepGate, w *widget) (finish func() finalize.Outcome) {
	g.T.Helper()
	finish = g.tryPassUntil(gate, w)
	if finish == nil {
		g.T.Fatal("the pass ended without running the step")
	}
	return finish
}
