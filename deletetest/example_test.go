package deletetest_test

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/deletetest"
)

// fakeCloud is a provider's own fake, with one line for the hook in each call.
type fakeCloud struct {
	hook    *deletetest.Hook
	servers map[string]bool
}

func (c *fakeCloud) PutServer(name string) error {
	return c.hook.Call("put server", func() error { c.servers[name] = true; return nil })
}

func (c *fakeCloud) DeleteServer(name string) error {
	return c.hook.Delete("delete server", func() error { delete(c.servers, name); return nil })
}

func newFakeCloud(hook *deletetest.Hook) *fakeCloud {
	return &fakeCloud{hook: hook, servers: map[string]bool{}}
}

func (c *fakeCloud) List() []string { return slices.Collect(maps.Keys(c.servers)) }

// hasty creates the server before it has stored its finalizer.
type hasty struct {
	client.Client
	cloud *fakeCloud
}

func (r hasty) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	m := &corev1.ConfigMap{}
	if err := r.Get(ctx, req.NamespacedName, m); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	act, edit := r.cloud.PutServer, controllerutil.AddFinalizer
	if m.DeletionTimestamp != nil {
		act, edit = r.cloud.DeleteServer, controllerutil.RemoveFinalizer
	}
	if err := act(req.String()); err != nil || !edit(m, "example.com/server") {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, r.Update(ctx, m)
}

func hastyConfig() deletetest.Config[*fakeCloud] {
	return deletetest.Config[*fakeCloud]{
		Scheme:    scheme.Scheme,
		Objects:   []client.Object{&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}},
		NewCloud:  newFakeCloud,
		Inventory: (*fakeCloud).List,
		Setup: func(mgr manager.Manager, cloud *fakeCloud) error {
			return builder.ControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Complete(hasty{mgr.GetClient(), cloud})
		},
	}
}

// In a test, call deletetest.Run(t, config) instead.
func ExampleExplore() {
	report, err := deletetest.Explore(context.Background(), hastyConfig())
	if err != nil {
		panic(err)
	}
	for _, violation := range report.Violations {
		fmt.Println(violation)
	}
	// Output:
	// leak: the objects are gone, and the cloud still has ["default/web"]
	//
	//   reconcile ConfigMap default/web, at 0s
	//     get ConfigMap default/web  (example_test.go:49)
	//     cloud: put server  (example_test.go:56)
	//   the user deletes ConfigMap default/web
	//   ConfigMap default/web is gone
	//
	// To repeat just this run, set Replay: "delete at update ConfigMap web #1"
	// To live with it, add to Accept: "leak with no finalizer: default/web; after delete"
}
