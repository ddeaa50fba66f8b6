package deletetest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// examples/explore has a planted bug for most faults. These tests are about the faults' edges.

func withTwoWidgets(cfg config) config {
	cfg.Objects = []client.Object{widget("a"), widget("b")}
	return cfg
}

// guarded has two Widgets and a late one under a Finalizer, and every fault.
func guarded() config {
	cfg := withTwoWidgets(correct(nil))
	edited := widget("a")
	edited.Spec.Value = "edited"
	cfg.Late, cfg.Edited, cfg.Combinations = []client.Object{widget("late")}, []client.Object{edited}, -1
	cfg.Also = []deletetest.Fault{deletetest.DeleteGiven, deletetest.StaleMove}
	cfg.Vanish = func(cloud *fakeCloud, name string) { delete(cloud.servers, name) }
	cfg.Controllers = func(env deletetest.Env, cloud *fakeCloud) ([]deletetest.Controller, error) {
		f, err := finalize.New(finalize.Config[*testkind.Widget]{
			Name: finalizer, Client: env.Client, APIReader: env.APIReader,
			Plan: func(_ context.Context, w *testkind.Widget) ([]finalize.Step, error) {
				return []finalize.Step{finalize.Func("server", func() error { return cloud.DeleteServer(w.Name) })}, nil
			},
		})
		if err != nil {
			return nil, err
		}
		pass := func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
			w := &testkind.Widget{}
			if err := env.APIReader.Get(ctx, req.NamespacedName, w); err != nil {
				return reconcile.Result{}, client.IgnoreNotFound(err)
			}
			if out := f.Guard(ctx, w); !out.Proceed() {
				return out.Result()
			}
			return reconcile.Result{}, cloud.PutServer(w.Name)
		}
		return []deletetest.Controller{{For: &testkind.Widget{}, Reconciler: reconcile.Func(pass), Sources: []source.Source{f.Watch(env.Cache)}}}, nil
	}
	return cfg
}

func TestAllFaultsOnBothBackends(t *testing.T) {
	cfg := guarded()
	cfg.Skip = []deletetest.Fault{ // TestBothBackends has these.
		deletetest.CrashBefore, deletetest.CrashAfter, deletetest.Fail, deletetest.LoseReply, deletetest.Stale, deletetest.VeryStale,
		deletetest.Interfere, deletetest.DeleteEarly, deletetest.Recreate, deletetest.PauseCluster,
	}
	onFake := explore(t, cfg)
	testenv.Equal(t, "failures", "[]", fmt.Sprint(onFake.Violations))
	testenv.Equal(t, "faults not tried", nil, onFake.NotTried)
	cfg.Server = server.Get(t).Config
	testenv.Equal(t, "the report", fmt.Sprint(onFake), fmt.Sprint(explore(t, cfg)))
}

func TestWhichFaultsAreTried(t *testing.T) {
	needsItsCluster := withCluster(byHand(noRequeue(heedsItsCluster)))
	needsItsCluster.Skip = []deletetest.Fault{deletetest.Pause, deletetest.PauseCluster, deletetest.Fail, deletetest.DeleteNamespace, deletetest.DeleteCRD, deletetest.Copy, deletetest.StatusChurn}
	for name, tt := range map[string]struct {
		cfg   config
		fault deletetest.Fault
	}{
		"a Given is not deleted first":        {needsItsCluster, deletetest.DeleteGiven},
		"no cache misses the pause of a move": {needsItsCluster, deletetest.StaleMove},
		"no pause outside Cluster API":        {hastyConfig(), deletetest.Pause},
		"no move outside Cluster API":         {hastyConfig(), deletetest.Move},
	} {
		t.Run(name, func(t *testing.T) {
			isBlamed := func() bool {
				return slices.ContainsFunc(explore(t, tt.cfg).Violations, func(v deletetest.Violation) bool { return strings.HasPrefix(v.Replay, string(tt.fault)+" ") })
			}
			tt.cfg.Combinations = -1
			testenv.Equal(t, "by default", false, isBlamed())
			tt.cfg.Also = []deletetest.Fault{tt.fault}
			testenv.Equal(t, "with Also", true, isBlamed())
		})
	}
}

func TestAControllersOwnLockIsNoHang(t *testing.T) {
	var oneAtATime sync.Mutex
	cfg := withTwoWidgets(byHand(noRequeue(func(ctx context.Context, p widgetPass) error {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		return keepServer(ctx, p)
	})))
	cfg.Replay, cfg.PassTimeout = "interleave at cloud: put server #1", 10*time.Second
	inAFilter := withSource(cfg, func(env deletetest.Env) source.Source {
		return source.Kind[client.Object](env.Cache, &testkind.Widget{}, handler.Funcs{}, predicate.NewPredicateFuncs(func(client.Object) bool {
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
			return false
		}))
	})
	for _, cfg := range []config{cfg, inAFilter} {
		_, err := deletetest.Explore(t.Context(), cfg)
		testenv.ErrorContains(t, err, "the second worker waits for the first")
	}

	cfg = alsoTrying(cfg, deletetest.Interleave)
	cfg.Replay, cfg.Combinations = "", -1
	testenv.Equal(t, "failures", "[]", fmt.Sprint(explore(t, cfg).Violations))
}

func TestTheCollectorSparesWhatIsOrphaned(t *testing.T) {
	for policy, wantCollected := range map[metav1.DeletionPropagation]bool{metav1.DeletePropagationBackground: true, metav1.DeletePropagationOrphan: false} {
		t.Run(string(policy), func(t *testing.T) {
			owner := &testkind.Parent{ObjectMeta: metav1.ObjectMeta{Namespace: "kit", Name: "owner"}}
			collected := false
			cfg := before(func(ctx context.Context, p widgetPass) error {
				child := &testkind.Parent{ObjectMeta: metav1.ObjectMeta{Namespace: "kit", Name: "child"}}
				if len(p.widget.Finalizers) > 0 {
					collected = p.APIReader.Get(ctx, client.ObjectKeyFromObject(child), child) != nil
					return nil
				}
				made := owner.DeepCopyObject().(client.Object)
				testenv.Must(t, p.Client.Create(ctx, made))
				testenv.Must(t, controllerutil.SetOwnerReference(made, child, p.Client.Scheme()))
				testenv.Must(t, p.Client.Create(ctx, child))
				return p.Client.Delete(ctx, made, client.PropagationPolicy(policy))
			})
			cfg.Replay = "clean"
			testenv.Equal(t, "problems", nil, problems(explore(t, cfg)))
			testenv.Equal(t, "the child was collected", wantCollected, collected)
		})
	}
}

func TestReplayStrings(t *testing.T) {
	for replay, wantErr := range map[string]string{
		// The first release could print these, though no sweep has them now.
		"fail at get Widget a #2":                                  "",
		"crash-after at get Widget a #1":                           "",
		"crash-before at cloud: put server #2":                     "",
		"interfere at cloud: put server #1":                        "",
		"move at get Widget a #1; fail at cloud: delete server #1": "",

		" Delete-One  widget/A at rest #1 ": "",
		"delete-one at rest #1":             `is not "delete-one TARGET at CALL"`,
		"delete-one Widget/c at rest #1":    "never got to",
		"fail Widget/a at rest #1":          "FAULT at CALL",
		"vanish 1 at rest #1":               "never got to",
	} {
		t.Run(replay, func(t *testing.T) {
			cfg := withTwoWidgets(before(func(_ context.Context, p widgetPass) error {
				if len(p.widget.Annotations) > 0 {
					return reconcile.TerminalError(errors.New("it is moving"))
				}
				return nil
			}))
			cfg.Replay = replay
			report, err := deletetest.Explore(t.Context(), cfg)
			if wantErr != "" {
				testenv.ErrorContains(t, err, wantErr)
				return
			}
			testenv.Must(t, err)
			testenv.Equal(t, "problems", nil, problems(report))
		})
	}
}
