package recipes_test

import (
	"context"
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	testingclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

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

type balancers map[string]bool

func (b balancers) Ensure(_ context.Context, name string) error { b[name] = true; return nil }
func (b balancers) Delete(_ context.Context, name string) error { delete(b, name); return nil }

func TestOutsideClusterAPI(t *testing.T) {
	service, cloud := &corev1.Service{ObjectMeta: web}, balancers{}
	c := fake.NewClientBuilder().WithObjects(service).Build()
	r, err := recipes.NewServiceReconciler(c, c, "example.com/internal", cloud)
	testenv.Must(t, err)
	for _, step := range []struct {
		patch     string
		balancers int
	}{
		{`{"metadata":{"labels":{"cluster.x-k8s.io/cluster-name":"none"},"annotations":{"cluster.x-k8s.io/paused":""}},"spec":{"type":"LoadBalancer","loadBalancerClass":"example.com/internal"}}`, 1},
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
