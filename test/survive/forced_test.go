package survive_test

import (
	"context"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
)

const moveAnnotation = "clusterctl.cluster.x-k8s.io/delete-for-move"

// It is not parallel: other tests leave shared resources behind too, under the same labels.
func TestAParentRemovedByForce(t *testing.T) {
	for name, tt := range map[string]struct {
		byOrphan bool
		left     []string
		records  int
	}{
		"shared-leak-is-announced": {left: []string{"zone"}, records: 1},
		"with SharedByOrphan":      {byOrphan: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFamily(t)
			f.config.Label = parentLabel
			if tt.byOrphan {
				f.config.SharedByOrphan = func(ctx context.Context, _ *widget) ([]finalize.Step, error) { return f.config.Shared(ctx, nil) }
			}
			f.start()
			members := []*widget{f.provisioned("a"), f.provisioned("b")}
			before := abandonedCount(t, "shared resources", "abandon")
			f.stripFinalizers(f.parent)
			f.Remove(f.parent)

			for _, member := range members {
				f.Annotate(member, finalize.AnnotationAbandon, "all")
				f.Remove(member)
				mustRelease(t, f.reconcile(member))
			}
			f.cloudHas(tt.left...)
			testenv.Equal(t, "events", tt.records, len(f.events.with("Warning ResourcesAbandoned left behind: shared resources (abandon)")))
			testenv.Equal(t, "log lines", tt.records, len(f.logs.with("Giving up", "shared resources (abandon)")))
			testenv.Equal(t, "the metric", float64(tt.records), abandonedCount(t, "shared resources", "abandon")-before)
		})
	}
}

func TestAFinalizerRemovedByHand(t *testing.T) {
	t.Parallel()
	for name, others := range map[string]string{"the last finalizer": `null`, "beside another": `["example.com/other"]`} {
		t.Run(name+", forced-removal-is-recorded", func(t *testing.T) {
			t.Parallel()
			p := newProvider(t)
			stuck := "volume of " + p.Namespace
			plan := p.config.Plan
			p.config.Plan = func(ctx context.Context, w *widget) ([]finalize.Step, error) {
				steps, err := plan(ctx, w)
				if w.Name == "finished" {
					return steps, err
				}
				return append(steps, failing(stuck), failing("address")), err
			}
			forced, token := p.provisioned("forced")
			moved, _ := p.provisioned("moved")
			finished, _ := p.provisioned("finished")
			if others != `null` {
				for _, w := range []*widget{forced, moved, finished} {
					p.Merge(w, `{"metadata":{"finalizers":["`+finalizer+`","example.com/other"]}}`)
				}
			}
			strip := func(obj client.Object) { p.Merge(obj, `{"metadata":{"finalizers":`+others+`}}`) }
			p.passCreateWindow()
			p.run(p.watched)

			p.Remove(forced, finished)
			testenv.Eventually(t, "the hold", finalize.ReasonStepFailed, func() string { return p.condition(forced, finalize.ConditionDeleting).Reason })
			p.logs.awaitOne(t, "Removed the finalizer", "finished")
			p.Merge(moved, `{"metadata":{"annotations":{"`+finalize.AnnotationRecord+`":null,"`+moveAnnotation+`":""}}}`)
			p.Remove(moved)
			strip(moved)
			strip(forced) // The watch shows this last.

			want := "left behind: " + stuck + " (forced), address (forced); ownership token " + token +
				", with which a new object takes them back, as its annotation safedelete/token"
			p.events.awaitOne(t, want)
			p.logs.awaitOne(t, "Giving up", stuck, token)
			testenv.Eventually(t, "the metric", 1, func() float64 { return abandonedCount(t, stuck, "forced") })
			testenv.Equal(t, "all records", []string{"forced: Warning ResourcesAbandoned " + want}, p.events.with(finalize.ReasonResourcesAbandoned))
		})
	}

	t.Run("from a paused object, which is then deleted", func(t *testing.T) {
		t.Parallel()
		p := newProvider(t)
		w, token := p.provisioned("w")
		p.run(p.watched)
		p.Annotate(w, "cluster.x-k8s.io/paused", "")
		p.Merge(w, `{"spec":{"value":"a new generation"}}`)
		testenv.Eventually(t, "the pause", "Paused", func() string { return p.condition(w, "Paused").Reason })
		p.stripFinalizers(w)
		p.Remove(w)
		p.events.awaitOne(t, "left behind: all (forced); ownership token "+token)
	})
}

// In each case a later, real removal shows that the watches have seen the earlier one.
func TestOnlyForcedRemovalsAreRecorded(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*provider, *widget){
		"our own release, under two watches": func(p *provider, w *widget) { p.Merge(w, `{"spec":{"value":"fixed"}}`); p.AwaitGone(w) },
		"relabelled out of the cache":        func(p *provider, w *widget) { p.Merge(w, `{"metadata":{"labels":{"shard":"other"}}}`) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProvider(t)
			p.config.Plan = func(_ context.Context, w *widget) ([]finalize.Step, error) {
				if w.Spec.Value == "fixed" {
					return nil, nil
				}
				return []finalize.Step{failing("server")}, nil
			}
			innocent, forced := p.deleting("innocent", finalizer), p.deleting("forced", finalizer)
			unsharded, err := labels.Parse("!shard")
			testenv.Must(t, err)
			p.caching.DefaultLabelSelector = unsharded
			p.run(func(b *builder.Builder, mgr manager.Manager) {
				p.watched(b, mgr)
				p.watched(b, mgr)
			})
			p.events.awaitOne(t, "innocent: Warning StepFailed")
			p.events.awaitOne(t, "forced: Warning StepFailed")

			leave(p, innocent)
			p.stripFinalizers(forced)
			p.events.awaitOne(t, "forced: Warning ResourcesAbandoned left behind: server (forced)")
			testenv.Equal(t, "false records", nil, p.events.with("innocent: Warning ResourcesAbandoned"))
		})
	}
}

func TestAForcedRemovalWithNoStepLeft(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	w := p.addStored("format2.yaml", "created")
	const token = "690041dc-0c29-4332-a767-396a551ca994"
	p.run(p.watched)
	p.Remove(w)
	p.events.awaitOne(t, "Normal CreateWindow")
	p.stripFinalizers(w)
	p.events.awaitOne(t, "left behind: all (forced); ownership token "+token)
}

// A standby replica's watches may run, and to it every release is someone else's.
func TestAReplicaThatRunsNoPassRecordsNothing(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	released := p.deleting("released", finalizer)
	later, _ := p.provisioned("later")
	p.start()
	requests := &journal{}
	p.manage(p.Config, p.caching, func(mgr manager.Manager) error {
		b := builder.ControllerManagedBy(mgr).For(&widget{})
		p.watched(b, mgr)
		return b.Complete(reconcile.Func(func(_ context.Context, request reconcile.Request) (reconcile.Result, error) {
			requests.add(request.Name)
			return reconcile.Result{}, nil
		}))
	})
	requests.awaitOne(t, "later")

	p.stripFinalizers(released)
	p.Merge(later, `{"spec":{"value":"a new generation"}}`) // The informer shows this after the other's removal.
	testenv.Eventually(t, "requests for the later object", 2, func() int { return len(requests.with("later")) })
	testenv.Equal(t, "records", nil, p.events.with(finalize.ReasonResourcesAbandoned))
}
