package bench_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/cluster-api/util/finalizers"
	"sigs.k8s.io/cluster-api/util/patch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	crfinalizer "sigs.k8s.io/controller-runtime/pkg/finalizer"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// pass is the finalizer handling of one reconcile, with nothing to clean up.
type pass func(context.Context, *testkind.Widget) error

type peer struct {
	name string
	make func(b *testing.B, cached client.Client, live client.Reader) pass
}

var peers = []peer{
	{"safedelete", func(b *testing.B, c client.Client, live client.Reader) pass {
		f, err := finalize.New(finalize.Config[*testkind.Widget]{
			Name: finalizer, Client: c, APIReader: live,
			Plan: func(context.Context, *testkind.Widget) ([]finalize.Step, error) { return nil, nil },
		})
		testenv.Must(b, err)
		clock := testenv.NewClock()
		ctx := clock.Context(b.Context()) // Made in each pass, it would count as the library's allocation.
		return func(_ context.Context, w *testkind.Widget) error {
			clock.Sleep(time.Second) // Deletions in quick succession would wait, to share one look at the CRDs.
			_, err := f.Guard(ctx, w).Result()
			return err
		}
	}},
	{"controllerutil", func(_ *testing.B, c client.Client, _ client.Reader) pass {
		return func(ctx context.Context, w *testkind.Widget) error {
			edit := controllerutil.AddFinalizer
			if w.DeletionTimestamp != nil {
				edit = controllerutil.RemoveFinalizer
			}
			if !edit(w, finalizer) {
				return nil
			}
			return c.Update(ctx, w)
		}
	}},
	{"pkg-finalizer", func(b *testing.B, c client.Client, _ client.Reader) pass {
		all := crfinalizer.NewFinalizers()
		testenv.Must(b, all.Register(finalizer, nothing{}))
		return func(ctx context.Context, w *testkind.Widget) error {
			if result, err := all.Finalize(ctx, w); err != nil || !result.Updated {
				return err
			}
			return c.Update(ctx, w)
		}
	}},
	{"cluster-api", func(_ *testing.B, c client.Client, _ client.Reader) pass {
		return func(ctx context.Context, w *testkind.Widget) error {
			if _, err := finalizers.EnsureFinalizer(ctx, c, w, finalizer); err != nil || w.DeletionTimestamp == nil {
				return err
			}
			helper, err := patch.NewHelper(w, c)
			controllerutil.RemoveFinalizer(w, finalizer)
			return errors.Join(err, helper.Patch(ctx, w))
		}
	}},
}

type nothing struct{}

func (nothing) Finalize(context.Context, client.Object) (crfinalizer.Result, error) {
	return crfinalizer.Result{}, nil
}

const foreign = "example.com/foreign"

// interleavings get in once between the read and the write, for the add and for the removal.
var interleavings = []struct {
	name   string
	linked bool
	do     func(*testenv.Kube, *testkind.Widget)
}{
	{"quiet", false, func(*testenv.Kube, *testkind.Widget) {}},
	{"quiet-linked", true, func(*testenv.Kube, *testkind.Widget) {}},
	{"status-changed", false, func(k *testenv.Kube, w *testkind.Widget) { k.MergeStatus(w, `{"id":"`+w.ResourceVersion+`"}`) }},
	{"foreign-finalizer", false, func(k *testenv.Kube, w *testkind.Widget) {
		if w.DeletionTimestamp == nil { // The API server allows no new one after that.
			k.Merge(w, `{"metadata":{"finalizers":["`+foreign+`"]}}`)
		}
	}},
}

// BenchmarkLifecycle adds and removes a finalizer on 100 objects. A pass that
// loses a race is run again on a fresh object; that read counts as a request.
func BenchmarkLifecycle(b *testing.B) {
	const objects = 100
	for _, in := range interleavings {
		for _, p := range peers {
			b.Run(in.name+"/"+p.name, func(b *testing.B) {
				k, requests := server.Get(b).Kube(b, scheme), &testenv.Requests{}
				k.Add(&testkind.Cluster{ObjectMeta: k.Meta("cluster")})
				mgr := managed(k, requests)
				run := p.make(b, mgr.GetClient(), mgr.GetAPIReader())
				testenv.Must(b, mgr.GetClient().Get(b.Context(), client.ObjectKey{Namespace: k.Namespace, Name: "cluster"}, &testkind.Cluster{}))
				requests.Take()

				var took time.Duration
				lost := 0
				for i := range objects * b.N {
					w := &testkind.Widget{ObjectMeta: k.Meta(fmt.Sprint("w", i))}
					if in.linked {
						w.Spec.ClusterName = "cluster"
					}
					half := func() {
						view := testenv.Live(k, w)
						in.do(k, view)
						start := time.Now()
						err := run(b.Context(), view)
						if apierrors.IsConflict(err) {
							testenv.Must(b, mgr.GetAPIReader().Get(b.Context(), client.ObjectKeyFromObject(w), view))
							err = run(b.Context(), view)
						}
						took += time.Since(start)
						testenv.Must(b, err)
					}
					k.Add(w)
					half()
					stored := testenv.Live(k, w).Finalizers
					testenv.Equal(b, "added", true, slices.Contains(stored, finalizer))
					k.Remove(w)
					half()
					if exists := k.Exists(w); exists {
						testenv.Equal(b, "finalizers at the end", []string{foreign}, testenv.Live(k, w).Finalizers)
					} else if in.name == "foreign-finalizer" {
						lost++
					}
				}
				n, methods := float64(objects*b.N), requests.Methods()
				all := len(methods)
				writes := len(slices.DeleteFunc(methods, func(method string) bool { return method == "GET" }))
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(writes)/n, "writes")
				b.ReportMetric(float64(all-writes)/n, "reads")
				b.ReportMetric(100*float64(lost)/n, "%foreign-lost")
				b.ReportMetric(took.Seconds()*1000/n, "ms")
			})
		}
	}
}
