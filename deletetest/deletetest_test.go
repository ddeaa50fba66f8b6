package deletetest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
	"github.com/safedelete/safedelete/retry"
)

var server = testenv.Shared{Options: testkind.Install}

func TestMain(m *testing.M) { testenv.Main(m, &server) }

type config = deletetest.Config[*fakeCloud]

// twist runs at the start of each pass of a correct reconciler, and may end it.
type twist func(context.Context, deletetest.Env, *fakeCloud, *testkind.Widget) (reconcile.Result, error)

func correct(first twist) config {
	w := &testkind.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "kit", Name: "w"}, Spec: testkind.Spec{ClusterName: "c"}}
	cluster := &testkind.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "kit", Name: "c"}, Status: testkind.Status{ID: "given"}}
	w.OwnerReferences = []metav1.OwnerReference{{APIVersion: "cluster.x-k8s.io/v1beta2", Kind: "Cluster", Name: "c"}}
	return config{
		Scheme: testkind.Scheme("v1beta2"), Objects: []client.Object{w}, Given: []client.Object{cluster},
		NewCloud: newFakeCloud, Inventory: (*fakeCloud).List, Combinations: 30, Skip: ofWholeClusters,
		Controllers: func(env deletetest.Env, cloud *fakeCloud) ([]deletetest.Controller, error) {
			f, err := finalize.New(finalize.Config[*testkind.Widget]{
				Name: "example.com/server", Client: env.Client, APIReader: env.APIReader,
				Plan: func(_ context.Context, w *testkind.Widget) ([]finalize.Step, error) {
					return []finalize.Step{{Name: "server", Immediate: true, Delete: func(context.Context) error { return cloud.DeleteServer(w.Name) }}}, nil
				},
			})
			err = errors.Join(err, env.Indexer.IndexField(context.Background(), w, "cluster", func(obj client.Object) []string {
				return []string{obj.(*testkind.Widget).Spec.ClusterName}
			}))
			return []deletetest.Controller{{For: w, Reconciler: reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
				w := &testkind.Widget{}
				if err := env.Client.Get(ctx, req.NamespacedName, w); err != nil {
					return reconcile.Result{}, client.IgnoreNotFound(err)
				}
				if first != nil {
					if result, err := first(ctx, env, cloud, w); err != nil || !result.IsZero() {
						return result, err
					}
				}
				if out := f.Guard(ctx, w); !out.Proceed() {
					return out.Result()
				}
				return reconcile.Result{}, cloud.PutServer(w.Name)
			})}}, err
		},
	}
}

func explore(t *testing.T, cfg config) deletetest.Report {
	t.Helper()
	report, err := deletetest.Explore(t.Context(), cfg)
	testenv.Must(t, err)
	return report
}

func problems(report deletetest.Report) (found []deletetest.Problem) {
	for _, v := range report.Violations {
		found = append(found, v.Problem)
	}
	return found
}

func TestProblems(t *testing.T) {
	serial := 0
	for name, tt := range map[string]struct {
		twist  twist
		want   deletetest.Problem
		detail string
	}{
		"a panic": {func(context.Context, deletetest.Env, *fakeCloud, *testkind.Widget) (reconcile.Result, error) {
			panic("oops")
		}, deletetest.Panicked, "oops"},
		"a hot loop": {func(ctx context.Context, env deletetest.Env, _ *fakeCloud, w *testkind.Widget) (reconcile.Result, error) {
			w.Status.ID += "x"
			return reconcile.Result{}, env.Client.Status().Update(ctx, w)
		}, deletetest.NeverSettles, "reconciles in a row"},
		"polls for ever": {func(_ context.Context, _ deletetest.Env, _ *fakeCloud, w *testkind.Widget) (reconcile.Result, error) {
			if w.DeletionTimestamp != nil {
				return retry.Result(retry.Wait(0, "never"))
			}
			return reconcile.Result{}, nil
		}, deletetest.Stuck, "no progress"},
		"says why it is stuck": {func(ctx context.Context, env deletetest.Env, _ *fakeCloud, w *testkind.Widget) (reconcile.Result, error) {
			if w.DeletionTimestamp == nil {
				return reconcile.Result{}, nil
			}
			w.Status.Conditions = []metav1.Condition{{Type: "Deleting", Reason: "Waiting", Message: "for ever"}}
			return reconcile.Result{RequeueAfter: time.Second}, env.Client.Status().Update(ctx, w)
		}, deletetest.Stuck, "(Waiting: for ever)"},
		"a terminal error": {func(_ context.Context, _ deletetest.Env, _ *fakeCloud, w *testkind.Widget) (reconcile.Result, error) {
			if w.DeletionTimestamp != nil {
				return reconcile.Result{}, reconcile.TerminalError(errors.New("no"))
			}
			return reconcile.Result{}, nil
		}, deletetest.Stuck, "no reconcile is queued"},
		"a second server under another ID": {func(_ context.Context, _ deletetest.Env, cloud *fakeCloud, w *testkind.Widget) (reconcile.Result, error) {
			if len(w.Finalizers) == 0 || w.DeletionTimestamp != nil || cloud.hook.Call("ping", func() error { return nil }) == nil {
				return reconcile.Result{}, nil
			}
			serial++
			return reconcile.Result{}, cloud.PutServer(fmt.Sprint("spare-", serial))
		}, deletetest.CreatedTwice, "spare"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := correct(tt.twist)
			cfg.Combinations = -1
			report := explore(t, cfg)
			testenv.Equal(t, "problems", []deletetest.Problem{tt.want}, problems(report))
			testenv.Contains(t, "the failure", fmt.Sprint(report.Violations), tt.detail)
		})
	}
}

func TestReplayAndDeterminism(t *testing.T) {
	cfg := hastyConfig()
	first := explore(t, cfg)
	testenv.Equal(t, "a second exploration", fmt.Sprint(first), fmt.Sprint(explore(t, cfg)))

	cfg.Replay = "  " + strings.Replace(first.Violations[0].Replay, "delete", "DELETE", 1) + " "
	replayed := explore(t, cfg)
	testenv.Equal(t, "schedules", 1, replayed.Schedules)
	testenv.Equal(t, "the failure", first.Violations[0].String(), fmt.Sprint(replayed.Violations[0]))
}

func TestWhatAReconcilerSees(t *testing.T) {
	var start, last time.Time
	cfg := correct(func(ctx context.Context, env deletetest.Env, _ *fakeCloud, w *testkind.Widget) (reconcile.Result, error) {
		for cluster, want := range map[string]int{"c": 1, "other": 0} {
			list := &testkind.List[testkind.Widget]{}
			testenv.Equal(t, "list error", nil, env.Client.List(ctx, list, client.MatchingFields{"cluster": cluster}))
			testenv.Equal(t, "widgets of "+cluster, want, len(list.Items))
		}
		cluster := &testkind.Cluster{}
		testenv.Equal(t, "get error", nil, env.APIReader.Get(ctx, client.ObjectKey{Namespace: "kit", Name: "c"}, cluster))
		testenv.Equal(t, "status and owner", []string{"given", string(cluster.UID)}, []string{cluster.Status.ID, string(w.OwnerReferences[0].UID)})

		if start, last = w.CreationTimestamp.Time, deletetest.Now(ctx); last.Sub(start) < time.Hour {
			return reconcile.Result{RequeueAfter: time.Hour}, nil
		}
		return reconcile.Result{}, nil
	})
	cfg.Replay = "clean"
	testenv.Equal(t, "problems", nil, problems(explore(t, cfg)))
	testenv.Equal(t, "an hour has passed", true, last.Sub(start) >= time.Hour)
}

func TestBothBackends(t *testing.T) {
	t.Parallel()
	for name, cfg := range map[string]config{"correct": correct(nil), "hasty": hastyConfig()} {
		t.Run(name, func(t *testing.T) {
			onFake := explore(t, cfg)
			testenv.Equal(t, "has problems", name == "hasty", len(onFake.Violations) > 0)
			cfg.Server = server.Get(t).Config
			onServer := explore(t, cfg)
			testenv.Equal(t, "problems", problems(onFake), problems(onServer))
			testenv.Equal(t, "schedules", onFake.Schedules, onServer.Schedules)
		})
	}
}

func TestUntil(t *testing.T) {
	whole := explore(t, hastyConfig())
	for name, tt := range map[string]struct {
		problem   deletetest.Problem
		endsEarly bool
	}{
		"a problem that it has":   {whole.Violations[0].Problem, true},
		"a problem that it lacks": {"none", false},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := hastyConfig()
			cfg.Until = func(v deletetest.Violation) bool { return v.Problem == tt.problem }
			report := explore(t, cfg)
			testenv.Equal(t, "it ends early", tt.endsEarly, report.Schedules < whole.Schedules)
			testenv.Equal(t, "the first problem", whole.Violations[0].Problem, report.Violations[0].Problem)
		})
	}
}

func TestBadConfig(t *testing.T) {
	returning := func(c ...deletetest.Controller) func(deletetest.Env, *fakeCloud) ([]deletetest.Controller, error) {
		return func(deletetest.Env, *fakeCloud) ([]deletetest.Controller, error) { return c, nil }
	}
	hangs := reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
		<-t.Context().Done()
		return reconcile.Result{}, nil
	})
	edited := func(change func(client.Object)) func(*config) {
		return func(c *config) {
			c.Edited = []client.Object{c.Objects[0].DeepCopyObject().(client.Object)}
			change(c.Edited[0])
		}
	}
	for want, spoil := range map[string]func(*config){
		"set either Setup or Controllers": func(c *config) { c.Setup = nil },
		"added no controller":             func(c *config) { c.Setup = func(manager.Manager, *fakeCloud) error { return nil } },
		"must not start the manager": func(c *config) {
			c.Setup = func(mgr manager.Manager, _ *fakeCloud) error { return mgr.Start(t.Context()) }
		},
		"from 200 to 599":            func(c *config) { c.HTTPFailure.Status = 5030 },
		"the same as its original":   edited(func(client.Object) {}),
		"is not in Objects or Given": edited(func(obj client.Object) { obj.SetName("other") }),
		"the Scheme has no Cluster":  func(c *config) { c.ClusterAPI.InfraMachines = c.Objects },
		"Scheme is required":         func(c *config) { c.Scheme = nil },
		"not in the Scheme":          func(c *config) { c.Scheme = runtime.NewScheme() },
		"Objects is required":        func(c *config) { c.Objects = nil },
		"is nil":                     func(c *config) { c.Given = []client.Object{nil} },
		"are required":               func(c *config) { c.Inventory = nil },
		"is none of":                 func(c *config) { c.Skip = []deletetest.Fault{"nap"} },
		"FAULT at CALL":              func(c *config) { c.Replay = "nap at noon" },
		"never got to":               func(c *config) { c.Replay = "fail at cloud: no such call #1" },
		"created nothing":            func(c *config) { c.Inventory = func(*fakeCloud) []string { return nil } },
		"no call of Hook.Delete":     func(c *config) { c.NewCloud = func(*deletetest.Hook) *fakeCloud { return newFakeCloud(nil) } },
		"returned none":              func(c *config) { c.Setup, c.Controllers = nil, returning() },
		"needs a Reconciler": func(c *config) {
			c.Setup, c.Controllers = nil, returning(deletetest.Controller{For: &corev1.ConfigMap{}})
		},
		"did not return": func(c *config) {
			c.Setup = nil
			c.PassTimeout, c.Controllers = time.Millisecond, returning(deletetest.Controller{For: &corev1.ConfigMap{}, Reconciler: hangs})
		},
	} {
		cfg := hastyConfig()
		spoil(&cfg)
		_, err := deletetest.Explore(t.Context(), cfg)
		testenv.ErrorContains(t, err, want)
	}
}

func TestNilHook(t *testing.T) {
	cloud := newFakeCloud(nil)
	testenv.Must(t, cloud.PutServer("a"))
	testenv.Equal(t, "servers", []string{"a"}, cloud.List())
}
