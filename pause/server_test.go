package pause_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
	"github.com/safedelete/safedelete/pause"
)

var server = testenv.Shared{Options: testkind.Install}

func TestMain(m *testing.M) { testenv.Main(m, &server) }

func TestCheck(t *testing.T) {
	k := server.Get(t).Kube(t, testkind.Scheme("v1beta2"))
	stopped := &testkind.Cluster{ObjectMeta: k.Meta("stopped"), Spec: testkind.Spec{Paused: ptr.To(true)}}
	annotated := &testkind.Cluster{ObjectMeta: k.Meta("annotated")}
	annotated.Annotations = map[string]string{paused: ""}
	k.Add(stopped, annotated, &testkind.Cluster{ObjectMeta: k.Meta("running")})

	with := func(m metav1.ObjectMeta) *testkind.Widget { return &testkind.Widget{ObjectMeta: m} }
	claim := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "ipam.cluster.x-k8s.io/v1beta2", "kind": "IPAddressClaim", "spec": map[string]any{"clusterName": "annotated"},
	}}
	via := func(linked client.Object) pause.Config {
		linked.SetNamespace(k.Namespace)
		return pause.Config{Link: func(context.Context, client.Reader, client.Object) (client.Object, error) { return linked, nil }}
	}
	held := testenv.Live(k, stopped) // Some schemes below do not know its Go type.
	held.TypeMeta = metav1.TypeMeta{APIVersion: "cluster.x-k8s.io/v1beta2", Kind: "Cluster"}
	foreign := []metav1.OwnerReference{{APIVersion: "postgres.example.com/v1", Kind: "Cluster", Name: "stopped"}}

	for name, tt := range map[string]struct {
		cfg  pause.Config
		obj  client.Object
		want pause.State
	}{
		"no link":                     {obj: widget(""), want: pause.Active},
		"running":                     {obj: widget("running"), want: pause.Active},
		"annotation":                  {obj: widget("running", paused), want: pause.Paused},
		"by spec.clusterName":         {obj: widget("stopped"), want: pause.ClusterPaused},
		"by label":                    {obj: with(metav1.ObjectMeta{Labels: map[string]string{nameLabel: "stopped"}}), want: pause.ClusterPaused},
		"by owner":                    {obj: with(metav1.ObjectMeta{OwnerReferences: k.OwnerRef(stopped)}), want: pause.ClusterPaused},
		"another group's Cluster":     {obj: with(metav1.ObjectMeta{OwnerReferences: foreign}), want: pause.Active},
		"by Link to a linked object":  {cfg: via(widget("stopped")), obj: widget(""), want: pause.ClusterPaused},
		"by Link to a paused object":  {cfg: via(widget("", paused)), obj: widget("running"), want: pause.Paused},
		"by Link to the Cluster":      {cfg: via(held), obj: widget(""), want: pause.ClusterPaused},
		"annotated Cluster":           {obj: widget("annotated"), want: pause.Active},
		"annotated Cluster, for IPAM": {obj: claim, want: pause.ClusterPaused},
		"moving":                      {obj: widget("gone", moving, paused), want: pause.Moving},
		"managed-by":                  {obj: widget("", managedBy), want: pause.External},
		"missing":                     {obj: widget("gone"), want: pause.ClusterMissing},
		"missing, and required":       {cfg: pause.Config{RequireCluster: true}, obj: widget("gone"), want: pause.ClusterAwaited},
	} {
		for _, versions := range [][]string{{"v1beta1"}, {"v1beta2"}, {"v1beta1", "v1beta2"}, nil} {
			t.Run(fmt.Sprint(name, versions), func(t *testing.T) {
				c, err := client.New(k.Config, client.Options{Scheme: testkind.Scheme(versions...), Mapper: k.RESTMapper()})
				testenv.Must(t, err)
				tt.cfg.Client, tt.cfg.APIReader = c, c
				tt.obj.SetNamespace(k.Namespace)
				got, err := checker(t, tt.cfg).Check(t.Context(), tt.obj)
				testenv.Must(t, err)
				testenv.Equal(t, "state", tt.want, got)
			})
		}
	}
}

func TestUnpauseWakesTheController(t *testing.T) {
	k := server.Get(t).Kube(t, testkind.Scheme("v1beta2"))
	cluster := &testkind.Cluster{ObjectMeta: k.Meta("c"), Spec: testkind.Spec{Paused: ptr.To(true)}}
	w := &testkind.Widget{ObjectMeta: k.Meta("w"), Spec: testkind.Spec{ClusterName: "c"}}
	w.Annotations = map[string]string{paused: ""}
	k.Add(cluster, w)

	var last atomic.Int64
	k.Manage(func(mgr manager.Manager) error {
		c := checker(t, pause.Config{Client: mgr.GetClient(), APIReader: mgr.GetAPIReader()})
		return builder.ControllerManagedBy(mgr).
			For(w, builder.WithPredicates(predicate.Or(predicate.GenerationChangedPredicate{}, pause.Predicate()))).
			WatchesRawSource(c.Watch(mgr.GetCache(), c.Mapper(w))).
			Complete(reconcile.AsReconciler(mgr.GetClient(), reconcileFunc(func(ctx context.Context, w *testkind.Widget) error {
				state, err := c.Check(ctx, w)
				last.Store(int64(state))
				return err
			})))
	})
	await := func(want pause.State) {
		t.Helper()
		testenv.Eventually(t, "the state", want, func() pause.State { return pause.State(last.Load()) })
	}
	await(pause.Paused)
	k.Unannotate(w, paused)
	await(pause.ClusterPaused)
	k.Merge(cluster, `{"spec":{"paused":false}}`)
	await(pause.Active)
	k.Remove(cluster)
	await(pause.ClusterMissing)
}

type reconcileFunc func(context.Context, *testkind.Widget) error

func (f reconcileFunc) Reconcile(ctx context.Context, w *testkind.Widget) (reconcile.Result, error) {
	return reconcile.Result{}, f(ctx, w)
}

// A version that is no longer served answers 404 for Clusters that exist.
func TestUnservedVersionIsNotMissing(t *testing.T) {
	own := testenv.Shared{Options: testkind.Install}
	s := own.Get(t)
	t.Cleanup(func() { testenv.Must(t, s.Stop()) })
	scheme := testkind.Scheme("v1beta1")
	testenv.Must(t, apiextensionsv1.AddToScheme(scheme))
	k := s.Kube(t, scheme)
	k.Add(&testkind.Cluster{ObjectMeta: k.Meta("c")})

	crd := testenv.Live(k, testkind.CRD("cluster.x-k8s.io", "Cluster", ""))
	crd.Spec.Versions[1].Served = false
	testenv.Must(t, k.Update(t.Context(), crd))

	c, w := checker(t, pause.Config{Client: k, APIReader: k}), widget("c")
	w.Namespace = k.Namespace
	var err error
	testenv.Eventually(t, "the state", pause.Unknown, func() (state pause.State) {
		state, err = c.Check(t.Context(), w)
		return state
	})
	testenv.Equal(t, "class", errclass.Unknown, errclass.Of(err))
}
