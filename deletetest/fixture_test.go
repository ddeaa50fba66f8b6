package deletetest_test

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/internal/testkind"
)

const finalizer = "example.com/server"

// widgetPass is one pass of a hand-written reconciler, after it has read its Widget.
type widgetPass struct {
	deletetest.Env
	cloud  *fakeCloud
	widget *testkind.Widget
}

type passFunc func(context.Context, widgetPass) (reconcile.Result, error)

func widget(name string) *testkind.Widget {
	return &testkind.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "kit", Name: name}}
}

// ofWholeClusters are the faults that most of these small reconcilers need not survive.
var ofWholeClusters = []deletetest.Fault{
	deletetest.PauseOne, deletetest.ForceRemove, deletetest.Replace, deletetest.DeleteOne, deletetest.DeleteNamespace, deletetest.StatusChurn,
	deletetest.Throttle, deletetest.StaleRestart, deletetest.Interleave, deletetest.DeleteCRD, deletetest.Copy,
}

// alsoTrying takes faults out of Skip.
func alsoTrying(cfg config, faults ...deletetest.Fault) config {
	cfg.Skip = slices.DeleteFunc(slices.Clone(cfg.Skip), func(f deletetest.Fault) bool { return slices.Contains(faults, f) })
	return cfg
}

// byHand describes a controller of one Widget, outside Cluster API.
func byHand(pass passFunc) config {
	return config{
		Scheme: testkind.Scheme("v1beta2"), Objects: []client.Object{widget("w")},
		NewCloud: newFakeCloud, Inventory: (*fakeCloud).List, Combinations: 1,
		Skip: append([]deletetest.Fault{deletetest.Pause, deletetest.Move}, ofWholeClusters...),
		Controllers: func(env deletetest.Env, cloud *fakeCloud) ([]deletetest.Controller, error) {
			reconciler := func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
				w := &testkind.Widget{}
				if err := env.Client.Get(ctx, req.NamespacedName, w); err != nil {
					return reconcile.Result{}, client.IgnoreNotFound(err)
				}
				return pass(ctx, widgetPass{Env: env, cloud: cloud, widget: w})
			}
			return []deletetest.Controller{{For: &testkind.Widget{}, Reconciler: reconcile.Func(reconciler)}}, nil
		},
	}
}

// noRequeue is for a pass that never asks for one.
func noRequeue(pass func(context.Context, widgetPass) error) passFunc {
	return func(ctx context.Context, p widgetPass) (reconcile.Result, error) {
		return reconcile.Result{}, pass(ctx, p)
	}
}

// keepServer is a pass with no mistake.
func keepServer(ctx context.Context, p widgetPass) error {
	if p.deleting() {
		if err := p.cloud.DeleteServer(p.widget.Name); err != nil {
			return err
		}
		return p.release(ctx)
	}
	if err := p.protect(ctx); err != nil {
		return err
	}
	return p.cloud.PutServer(p.widget.Name)
}

func (p widgetPass) deleting() bool { return p.widget.DeletionTimestamp != nil }

func (p widgetPass) protect(ctx context.Context) error {
	if !controllerutil.AddFinalizer(p.widget, finalizer) {
		return nil
	}
	return p.Client.Update(ctx, p.widget)
}

func (p widgetPass) release(ctx context.Context) error {
	if !controllerutil.RemoveFinalizer(p.widget, finalizer) {
		return nil
	}
	return p.Client.Update(ctx, p.widget)
}

func (p widgetPass) saveID(ctx context.Context, id string) error {
	before := p.widget.DeepCopyObject().(client.Object)
	p.widget.Status.ID = id
	return p.Client.Status().Patch(ctx, p.widget, client.MergeFrom(before))
}

func withCluster(cfg config) config {
	cfg.Given = append(slices.Clone(cfg.Given), &testkind.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "kit", Name: "c"}})
	return cfg
}

func skipping(cfg config, faults ...deletetest.Fault) config {
	cfg.Skip = slices.Concat(faults, ofWholeClusters)
	return cfg
}
