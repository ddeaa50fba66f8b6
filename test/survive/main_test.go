// Package survive_test has what operators, GitOps tools, backups and webhooks
// do to objects, on a real API server.
package survive_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/object"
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
	server = testenv.Shared{Options: func() (testenv.Options, error) {
		opts, err := testkind.Install()
		opts.Controllers = true
		return opts, err
	}}
	scheme = func() *runtime.Scheme {
		s := testkind.Scheme("v1beta2")
		utilruntime.Must(clientgoscheme.AddToScheme(s))
		return s
	}()
)

func TestMain(m *testing.M) { testenv.Main(m, &server) }

// world is a namespace, a cloud, and what the library has told people.
type world struct {
	*testenv.Kube
	clock        *testenv.Clock
	cloud        *testcloud.Cloud
	events, logs *journal
	// ctx makes the library read the clock, and write to logs.
	ctx context.Context
}

func newWorld(t *testing.T) *world {
	clock := testenv.NewClock()
	w := &world{Kube: server.Get(t).Kube(t, scheme), clock: clock, cloud: testcloud.New(clock.Now), events: &journal{}, logs: &journal{}}
	w.ctx = log.IntoContext(clock.Context(t.Context()), w.logger())
	return w
}

func (w *world) logger() logr.Logger {
	return funcr.New(func(_, line string) { w.logs.add(line) }, funcr.Options{})
}

// replace does what kubectl replace does with a manifest that has no finalizers, and only the given annotations.
func (w *world) replace(obj client.Object, annotations map[string]string) {
	w.T.Helper()
	testenv.Eventually(w.T, "the replace", nil, func() error {
		manifest := testenv.Live(w.Kube, obj)
		manifest.SetFinalizers(nil)
		manifest.SetAnnotations(annotations)
		return w.Update(w.T.Context(), manifest)
	})
}

// restoreIn creates what a backup of obj holds, in the given namespace.
func restoreIn[T client.Object](k *testenv.Kube, backup T) T {
	k.T.Helper()
	restored := object.Copy(backup)
	restored.SetNamespace(k.Namespace)
	restored.SetUID("")
	restored.SetResourceVersion("")
	restored.SetManagedFields(nil)
	k.Add(restored)
	return restored
}

func (w *world) stripFinalizers(obj client.Object) {
	w.T.Helper()
	w.Merge(obj, `{"metadata":{"finalizers":null}}`)
}

func (w *world) awaitFinalizers(obj client.Object, want ...string) {
	w.T.Helper()
	testenv.Eventually(w.T, "the finalizers of "+obj.GetName(), want, func() []string { return testenv.Live(w.Kube, obj).GetFinalizers() })
}

func (w *world) annotation(obj client.Object, key string) string {
	w.T.Helper()
	return testenv.Live(w.Kube, obj).GetAnnotations()[key]
}

// condition returns the zero value if the stored widget has none.
func (w *world) condition(obj *widget, conditionType string) metav1.Condition {
	w.T.Helper()
	return ptr.Deref(meta.FindStatusCondition(testenv.Live(w.Kube, obj).Status.Conditions, conditionType), metav1.Condition{})
}

func (w *world) cloudHas(sortedNames ...string) {
	w.T.Helper()
	testenv.Equal(w.T, "the cloud's resources", sortedNames, w.cloud.Inventory())
}

// settle runs passes for as long as they end only to start afresh, or to let the create window go by.
func (w *world) settle(pass func() finalize.Outcome) finalize.Outcome {
	w.T.Helper()
	for range 20 {
		out := pass()
		if out.Reason() != finalize.ReasonRequeued && out.Reason() != finalize.ReasonCreateWindow {
			return out
		}
		w.clock.Sleep(30 * time.Second)
	}
	w.T.Fatal("the passes do not settle")
	return finalize.Outcome{}
}

func mustHold(t testing.TB, out finalize.Outcome, reason string, messageParts ...string) {
	t.Helper()
	if out.Released() || out.Proceed() || out.Reason() != reason {
		t.Fatalf("the pass ended with %q (%s), want it held with %s", out.Reason(), out.Message(), reason)
	}
	testenv.Contains(t, "the message", out.Message(), messageParts...)
}

func mustRelease(t testing.TB, out finalize.Outcome) {
	t.Helper()
	if !out.Released() {
		t.Fatalf("the pass ended with %q (%s), want a release", out.Reason(), out.Message())
	}
}

// abandonedCount is the metric. It is the process's, so tests that read it have step names of their own.
func abandonedCount(t testing.TB, step, cause string) float64 {
	t.Helper()
	return testenv.Metric(t, "safedelete_abandoned_total", map[string]string{"step": step, "cause": cause})
}

// journal collects events or log lines.
type journal struct {
	record.EventRecorder

	mu    sync.Mutex
	lines []string
}

func (j *journal) Event(obj runtime.Object, eventType, reason, message string) {
	j.add(fmt.Sprintf("%s: %s %s %s", obj.(client.Object).GetName(), eventType, reason, message))
}

func (j *journal) add(line string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, line)
}

// with returns the lines that have all the parts.
func (j *journal) with(parts ...string) []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(j.lines), func(line string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
	})
}

// awaitOne waits until exactly one line has all the parts.
func (j *journal) awaitOne(t testing.TB, parts ...string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("the lines are %q", j.with())
		}
	}()
	testenv.Eventually(t, fmt.Sprintf("one line with %q", parts), 1, func() int { return len(j.with(parts...)) })
}
