package deletetest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// heedsItsCluster knows of no annotation, and gives up on any failure to read the Cluster.
func heedsItsCluster(ctx context.Context, p widgetPass) error {
	cluster := &testkind.Cluster{}
	_ = p.Client.Get(ctx, client.ObjectKey{Namespace: "kit", Name: "c"}, cluster)
	if cluster.Name == "" || cluster.Spec.Paused != nil && *cluster.Spec.Paused {
		return nil
	}
	return keepServer(ctx, p)
}

// before runs check at the start of each pass of a reconciler with no mistake.
func before(check func(context.Context, widgetPass) error) config {
	return byHand(noRequeue(func(ctx context.Context, p widgetPass) error {
		if err := check(ctx, p); err != nil {
			return err
		}
		return keepServer(ctx, p)
	}))
}

func needsKinds(ctx context.Context, p widgetPass) error {
	list := &testkind.List[testkind.Widget]{}
	if err := p.Client.List(ctx, list); err != nil {
		return err
	}
	for _, w := range append(list.Items, *p.widget) {
		if w.Kind != "Widget" || w.APIVersion == "" {
			panic("no kind")
		}
	}
	return nil
}

func needsALogger(ctx context.Context, _ widgetPass) error {
	if log.FromContext(ctx).IsZero() {
		panic("a provider would now take klog's logger, which prints")
	}
	return nil
}

func appliesAConfigMap(ctx context.Context, p widgetPass) error {
	details := &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "kit", Name: "details"},
		Data:       map[string]string{"host": "w.example.com"},
	}
	return p.Client.Patch(ctx, details, client.Apply, client.FieldOwner("widgets")) //nolint:staticcheck // The only form at the floor.
}

// delegatesToAChild leaves the server to a Parent that the Widget owns, and that to the garbage collector.
func delegatesToAChild() config {
	cfg := byHand(noRequeue(func(ctx context.Context, p widgetPass) error {
		if p.deleting() {
			return nil
		}
		child := &testkind.Parent{ObjectMeta: metav1.ObjectMeta{Namespace: "kit", Name: "child", Finalizers: []string{finalizer}}}
		if err := controllerutil.SetControllerReference(p.widget, child, p.Client.Scheme()); err != nil {
			return err
		}
		return client.IgnoreAlreadyExists(p.Client.Create(ctx, child))
	}))
	ofWidgets := cfg.Controllers
	cfg.Controllers = func(env deletetest.Env, cloud *fakeCloud) ([]deletetest.Controller, error) {
		ofChildren := func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
			child := &testkind.Parent{}
			if err := env.APIReader.Get(ctx, req.NamespacedName, child); err != nil {
				return reconcile.Result{}, client.IgnoreNotFound(err)
			}
			if child.DeletionTimestamp == nil {
				return reconcile.Result{}, cloud.PutServer(child.Name)
			}
			if err := cloud.DeleteServer(child.Name); err != nil {
				return reconcile.Result{}, err
			}
			child.Finalizers = nil
			return reconcile.Result{}, env.Client.Update(ctx, child)
		}
		controllers, err := ofWidgets(env, cloud)
		return append(controllers, deletetest.Controller{For: &testkind.Parent{}, Reconciler: reconcile.Func(ofChildren)}), err
	}
	return cfg
}

func TestNoFalseAlarm(t *testing.T) {
	panicsOnErrors := byHand(noRequeue(func(ctx context.Context, p widgetPass) error {
		if err := p.cloud.hook.Call("sign in", func() error { return nil }); err != nil {
			panic(err)
		}
		return keepServer(ctx, p)
	}))
	byCluster := withCluster(byHand(noRequeue(heedsItsCluster)))
	for name, cfg := range map[string]config{
		"a move pauses the Cluster first":   skipping(byCluster, deletetest.Pause, deletetest.PauseCluster, deletetest.Fail),
		"a cached read does not fail":       skipping(byCluster, deletetest.Pause, deletetest.PauseCluster, deletetest.Move),
		"cached objects have their Kind":    before(needsKinds),
		"a crashed pass cannot panic":       skipping(panicsOnErrors, deletetest.Pause, deletetest.Move, deletetest.Fail, deletetest.LoseReply),
		"server-side apply can create":      before(appliesAConfigMap),
		"owned objects are collected":       delegatesToAChild(),
		"the logger is not the zero Logger": before(needsALogger),
	} {
		t.Run(name, func(t *testing.T) {
			cfg.Combinations = 50
			testenv.Equal(t, "failures", "[]", fmt.Sprint(explore(t, cfg).Violations))
		})
	}
}

func TestAMoveEndsAPauseByAnnotation(t *testing.T) {
	var sawBoth error
	cfg := byHand(noRequeue(func(ctx context.Context, p widgetPass) error {
		_, paused := p.widget.Annotations["cluster.x-k8s.io/paused"]
		_, moving := p.widget.Annotations["clusterctl.cluster.x-k8s.io/delete-for-move"]
		if paused && moving {
			sawBoth = errors.New("the move kept the paused annotation")
		}
		if paused {
			return nil
		}
		return keepServer(ctx, p)
	}))
	cfg.Replay = "pause at cloud: put server #1; move at get Widget w #2"
	report := explore(t, cfg)
	testenv.Must(t, sawBoth)
	testenv.Equal(t, "problems", []deletetest.Problem{deletetest.DeletedDuringMove}, problems(report))
	testenv.Contains(t, "the failure", report.Violations[0].String(), "which ends their pause")
}

func TestWhatIsMadeDuringAPauseIsNotPaused(t *testing.T) {
	cfg := delegatesToAChild()
	cfg.Replay = "pause at create Parent child #1"
	testenv.Equal(t, "failures", "[]", fmt.Sprint(explore(t, cfg).Violations))
}

// exportsFirst has a resource that exists only during the cleanup.
func exportsFirst(ctx context.Context, p widgetPass) (reconcile.Result, error) {
	export := "export of " + p.widget.Name
	if p.cloud.servers[p.widget.Name] && !p.cloud.servers[export] {
		return reconcile.Result{RequeueAfter: time.Second}, p.cloud.PutServer(export)
	}
	if err := errors.Join(p.cloud.DeleteServer(p.widget.Name), p.cloud.DeleteServer(export)); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, p.release(ctx)
}

// takesAFreeDevice gives a Widget a resource whose name depends on the others.
func takesAFreeDevice(ctx context.Context, p widgetPass) error {
	switch {
	case p.deleting():
		return errors.Join(p.cloud.DeleteServer(p.widget.Status.ID), p.release(ctx))
	case p.widget.Status.ID != "":
		return nil
	}
	device := "/dev/sdf"
	if p.cloud.servers[device] {
		device = "/dev/sdg"
	}
	return errors.Join(p.protect(ctx), p.cloud.PutServer(device), p.saveID(ctx, device))
}

func TestAComparisonWithAnotherRunRaisesNoFalseAlarm(t *testing.T) {
	late := inDeletion(exportsFirst)
	late.Late = []client.Object{widget("late")}
	for replay, cfg := range map[string]config{
		"arrive-late at get Widget w #1": late,
		"delete-one Widget/a at rest #1": withTwoWidgets(byHand(noRequeue(takesAFreeDevice))),
	} {
		cfg.Replay = replay
		testenv.Equal(t, replay, "[]", fmt.Sprint(explore(t, cfg).Violations))
	}
}
