package pause_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
	"github.com/safedelete/safedelete/pause"
)

const (
	paused    = "cluster.x-k8s.io/paused"
	managedBy = "cluster.x-k8s.io/managed-by"
	moving    = "clusterctl.cluster.x-k8s.io/delete-for-move"
	nameLabel = "cluster.x-k8s.io/cluster-name"
)

func checker(t *testing.T, cfg pause.Config) *pause.Checker {
	t.Helper()
	c, err := pause.New(cfg)
	testenv.Must(t, err)
	return c
}

func widget(clusterName string, annotationKeys ...string) *testkind.Widget {
	w := &testkind.Widget{Spec: testkind.Spec{ClusterName: clusterName}}
	for _, key := range annotationKeys {
		metav1.SetMetaDataAnnotation(&w.ObjectMeta, key, "")
	}
	return w
}

// capiCluster decodes Cluster API's own Cluster type, which is inferred from a
// function that takes it, since its import path differs between versions.
func capiCluster[C any](t *testing.T, _ func(*C, metav1.Object) bool, text string) *C {
	cluster := new(C)
	testenv.Must(t, json.Unmarshal([]byte(text), cluster))
	return cluster
}

func TestAgreesWithClusterAPI(t *testing.T) {
	for _, text := range []string{
		`{}`, `{"spec":{"paused":false}}`, `{"spec":{"paused":true}}`, `{"metadata":{"annotations":{"` + paused + `":""}}}`,
	} {
		cluster := capiCluster(t, annotations.IsPaused, text)
		for _, key := range []string{paused, managedBy, "cluster.x-k8s.io/Paused", "other"} {
			for _, value := range []string{"", "true", "false"} {
				w := &testkind.Widget{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{key: value}}}
				what := fmt.Sprintf("%s=%q under %s", key, value, text)
				testenv.Equal(t, what, annotations.IsPaused(cluster, w) || annotations.IsExternallyManaged(w), !pause.Of(w, cluster).CanProvision())
				testenv.Equal(t, what, annotations.HasPaused(w), pause.Of(w, cluster) == pause.Paused)
				testenv.Equal(t, what, annotations.IsExternallyManaged(w), pause.Of(w, cluster) == pause.External)
			}
		}
	}
}

func TestState(t *testing.T) {
	type row struct {
		Provision, CleanUp bool
		Condition          string
	}
	for state, want := range map[pause.State]row{
		0:                    {},
		pause.Active:         {true, true, "Paused=False NotPaused "},
		pause.Paused:         {false, false, "Paused=True Paused deletion is held: the cluster.x-k8s.io/paused annotation is set"},
		pause.ClusterPaused:  {false, false, "Paused=True Paused deletion is held: the Cluster is paused"},
		pause.Moving:         {false, false, "Paused=True Paused deletion is held: clusterctl move is moving the object"},
		pause.External:       {},
		pause.ClusterMissing: {false, true, "Paused=False NotPaused "},
		pause.ClusterAwaited: {false, false, "Paused=False NotPaused "},
	} {
		w := &testkind.Widget{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{}}}
		got := row{Provision: state.CanProvision(), CleanUp: state.CanCleanUp()}
		if state.SetCondition(w, &w.Status.Conditions) {
			c := w.Status.Conditions[0]
			got.Condition = fmt.Sprintf("%s=%s %s %s", c.Type, c.Status, c.Reason, c.Message)
		}
		testenv.Equal(t, state.String(), want, got)
		testenv.Equal(t, "a second SetCondition changes it", false, state.SetCondition(w, &w.Status.Conditions))
	}
}

func TestCacheAndFailures(t *testing.T) {
	with := func(isPaused ...bool) client.WithWatch {
		b := fake.NewClientBuilder().WithScheme(testkind.Scheme("v1beta2"))
		for _, p := range isPaused {
			b.WithObjects(&testkind.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "c"}, Spec: testkind.Spec{Paused: &p}})
		}
		return b.Build()
	}
	failing := func(err error) client.Client {
		return interceptor.NewClient(with(), interceptor.Funcs{
			Get: func(context.Context, client.WithWatch, client.ObjectKey, client.Object, ...client.GetOption) error {
				return err
			},
		})
	}
	broken := failing(errors.New("down"))
	noRoute := failing(apierrors.NewNotFound(schema.GroupResource{}, ""))
	noNamespace := failing(apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "ns"))
	for name, tt := range map[string]struct {
		cache, live    client.Client
		want, wantLive pause.State
	}{
		"the cache lags the pause":    {with(false), with(true), pause.Active, pause.ClusterPaused},
		"a cache miss is confirmed":   {with(), with(true), pause.ClusterPaused, pause.ClusterPaused},
		"a 404 that names nothing":    {with(), noRoute, pause.Unknown, pause.Unknown},
		"a 404 about something else":  {with(), noNamespace, pause.Unknown, pause.Unknown},
		"the confirmation fails":      {with(), broken, pause.Unknown, pause.Unknown},
		"Check makes no live request": {with(false), broken, pause.Active, pause.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			c, w := checker(t, pause.Config{Client: tt.cache, APIReader: tt.live}), widget("c")
			w.Namespace = "ns"
			got, err := c.Check(t.Context(), w)
			gotLive, errLive := c.CheckLive(t.Context(), w)
			testenv.Equal(t, "states", []pause.State{tt.want, tt.wantLive}, []pause.State{got, gotLive})
			testenv.Equal(t, "errors", []bool{got == pause.Unknown, gotLive == pause.Unknown}, []bool{err != nil, errLive != nil})
		})
	}
}

func TestWithoutClusterAPI(t *testing.T) {
	c := fake.NewClientBuilder().WithScheme(testkind.Scheme()).Build()
	check := checker(t, pause.Config{Client: c, APIReader: c})
	a, b, linked := widget(""), widget("", paused), widget("c")
	linked.Namespace = "ns"

	active, held, err := pause.Split(t.Context(), check, []*testkind.Widget{a, b})
	testenv.Must(t, err)
	testenv.Equal(t, "split", [][]*testkind.Widget{{a}, {b}}, [][]*testkind.Widget{active, held})
	_, _, err = pause.Split(t.Context(), check, []*testkind.Widget{a, linked})
	testenv.ErrorContains(t, err, `Cluster "c"`, "no matches")
}

func TestBadInput(t *testing.T) {
	c := fake.NewClientBuilder().WithScheme(testkind.Scheme("v1beta2")).Build()
	_, err := pause.New(pause.Config{APIReader: c})
	testenv.ErrorContains(t, err, "Client is required")
	_, err = pause.New(pause.Config{Client: c})
	testenv.ErrorContains(t, err, "APIReader is required")
	check := checker(t, pause.Config{Client: c, APIReader: c})
	_, err = check.Check(t.Context(), (*testkind.Widget)(nil))
	testenv.ErrorContains(t, err, "nil")
	_, err = check.Check(t.Context(), widget("c"))
	testenv.ErrorContains(t, err, "no namespace")
}

func TestPredicate(t *testing.T) {
	cluster := func(p bool) client.Object {
		return &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"paused": p}}}
	}
	for name, tt := range map[string]struct {
		before, after client.Object
		want          bool
	}{
		"unpaused":         {widget("", paused), widget(""), true},
		"paused":           {widget(""), widget("", paused), true},
		"move called off":  {widget("", moving), widget(""), true},
		"taken over":       {widget("", managedBy), widget(""), true},
		"linked anew":      {widget("a"), widget("b"), true},
		"Cluster unpaused": {cluster(true), cluster(false), true},
		"typed Cluster":    {&testkind.Cluster{Spec: testkind.Spec{Paused: ptr.To(true)}}, &testkind.Cluster{}, true},
		"still paused":     {cluster(true), cluster(true), false},
		"unrelated":        {widget(""), widget("", "other"), false},
	} {
		testenv.Equal(t, name, tt.want, pause.Predicate().Update(event.UpdateEvent{ObjectOld: tt.before, ObjectNew: tt.after}))
	}
}
