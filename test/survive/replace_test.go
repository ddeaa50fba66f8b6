package survive_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestReplaceUnderAManager(t *testing.T) {
	t.Parallel()
	for name, wire := range map[string]func(*provider, *builder.Builder, manager.Manager){
		"the documented filter": func(_ *provider, b *builder.Builder, _ manager.Manager) { b.WithEventFilter(documentedFilter) },
		"Watch":                 (*provider).watched,
	} {
		t.Run(name+", replace-restores-finalizer", func(t *testing.T) {
			t.Parallel()
			p := newProvider(t)
			w, token := p.provisioned("w")
			p.run(func(b *builder.Builder, mgr manager.Manager) { wire(p, b, mgr) })

			// The first pass of a new manager would put it back whatever the filter, so the later rounds count.
			for range 3 {
				p.replace(w, w.Annotations)
				p.awaitFinalizers(w, finalizer)
			}
			p.Unannotate(w, finalize.AnnotationRecord)
			testenv.Eventually(t, "the record", true, func() bool { return strings.Contains(p.annotation(w, finalize.AnnotationRecord), `"id":"server"`) })
			p.cloudHas(token)
		})
	}

	t.Run("replace-restores-parent-finalizer", func(t *testing.T) {
		t.Parallel()
		f := newFamily(t)
		member := f.provisioned("a")
		f.runInAManager()
		for range 3 {
			f.replace(f.parent, nil)
			f.awaitFinalizers(f.parent, finalizer)
		}
		f.Remove(f.parent)
		f.AwaitGone(f.parent, member)
		f.cloudHas()
		testenv.Equal(t, "records of a leak", nil, f.events.with(finalize.ReasonResourcesAbandoned))
	})

	t.Run("a held Secret", func(t *testing.T) {
		t.Parallel()
		p := newProvider(t)
		secret := &corev1.Secret{ObjectMeta: p.Meta("credentials")}
		p.Add(secret)
		p.provisioned("w")
		p.runHold(p.Config, cache.Options{})
		for range 3 {
			p.awaitFinalizers(secret, holdFinalizer)
			p.replace(secret, nil)
		}
		p.awaitFinalizers(secret, holdFinalizer)
	})
}

func TestReplaceWipesAnnotations(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct{ noConditions, restart bool }{
		"the copy in the status, after a restart": {restart: true},
		"the copy in memory":                      {noConditions: true},
	} {
		t.Run(name+", replace-keeps-token", func(t *testing.T) {
			t.Parallel()
			p := newProvider(t)
			if tt.noConditions {
				p.config.Conditions = nil
				p.start()
			}
			w, token := p.provisioned("w")
			p.Annotate(w, finalize.AnnotationAbandon, "all")
			p.reconcile(w)
			p.passCreateWindow()

			p.replace(w, nil)
			if tt.restart {
				p.start()
			}
			testenv.Equal(t, "proceeds", true, p.reconcile(w).Proceed())
			p.hasOnlyItsRecord(w)
			p.cloudHas(token)

			p.Remove(w)
			p.cloud.Intercept(func(context.Context, testcloud.Call) error { return testcloud.ErrOutage })
			mustHold(t, p.reconcile(w), finalize.ReasonStepFailed)
			p.cloud.Intercept(nil)
			mustRelease(t, p.reconcile(w))
			p.cloudHas()
		})
	}

	t.Run("on an object that is then deleted at once", func(t *testing.T) {
		t.Parallel()
		p := newProvider(t)
		w, _ := p.provisioned("w")
		p.Merge(w, `{"metadata":{"annotations":null}}`)
		p.Remove(w)
		p.start()
		mustRelease(t, p.reconcile(w))
		p.cloudHas()
	})

	for name, whileDown := range map[string]func(*provider, *widget){
		"idle":     func(*provider, *widget) {},
		"deleting": func(p *provider, w *widget) { p.Remove(w) },
		"paused":   func(p *provider, w *widget) { p.Annotate(w, "cluster.x-k8s.io/paused", "") },
	} {
		t.Run("with no conditions, long after a restart that found it "+name, func(t *testing.T) {
			t.Parallel()
			p := newProvider(t)
			p.config.Conditions = nil
			p.start()
			w, _ := p.provisioned("w")
			whileDown(p, w)
			p.start()
			p.cloud.Intercept(func(context.Context, testcloud.Call) error { return testcloud.ErrOutage })
			p.guard.Guard(p.ctx, testenv.Live(p.Kube, w))
			p.cloud.Intercept(nil)
			p.clock.Sleep(30 * 24 * time.Hour)
			_, other := p.provisioned("other")

			p.Merge(w, `{"metadata":{"annotations":null}}`)
			p.Remove(w)
			mustRelease(t, p.reconcile(w))
			p.cloudHas(other)
		})
	}

	t.Run("in a deletion, a Once step stays done", func(t *testing.T) {
		t.Parallel()
		p := newProvider(t)
		drains := 0
		drain := finalize.Step{Name: "drain", Once: true, Immediate: true, Delete: func(context.Context) error { drains++; return nil }}
		p.startWith(drain, failing("server"))
		w := p.deleting("w", finalizer)
		mustHold(t, p.reconcile(w), finalize.ReasonStepFailed)
		p.Merge(w, `{"metadata":{"annotations":null}}`)
		p.start()
		mustHold(t, p.reconcile(w), finalize.ReasonStepFailed)
		testenv.Equal(t, "drains", 1, drains)

		p.Annotate(w, "safedelete/progress", " None ")
		p.start()
		mustHold(t, p.reconcile(w), finalize.ReasonStepFailed)
		testenv.Equal(t, "drains after a reset", 2, drains)
	})

	t.Run("an operator resets the record", func(t *testing.T) {
		t.Parallel()
		p := newProvider(t)
		w, _ := p.provisioned("w")
		p.Annotate(w, finalize.AnnotationRecord, "none")
		guard := func() finalize.Outcome { return p.guard.Guard(p.ctx, testenv.Live(p.Kube, w)) }
		p.settle(guard)
		p.replace(w, nil)
		p.start()
		p.settle(guard)
		testenv.Equal(t, "it has entries", false, strings.Contains(p.annotation(w, finalize.AnnotationRecord), "entries"))
	})

	t.Run("a corrupt value does not spoil the copy", func(t *testing.T) {
		t.Parallel()
		p := newProvider(t)
		w, token := p.provisioned("w")
		p.Annotate(w, finalize.AnnotationRecord, "{")
		p.guard.Guard(p.ctx, testenv.Live(p.Kube, w))
		p.Unannotate(w, finalize.AnnotationRecord)
		p.start()
		p.reconcile(w)
		p.hasOnlyItsRecord(w)
		p.cloudHas(token)
	})

	t.Run("another object's copy is not used", func(t *testing.T) {
		t.Parallel()
		p := newProvider(t)
		original, _ := p.provisioned("w")
		other := &widget{ObjectMeta: p.Meta("other")}
		p.Add(other)
		other.Status = original.Status
		testenv.Must(t, p.Status().Update(p.ctx, other))
		p.reconcile(other)
		testenv.Equal(t, "servers", 2, len(p.cloud.Inventory()))
	})
}

func TestNothingIsPutBackOnAnInactiveObject(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"cluster.x-k8s.io/paused", moveAnnotation, managedBy} {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			p := newProvider(t)
			w, _ := p.provisioned("w")
			p.replace(w, map[string]string{key: ""})
			mustHold(t, p.reconcile(w), finalize.ReasonPaused)
			testenv.Equal(t, "annotations", map[string]string{key: ""}, testenv.Live(p.Kube, w).Annotations)
			testenv.Equal(t, "finalizers", nil, testenv.Live(p.Kube, w).Finalizers)

			p.Unannotate(w, key)
			p.reconcile(w)
			p.hasOnlyItsRecord(w)
		})
	}
}

func TestAHeldMemberPutsTheParentsFinalizerBack(t *testing.T) {
	t.Parallel()
	f := newFamily(t)
	member := f.provisioned("a")
	f.Remove(member)
	f.replace(f.parent, nil)
	f.cloud.Intercept(func(context.Context, testcloud.Call) error { return testcloud.ErrOutage })
	mustHold(t, f.reconcile(member), finalize.ReasonStepFailed)
	testenv.Equal(t, "finalizers", []string{finalizer}, testenv.Live(f.Kube, f.parent).Finalizers)
}

func TestALateFinalizerIsPutBackAtOnce(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	w, _ := p.provisioned("w")
	p.config.Plan, p.config.LateFinalizer = nil, true
	around, err := finalize.NewAround(p.config)
	testenv.Must(t, err)
	nothingToDo := func(context.Context, *widget, *finalize.Pass) (reconcile.Result, error) {
		return reconcile.Result{}, nil
	}

	p.replace(w, nil)
	p.settle(func() finalize.Outcome { return around.Around(p.ctx, testenv.Live(p.Kube, w), nothingToDo) })
	testenv.Equal(t, "finalizers", []string{finalizer}, testenv.Live(p.Kube, w).Finalizers)
}

func TestAControllerThatDropsTheCopyIsNotFought(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	w, token := p.provisioned("w")
	copied := 0
	for range 10 {
		p.MergeStatus(w, `{"conditions":null}`)
		p.reconcile(w)
		if meta.IsStatusConditionTrue(testenv.Live(p.Kube, w).Status.Conditions, finalize.ConditionRecordsCopied) {
			copied++
		}
	}
	testenv.Equal(t, "times that the copy was written again", 2, copied)
	p.replace(w, nil)
	testenv.Equal(t, "proceeds", true, p.reconcile(w).Proceed())
	p.cloudHas(token)
}

// hasOnlyItsRecord checks that the stored widget has the token, the account and the entry that it was provisioned with.
func (p *provider) hasOnlyItsRecord(w *widget) {
	p.T.Helper()
	stored := testenv.Live(p.Kube, w).Annotations
	testenv.Equal(p.T, "annotations", []string{finalize.AnnotationRecord}, slices.Collect(maps.Keys(stored)))
	testenv.Contains(p.T, "the record", stored[finalize.AnnotationRecord], `"token":"`+string(w.UID)+`"`, `"account":"sha256:9af2`, `"id":"server"`)
}

// failing is a step that never works.
func failing(name string) finalize.Step {
	return finalize.Step{Name: name, Delete: func(context.Context) error { return testcloud.ErrOutage }}
}

func TestNothingIsPutBackBehindAStaleCache(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	w, _ := p.provisioned("w")
	p.Merge(w, `{"metadata":{"annotations":null}}`)
	stale := testenv.Live(p.Kube, w)
	p.Annotate(w, moveAnnotation, "")

	testenv.Equal(t, "proceeds", false, p.guard.Guard(p.ctx, stale).Proceed())
	testenv.Equal(t, "annotations", map[string]string{moveAnnotation: ""}, testenv.Live(p.Kube, w).Annotations)
}
