package bench_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// family is a deleted parent with provisioned members. Each has one resource,
// which takes one cloud call to delete.
type family struct {
	*testenv.Kube
	parent     *testkind.Parent
	members    []*testkind.Widget
	siblings   *finalize.Siblings[*testkind.Parent, *testkind.Widget]
	mgr        manager.Manager
	latency    time.Duration
	requests   testenv.Requests
	cloudCalls atomic.Int64
	// onFirstCall runs in the middle of the teardown.
	onFirstCall func()
}

func newFamily(b *testing.B, size int, latency time.Duration) *family {
	f := &family{Kube: server.Get(b).Kube(b, scheme), latency: latency, onFirstCall: func() {}}
	f.parent = &testkind.Parent{ObjectMeta: f.Meta("parent")}
	f.parent.Finalizers = []string{finalizer}
	f.Add(f.parent)
	var creating errgroup.Group
	creating.SetLimit(16)
	for i := range size {
		w := &testkind.Widget{ObjectMeta: f.Meta(fmt.Sprint("w", i))}
		w.Finalizers, w.OwnerReferences = []string{finalizer}, f.OwnerRef(f.parent)
		f.members = append(f.members, w)
		creating.Go(func() error { return f.Create(b.Context(), w) })
	}
	testenv.Must(b, creating.Wait())
	f.Remove(f.parent)
	f.parent = testenv.Live(f.Kube, f.parent)

	f.mgr = managed(f.Kube, &f.requests)
	members, err := finalize.New(finalize.Config[*testkind.Widget]{
		Name: finalizer, Client: f.mgr.GetClient(), APIReader: f.mgr.GetAPIReader(),
		Plan: func(context.Context, *testkind.Widget) ([]finalize.Step, error) {
			return []finalize.Step{{Name: "endpoint", Immediate: true, Delete: f.deleteInCloud}}, nil
		},
	})
	testenv.Must(b, err)
	f.siblings, err = finalize.NewSiblings(members, finalize.SiblingsConfig[*testkind.Parent, *testkind.Widget]{})
	testenv.Must(b, err)
	// A controller's informers have listed both kinds before its first pass.
	for _, kind := range []client.Object{&testkind.Parent{}, &testkind.Widget{}} {
		_, err := f.mgr.GetCache().GetInformer(b.Context(), kind)
		testenv.Must(b, err)
	}
	f.requests.Take()
	return f
}

func (f *family) deleteInCloud(context.Context) error {
	if f.cloudCalls.Add(1) == 1 {
		f.onFirstCall()
	}
	time.Sleep(f.latency)
	return nil
}

func (f *family) teardown() time.Duration {
	start := time.Now()
	if out := f.siblings.TeardownFirst(f.T.Context(), f.parent); !out.Released() {
		f.T.Fatal(out.Message())
	}
	return time.Since(start)
}

// serialLoop is the teardown that providers write by hand.
func (f *family) serialLoop() time.Duration {
	ctx, start, list := f.T.Context(), time.Now(), &testkind.List[testkind.Widget]{}
	testenv.Must(f.T, f.List(ctx, list, client.InNamespace(f.Namespace)))
	for i := range list.Items {
		testenv.Must(f.T, f.deleteInCloud(ctx))
		controllerutil.RemoveFinalizer(&list.Items[i], finalizer)
		testenv.Must(f.T, f.Update(ctx, &list.Items[i]))
	}
	controllerutil.RemoveFinalizer(f.parent, finalizer)
	testenv.Must(f.T, f.Update(ctx, f.parent))
	return time.Since(start)
}

func BenchmarkSiblingsSpeedup(b *testing.B) {
	var serial, ours time.Duration
	for range b.N {
		serial += newFamily(b, 200, 50*time.Millisecond).serialLoop()
		ours += newFamily(b, 200, 50*time.Millisecond).teardown()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(serial.Seconds()/float64(b.N), "s-serial")
	b.ReportMetric(ours.Seconds()/float64(b.N), "s-teardown")
	b.ReportMetric(float64(serial)/float64(ours), "times-faster")
}

func BenchmarkSiblingsCost(b *testing.B) {
	for _, reconciled := range []bool{false, true} {
		for _, size := range []int{100, 1000} {
			b.Run(fmt.Sprintf("members=%d/reconciled=%t", size, reconciled), func(b *testing.B) {
				var requests, calls int
				for range b.N {
					f := newFamily(b, size, 0)
					if reconciled {
						f.onFirstCall = f.reconcileMembers
					}
					f.teardown()
					requests, calls = requests+len(f.requests.Methods()), calls+int(f.cloudCalls.Load())
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(requests)/float64(b.N*size), "requests/member")
				b.ReportMetric(float64(calls)/float64(b.N*size), "cloud-calls/member")
			})
		}
	}
}

func BenchmarkStuckMemberPoll(b *testing.B) {
	const polls = 8
	var requests, calls int
	for range b.N {
		f := newCloudFamily(b, 1000)
		f.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
			if call.Op == testcloud.Delete && call.Resource == "w500 endpoint" {
				return testcloud.ErrInUse
			}
			return nil
		})
		pass := f.siblingsPass()
		f.runPasses(pass, 1)
		f.cloud.TakeCalls()
		f.requests.Take()
		f.runPasses(pass, polls)
		requests, calls = requests+len(f.requests.Methods()), calls+len(f.cloud.TakeCalls())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(requests)/float64(b.N*polls), "requests/poll")
	b.ReportMetric(float64(calls)/float64(b.N*polls), "cloud-calls/poll")
}

func (f *family) reconcileMembers() {
	for _, w := range f.members {
		out := f.siblings.ReconcileMember(f.T.Context(), w, func(context.Context, *testkind.Parent, *testkind.Widget) (reconcile.Result, error) {
			return reconcile.Result{}, errors.New("provisioned during the teardown")
		})
		if out.Reason() != "WaitingForParent" {
			f.T.Error(out.Message())
		}
	}
}

func BenchmarkSiblingsScale(b *testing.B) {
	var took, allocated [2]float64
	for range b.N {
		for i, size := range []int{1000, 10_000} {
			f := newFamily(b, size, 0)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			took[i] += f.teardown().Seconds() / float64(b.N)
			runtime.ReadMemStats(&after)
			allocated[i] += float64(after.TotalAlloc-before.TotalAlloc) / 1e6 / float64(b.N)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took[0], "s-1k")
	b.ReportMetric(took[1], "s-10k")
	b.ReportMetric(allocated[0], "MB-1k")
	b.ReportMetric(allocated[1], "MB-10k")
	b.ReportMetric(took[1]/took[0], "time-ratio")
	b.ReportMetric(allocated[1]/allocated[0], "memory-ratio")
}
