package bench_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/annotations"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// BenchmarkSteady is a pass over an object that has its finalizer, with Cluster
// API's own Cluster type in a manager's cache.
func BenchmarkSteady(b *testing.B) {
	withClusters := func() *runtime.Scheme {
		s := testkind.Scheme()
		testenv.Must(b, clusterv1.AddToScheme(s))
		return s
	}
	k, requests := server.Get(b).Kube(b, withClusters()), &testenv.Requests{}
	k.Add(&clusterv1.Cluster{ObjectMeta: k.Meta("cluster")})
	mgr := managed(k, requests)
	c := mgr.GetClient()
	measure := func(name string, labels map[string]string, run pass) {
		b.Run(name, func(b *testing.B) {
			w, ctx := &testkind.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: k.Namespace, GenerateName: "w", Labels: labels}}, b.Context()
			k.Add(w)
			for range 2 { // They store the finalizer, and start the informer.
				testenv.Must(b, run(ctx, w))
				w = testenv.Live(k, w)
			}
			requests.Take()
			b.ReportAllocs()
			for b.Loop() {
				if err := run(ctx, w); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(len(requests.Methods())), "requests")
		})
	}
	for _, p := range peers {
		measure("unlinked/"+p.name, nil, p.make(b, c, mgr.GetAPIReader()))
	}
	linked, ensure := map[string]string{clusterv1.ClusterNameLabel: "cluster"}, peers[len(peers)-1].make(b, c, nil)
	measure("linked/safedelete", linked, peers[0].make(b, c, mgr.GetAPIReader()))
	measure("linked/cluster-api", linked, func(ctx context.Context, w *testkind.Widget) error {
		cluster, err := util.GetClusterFromMetadata(ctx, c, w.ObjectMeta)
		if err != nil || annotations.IsPaused(cluster, w) {
			return errors.Join(err, errors.New("not active"))
		}
		return ensure(ctx, w)
	})
}

func BenchmarkClassify(b *testing.B) {
	err := error(apierrors.NewNotFound(schema.GroupResource{Resource: "secrets"}, "name"))
	for range 3 {
		err = fmt.Errorf("wrapped: %w", err)
	}
	for name, isNotFound := range map[string]func(error) bool{
		"errclass.Of":          func(err error) bool { return errclass.Of(err) == errclass.NotFound },
		"apierrors.IsNotFound": apierrors.IsNotFound,
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if !isNotFound(err) {
					b.Fatal("not classified")
				}
			}
		})
	}
}
