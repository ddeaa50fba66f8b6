package finalize_test

import (
	"context"
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

const (
	ours    = "example.com/ours"
	theirs  = "example.com/theirs"
	paused  = "cluster.x-k8s.io/paused"
	moving  = "clusterctl.cluster.x-k8s.io/delete-for-move"
	stripIt = `{"metadata":{"finalizers":null}}`
)

type (
	widget = testkind.Widget
	config = finalize.Config[*widget]
)

var (
	server = testenv.Shared{Options: testkind.Install}
	scheme = testkind.Scheme("v1beta2")

	errGone   = errclass.Mark(errors.New("no such server"), errclass.NotFound)
	errOutage = errclass.Verdict{Class: errclass.Transient, Code: "Down"}.Mark(errors.New("503, token=secret"))
)

func TestMain(m *testing.M) { testenv.Main(m, &server) }

func realKube(t testing.TB) *testenv.Kube { return server.Get(t).Kube(t, scheme) }

func fakeKube(t testing.TB) *testenv.Kube {
	c := fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&widget{}, &testkind.Parent{}).Build()
	return &testenv.Kube{Client: c, T: t, Namespace: "ns"}
}

// onBoth runs a test on the real API server and on the fake client.
func onBoth(t *testing.T, name string, test func(*testing.T, *testenv.Kube)) {
	t.Run(name+"/real", func(t *testing.T) { test(t, realKube(t)) })
	t.Run(name+"/fake", func(t *testing.T) { test(t, fakeKube(t)) })
}

func newWidget(k *testenv.Kube, name string, finalizers ...string) *widget {
	w := &widget{ObjectMeta: k.Meta(name)}
	w.Finalizers = finalizers
	k.Add(w)
	return w
}

func deleted[T client.Object](k *testenv.Kube, obj T) T {
	k.Remove(obj)
	return testenv.Live(k, obj)
}

// build fills in what cfg leaves out.
func build(k *testenv.Kube, cfg config, steps ...finalize.Step) *finalize.Finalizer[*widget] {
	k.T.Helper()
	cfg.Name, cfg.APIReader = ours, k
	if cfg.Client == nil {
		cfg.Client = k
	}
	if cfg.Plan == nil {
		cfg.Plan = func(context.Context, *widget) ([]finalize.Step, error) { return steps, nil }
	}
	f, err := finalize.New(cfg)
	testenv.Must(k.T, err)
	return f
}

func widgetConditions(w *widget) *[]metav1.Condition { return &w.Status.Conditions }

func returns(name string, err error) finalize.Step {
	return finalize.Step{Name: name, Immediate: true, Delete: func(context.Context) error { return err }}
}

func does(name string, action func()) finalize.Step {
	return finalize.Step{Name: name, Immediate: true, Delete: func(context.Context) error { action(); return nil }}
}

func forbidden(t testing.TB) finalize.Step {
	return does("forbidden", func() { t.Error("a step ran that must not") })
}

// requireHeld checks what every held outcome has in common.
func requireHeld(t testing.TB, out finalize.Outcome, reason string, message ...string) {
	t.Helper()
	result, err := out.Result()
	testenv.Equal(t, "proceeds, released", []bool{false, false}, []bool{out.Proceed(), out.Released()})
	testenv.Equal(t, "has either a delay or an error", true, (result.RequeueAfter > 0) != (err != nil))
	testenv.Equal(t, "reason of "+out.Message(), reason, out.Reason())
	testenv.Contains(t, "the message", out.Message(), message...)
}

func requireReleased(t testing.TB, out finalize.Outcome) {
	t.Helper()
	if result, err := out.Result(); !out.Released() || out.Proceed() || !result.IsZero() || err != nil {
		t.Fatalf("not released: %s: %s: %v", out.Reason(), out.Message(), err)
	}
}

func condition(conditions []metav1.Condition, conditionType string) string {
	if c := meta.FindStatusCondition(conditions, conditionType); c != nil {
		return string(c.Status) + " " + c.Reason + ": " + c.Message
	}
	return ""
}

// counted returns a client whose requests are logged.
func counted(k *testenv.Kube) (*testenv.Kube, *testenv.Requests) {
	requests := &testenv.Requests{}
	c, err := client.New(requests.Wrap(k.Config), client.Options{Scheme: scheme, Mapper: k.RESTMapper()})
	testenv.Must(k.T, err)
	return &testenv.Kube{Client: c, T: k.T, Namespace: k.Namespace}, requests
}
