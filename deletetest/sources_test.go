package deletetest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/internal/sources"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
	"github.com/safedelete/safedelete/pause"
)

func withSource(cfg config, build func(deletetest.Env) source.Source) config {
	plain := cfg.Controllers
	cfg.Controllers = func(env deletetest.Env, cloud *fakeCloud) ([]deletetest.Controller, error) {
		controllers, err := plain(env, cloud)
		controllers[0].Sources = []source.Source{build(env)}
		return controllers, err
	}
	return cfg
}

func toWidget(context.Context, client.Object) []reconcile.Request {
	return []reconcile.Request{{NamespacedName: client.ObjectKeyFromObject(widget("w"))}}
}

// Only the Cluster's unpausing can wake this reconciler.
func TestSourcesWakeAController(t *testing.T) {
	ofClusters := func(like client.Object, filters ...predicate.Predicate) func(deletetest.Env) source.Source {
		return func(env deletetest.Env) source.Source {
			return source.Kind(env.Cache, like, handler.EnqueueRequestsFromMapFunc(toWidget), filters...)
		}
	}
	metadata := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "cluster.x-k8s.io/v1beta2", Kind: "Cluster"}}
	for name, tt := range map[string]struct {
		source func(deletetest.Env) source.Source
		want   []deletetest.Problem
	}{
		"a Kind":        {source: ofClusters(&testkind.Cluster{})},
		"metadata only": {source: ofClusters(metadata)},
		"ours": {source: func(env deletetest.Env) source.Source {
			checker, err := pause.New(pause.Config{Client: env.Client, APIReader: env.APIReader})
			testenv.Must(t, err)
			return checker.Watch(env.Cache, toWidget)
		}},
		"the wrong predicate": {source: ofClusters(&testkind.Cluster{}, predicate.LabelChangedPredicate{}), want: []deletetest.Problem{deletetest.Stuck}},
		"the wrong kind":      {source: ofClusters(&testkind.Parent{}), want: []deletetest.Problem{deletetest.Stuck}},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := withSource(withCluster(byHand(noRequeue(heedsItsCluster))), tt.source)
			report := explore(t, cfg)
			testenv.Equal(t, "problems", tt.want, problems(report))
			testenv.Equal(t, "a second exploration", fmt.Sprint(report), fmt.Sprint(explore(t, cfg)))
		})
	}
}

func TestBadSources(t *testing.T) {
	for want, bad := range map[string]source.Source{
		"one of the Sources is nil":     nil,
		"starting the Sources: no luck": source.Func(func(context.Context, sources.Queue) error { return errors.New("no luck") }),
	} {
		_, err := deletetest.Explore(t.Context(), withSource(byHand(noRequeue(keepServer)), func(deletetest.Env) source.Source { return bad }))
		testenv.ErrorContains(t, err, want)
	}
}

func TestAnEventHandlerCannotEndTheTestBinary(t *testing.T) {
	onCreate := func(handle func(sources.Queue)) config {
		return withSource(byHand(noRequeue(keepServer)), func(env deletetest.Env) source.Source {
			return source.Kind[client.Object](env.Cache, &testkind.Widget{}, handler.Funcs{
				CreateFunc: func(_ context.Context, _ event.CreateEvent, queue sources.Queue) { handle(queue) },
			})
		})
	}
	report := explore(t, onCreate(func(queue sources.Queue) {
		queue.Forget(reconcile.Request{})
		testenv.Equal(t, "the queue", "0 0 false", fmt.Sprint(queue.Len(), queue.NumRequeues(reconcile.Request{}), queue.ShuttingDown()))
	}))
	testenv.Equal(t, "problems", nil, problems(report))

	_, err := deletetest.Explore(t.Context(), onCreate(func(sources.Queue) { panic("oops") }))
	testenv.ErrorContains(t, err, "a panic outside Reconcile: oops")
}
