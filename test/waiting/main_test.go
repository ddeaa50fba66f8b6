// Package waiting_test has deletions that wait, on a real API server and a driven clock.
// Each case is a test of the library, and a benchmark beside a hand-written controller.
package waiting_test

import (
	"context"
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

const finalizer = "example.com/ours"

type (
	widget = testkind.Widget
	parent = testkind.Parent
)

var (
	server = testenv.Shared{Options: install}
	scheme = testkind.Scheme("v1beta2")
)

func TestMain(m *testing.M) { testenv.Main(m, &server) }

// install makes the status of a Region require its ID.
func install() (testenv.Options, error) {
	opts, err := testkind.Install()
	for _, crd := range opts.CRDs {
		if crd.Spec.Names.Kind == "Region" {
			schema := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
			status := apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: schema.XPreserveUnknownFields, Required: []string{"id"}}
			schema.Properties = map[string]apiextensionsv1.JSONSchemaProps{"status": status}
		}
	}
	return opts, err
}

// world is a namespace, a cloud, a clock that the test drives, and a controller's clients.
type world struct {
	*testenv.Kube
	clock *testenv.Clock
	cloud *testcloud.Cloud
	// ctx makes the library read the clock.
	ctx    context.Context
	events *record.FakeRecorder

	// The controller reads from cache or live, and sent has its requests.
	cache *cache
	live  client.Client
	sent  testenv.Requests
	// reads and writes count those, once a pass has ended.
	reads, writes int
	queue         queue
}

func newWorld(t testing.TB) *world {
	clock := testenv.NewClock()
	w := &world{
		Kube: server.Get(t).Kube(t, scheme), clock: clock, cloud: testcloud.New(clock.Now),
		ctx: clock.Context(t.Context()), events: record.NewFakeRecorder(100_000),
	}
	var err error
	w.live, err = client.New(w.sent.Wrap(w.Config), client.Options{Scheme: scheme, Mapper: w.RESTMapper()})
	testenv.Must(t, err)
	w.cache = &cache{Client: w.live, objects: map[item]client.Object{}}
	w.queue = newQueue()
	return w
}

// config is the default, with conditions and events. Its plan removes the resource of the widget's name.
func (w *world) config() finalize.Config[*widget] {
	return finalize.Config[*widget]{
		Name: finalizer, Client: w.cache, APIReader: w.live, Recorder: w.events,
		Conditions: func(obj *widget) *[]metav1.Condition { return &obj.Status.Conditions },
		Plan: func(_ context.Context, obj *widget) ([]finalize.Step, error) {
			return []finalize.Step{w.cloud.Step("server", obj.Name)}, nil
		},
	}
}

func (w *world) newFinalizer(cfg finalize.Config[*widget]) *finalize.Finalizer[*widget] {
	w.T.Helper()
	f, err := finalize.New(cfg)
	testenv.Must(w.T, err)
	return f
}

// guardWith makes a Finalizer the controller of widgets.
func (w *world) guardWith(cfg finalize.Config[*widget]) *finalize.Finalizer[*widget] {
	f := w.newFinalizer(cfg)
	w.control(func(obj *widget) (reconcile.Result, error) { return f.Guard(w.ctx, obj).Result() })
	return f
}

// widgets returns some that have the finalizer, and makes their resources.
func (w *world) widgets(prefix string, count int) (widgets []*widget) {
	for i := range count {
		obj := &widget{ObjectMeta: w.Meta(fmt.Sprintf("%s-%04d", prefix, i))}
		obj.Finalizers = []string{finalizer}
		w.cloud.Add(obj.Name)
		widgets = append(widgets, obj)
	}
	return widgets
}

// store creates objects, and tells the controller.
func store[T client.Object](w *world, objects ...T) {
	inParallel(w, objects, func(obj T) error { return w.Create(w.ctx, obj) })
}

// storeDeleting creates and deletes objects, and tells the controller.
func storeDeleting[T client.Object](w *world, objects ...T) {
	inParallel(w, objects, func(obj T) error {
		if err := w.Create(w.ctx, obj); err != nil {
			return err
		}
		return w.Delete(w.ctx, obj)
	})
}

func inParallel[T client.Object](w *world, objects []T, do func(T) error) {
	w.T.Helper()
	var workers errgroup.Group
	workers.SetLimit(8)
	for _, obj := range objects {
		workers.Go(func() error { return do(obj) })
	}
	testenv.Must(w.T, workers.Wait())
	for _, obj := range objects {
		w.changed(obj)
	}
}

func (w *world) takeEvents() (events []string) {
	for len(w.events.Events) > 0 {
		events = append(events, <-w.events.Events)
	}
	return events
}

func (w *world) takeCalls(op testcloud.Op) (count int) {
	for _, call := range w.cloud.TakeCalls() {
		if op == anyCall || call.Op == op {
			count++
		}
	}
	return count
}

const anyCall = testcloud.Op("")

func atMost(t testing.TB, what string, limit, got float64) {
	t.Helper()
	t.Logf("%s: %.4g", what, got)
	if got > limit {
		t.Errorf("%s: got %.4g, want at most %.4g", what, got, limit)
	}
}
