package machine_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/machine"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/retry"
)

const (
	countMetric = "safedelete_deletions_in_progress"
	ageMetric   = "safedelete_oldest_deletion_age_seconds"
)

// stuckDeletion is a machine that a failing step holds. The step is named for
// the namespace, so no other test adds to its series.
type stuckDeletion struct {
	*world
	step  string
	fixed atomic.Bool
}

// seriesComeAndGo checks the series of one deletion, for each way to end it.
func seriesComeAndGo(t *testing.T) {
	// The object stays, so only the release can end the series.
	released := newStuckDeletion(t, `["example.com/other","`+machine.Finalizer+`"]`)
	released.isVisible()
	released.fixed.Store(true)
	released.awaitNoSeries()

	// No pass sees this one end.
	forced := newStuckDeletion(t, `["`+machine.Finalizer+`"]`)
	forced.isVisible()
	forced.Merge(forced.m, `{"metadata":{"finalizers":null}}`)
	forced.awaitNoSeries()
}

func newStuckDeletion(t *testing.T, finalizers string) *stuckDeletion {
	w := newWorld(t)
	d := &stuckDeletion{world: w, step: "server of " + w.Namespace}
	w.Merge(w.m, `{"metadata":{"finalizers":`+finalizers+`}}`)
	w.Remove(w.m)
	w.Manage(d.setup)
	return d
}

func (d *stuckDeletion) setup(mgr ctrl.Manager) error {
	machines, err := finalize.New(finalize.Config[*infrav1.CloudMachine]{
		Name: machine.Finalizer, Client: mgr.GetClient(), APIReader: mgr.GetAPIReader(),
		Plan: func(context.Context, *infrav1.CloudMachine) ([]finalize.Step, error) {
			return []finalize.Step{{Name: d.step, Immediate: true, Delete: d.deleteServer}}, nil
		},
	})
	if err != nil {
		return err
	}
	guard := func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		m := &infrav1.CloudMachine{}
		if err := mgr.GetClient().Get(ctx, req.NamespacedName, m); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		return machines.Guard(ctx, m).Result()
	}
	return ctrl.NewControllerManagedBy(mgr).
		For(&infrav1.CloudMachine{}).
		WatchesRawSource(machines.Watch(mgr.GetCache())).
		WithOptions(controller.Options{RateLimiter: retry.RateLimiter(time.Second)}).
		Complete(reconcile.Func(guard))
}

func (d *stuckDeletion) deleteServer(context.Context) error {
	if d.fixed.Load() {
		return nil
	}
	return errors.New("the server is stuck")
}

// isVisible checks that the deletion is counted, and that its age at a scrape
// is the time since its deletion timestamp.
func (d *stuckDeletion) isVisible() {
	d.T.Helper()
	labels := map[string]string{"kind": "CloudMachine", "step": d.step, "reason": "StepFailed"}
	testenv.Eventually(d.T, "the count", []float64{1}, func() []float64 { return testenv.Series(d.T, countMetric, labels) })

	deleted := d.live().DeletionTimestamp.Time
	least := time.Since(deleted).Seconds()
	age := testenv.Metric(d.T, ageMetric, labels)
	most := time.Since(deleted).Seconds()
	if age < least || age > most {
		d.T.Errorf("the age is %v seconds, want between %v and %v", age, least, most)
	}
}

// awaitNoSeries waits until the step has no series at all, not even one of zero.
func (d *stuckDeletion) awaitNoSeries() {
	d.T.Helper()
	labels := map[string]string{"step": d.step}
	for _, name := range []string{countMetric, ageMetric} {
		testenv.Eventually(d.T, name+" to go", nil, func() []float64 { return testenv.Series(d.T, name, labels) })
	}
}
