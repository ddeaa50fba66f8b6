package recipes_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/record"
	testingclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/examples/recipes"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/retry"
)

const finalizer = "example.com/recipe"

var web = metav1.ObjectMeta{Namespace: "default", Name: "web", UID: "web"}

type node struct {
	workloads, leaveEachTime, deletes int
}

func (n *node) Evict(context.Context) (int, error) {
	if n.deletes > 0 {
		return 0, errors.New("the server does not answer")
	}
	n.workloads -= n.leaveEachTime
	return n.workloads, nil
}

// Delete works the second time.
func (n *node) Delete(context.Context) error {
	if n.deletes++; n.deletes == 1 {
		return retry.Wait(0, "it is shutting down")
	}
	return errclass.Mark(errors.New("no such server"), errclass.NotFound)
}

func TestDrain(t *testing.T) {
	for name, tt := range map[string]struct {
		node    node
		minutes int
		gaveUp  bool
	}{
		"they leave":       {node: node{workloads: 3, leaveEachTime: 1}, minutes: 3},
		"they never leave": {node: node{workloads: 3}, minutes: 11, gaveUp: true},
	} {
		t.Run(name, func(t *testing.T) {
			m, now := &corev1.ConfigMap{ObjectMeta: web}, testingclock.NewFakeClock(time.Now())
			m.Finalizers, m.DeletionTimestamp = []string{finalizer}, &metav1.Time{Time: now.Now()}
			c, events := fake.NewClientBuilder().WithObjects(m).Build(), record.NewFakeRecorder(100)
			minutes := 0
			for ; minutes < 60; minutes++ {
				// A new Finalizer each time is a process that keeps restarting.
				f, err := finalize.New(finalize.Config[*corev1.ConfigMap]{
					Name: finalizer, Client: c, APIReader: c, Recorder: events,
					Plan: func(context.Context, *corev1.ConfigMap) ([]finalize.Step, error) {
						return recipes.DrainThenDelete(&tt.node), nil
					},
				})
				testenv.Must(t, err)
				if f.Guard(deletetest.WithClock(t.Context(), now), m).Released() {
					break
				}
				now.Step(time.Minute)
			}
			testenv.Equal(t, "minutes", tt.minutes, minutes)
			close(events.Events)
			gaveUp := false
			for event := range events.Events {
				gaveUp = gaveUp || event == "Warning ResourcesAbandoned left behind: drain (deadline)"
			}
			testenv.Equal(t, "a Warning says that the drain was given up", tt.gaveUp, gaveUp)
		})
	}
}

// databases takes half an hour to create one.
type databases struct {
	hook            *deletetest.Hook
	readyAt         map[string]time.Time // By token.
	hidesOperations bool
}

func (d *databases) isCreating(ctx context.Context, token string) bool {
	return deletetest.Now(ctx).Before(d.readyAt[token])
}

func (d *databases) StartCreate(ctx context.Context, token string) error {
	return d.hook.Call("create", func() error { d.readyAt[token] = deletetest.Now(ctx).Add(30 * time.Minute); return nil })
}

func (d *databases) IsCreating(ctx context.Context, token string) (bool, error) {
	return deletetest.CallValue(d.hook, "list operations", func() (bool, error) { return d.isCreating(ctx, token) && !d.hidesOperations, nil })
}

func (d *databases) Find(ctx context.Context, token string) (string, error) {
	return deletetest.CallValue(d.hook, "find", func() (string, error) {
		if d.readyAt[token].IsZero() || d.isCreating(ctx, token) {
			return "", errclass.Mark(errors.New("no such database"), errclass.NotFound)
		}
		return token, nil
	})
}

func (d *databases) Delete(_ context.Context, id string) error {
	return d.hook.Delete("delete", func() error { delete(d.readyAt, id); return nil })
}

func databaseControllers(env deletetest.Env, api *databases) ([]deletetest.Controller, error) {
	f, err := finalize.New(finalize.Config[*corev1.ConfigMap]{
		Name: finalizer, Client: env.Client, APIReader: env.APIReader,
		Plan: func(_ context.Context, m *corev1.ConfigMap) ([]finalize.Step, error) {
			intent, err := finalize.IntentOf(m)
			return []finalize.Step{recipes.DeleteDatabase(api, intent)}, err
		},
	})
	pass := func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
		m := &corev1.ConfigMap{}
		if err := env.Client.Get(ctx, req.NamespacedName, m); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		if out := f.Guard(ctx, m); !out.Proceed() {
			return out.Result()
		}
		_, err := finalize.FindOrCreate(ctx, f, m, recipes.Database(api))
		return retry.Result(err)
	}
	return []deletetest.Controller{{For: &corev1.ConfigMap{}, Reconciler: reconcile.Func(pass)}}, err
}

func TestAnOperationThatOutlastsTheWindow(t *testing.T) {
	for name, hidesOperations := range map[string]bool{"the recipe": false, "without its look at the operation": true} {
		t.Run(name, func(t *testing.T) {
			report, err := deletetest.Explore(t.Context(), deletetest.Config[*databases]{
				Scheme: scheme.Scheme, Objects: []client.Object{&corev1.ConfigMap{ObjectMeta: web}}, Combinations: 20,
				NewCloud: func(hook *deletetest.Hook) *databases {
					return &databases{hook: hook, readyAt: map[string]time.Time{}, hidesOperations: hidesOperations}
				},
				Inventory:   func(d *databases) []string { return slices.Collect(maps.Keys(d.readyAt)) },
				Controllers: databaseControllers,
			})
			testenv.Must(t, err)
			leaks := slices.ContainsFunc(report.Violations, func(v deletetest.Violation) bool { return v.Problem == deletetest.Leak })
			testenv.Equal(t, "has problems, and leaks", []bool{hidesOperations, hidesOperations}, []bool{len(report.Violations) > 0, leaks})
		})
	}
}

type balancers map[string]bool

func (b balancers) Ensure(_ context.Context, name string) error { b[name] = true; return nil }
func (b balancers) Delete(_ context.Context, name string) error { delete(b, name); return nil }

func TestOutsideClusterAPI(t *testing.T) {
	service, cloud := &corev1.Service{ObjectMeta: web}, balancers{}
	c := fake.NewClientBuilder().WithObjects(service).Build()
	r, err := recipes.NewServiceReconciler(c, c, cloud)
	testenv.Must(t, err)
	for _, step := range []struct {
		patch     string
		balancers int
	}{
		{`{"metadata":{"labels":{"cluster.x-k8s.io/cluster-name":"none"},"annotations":{"cluster.x-k8s.io/paused":""}},"spec":{"type":"LoadBalancer"}}`, 1},
		{`{"metadata":{"annotations":{"example.com/frozen":"true"}},"spec":{"type":"ClusterIP"}}`, 1},
		{`{"metadata":{"annotations":null}}`, 0},
	} {
		testenv.Must(t, c.Patch(t.Context(), service, client.RawPatch(types.MergePatchType, []byte(step.patch))))
		for range 2 {
			_, err := r.Reconcile(t.Context(), service)
			testenv.Must(t, err)
			testenv.Must(t, c.Get(t.Context(), client.ObjectKeyFromObject(service), service))
		}
		testenv.Equal(t, "balancers and finalizers after "+step.patch, []int{step.balancers, step.balancers}, []int{len(cloud), len(service.Finalizers)})
	}
}
