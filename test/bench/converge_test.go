package bench_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// callLatency is real time, so that the calls of members overlap.
const callLatency = time.Millisecond

func BenchmarkTeardownRateLimited(b *testing.B) {
	// A pass is served at most the burst, so this is over twice the passes that the calls need.
	maxPasses := func(size int) int { return 20 + size/5 }
	compareTeardowns(b, maxPasses, func(cloud *testcloud.Cloud) {
		cloud.Limit(100, 20)
		cloud.Intercept(func(context.Context, testcloud.Call) error {
			time.Sleep(callLatency)
			return nil
		})
	})
}

func BenchmarkTeardownRandomFailures(b *testing.B) {
	maxPasses := func(int) int { return 50 }
	compareTeardowns(b, maxPasses, func(cloud *testcloud.Cloud) {
		var mu sync.Mutex
		dice := rand.New(rand.NewPCG(1, 0))
		cloud.Intercept(func(context.Context, testcloud.Call) error {
			time.Sleep(callLatency)
			mu.Lock()
			defer mu.Unlock()
			if dice.IntN(10) == 0 {
				return testcloud.ErrOutage
			}
			return nil
		})
	})
}

// compareTeardowns runs Siblings and a hand-written loop, each on a cloud with the same trouble.
func compareTeardowns(b *testing.B, maxPasses func(size int) int, addTrouble func(*testcloud.Cloud)) {
	for _, size := range []int{150, 1500} {
		for _, contender := range []struct {
			name    string
			newPass func(*cloudFamily) teardownPass
		}{
			{"safedelete", (*cloudFamily).siblingsPass},
			{"handwritten", (*cloudFamily).handwrittenPass},
		} {
			b.Run(fmt.Sprintf("members=%d/%s", size, contender.name), func(b *testing.B) {
				var served, passes, left int
				for range b.N {
					f := newCloudFamily(b, size)
					addTrouble(f.cloud)
					passes += f.runPasses(contender.newPass(f), maxPasses(size))
					served += f.servedCalls()
					left += len(f.cloud.Inventory())
				}
				minimum := 3 * (2*size + 1) // Observe, Delete and Observe, for each resource.
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(served)/float64(b.N*minimum), "calls/minimum")
				b.ReportMetric(float64(passes)/float64(b.N), "passes")
				b.ReportMetric(float64(left)/float64(b.N), "resources-left")
			})
		}
	}
}

// cloudFamily is a family with two resources for each member, and a zone that they share.
type cloudFamily struct {
	*family
	clock *testenv.Clock
	cloud *testcloud.Cloud
}

// teardownPass runs one pass, and says when to come back unless it released the parent.
type teardownPass func(ctx context.Context) (released bool, requeueAfter time.Duration)

func newCloudFamily(b *testing.B, size int) *cloudFamily {
	clock := testenv.NewClock()
	f := &cloudFamily{family: newFamily(b, size, 0), clock: clock, cloud: testcloud.New(clock.Now)}
	f.cloud.Add("zone")
	for _, w := range f.members {
		f.cloud.Add(w.Name+" record", w.Name+" endpoint")
	}
	return f
}

// runPasses returns how many passes it ran.
func (f *cloudFamily) runPasses(pass teardownPass, maxPasses int) int {
	ctx := f.clock.Context(f.T.Context())
	for passes := 1; passes <= maxPasses; passes++ {
		released, requeueAfter := pass(ctx)
		if released {
			testenv.Equal(f.T, "the cloud after the release", nil, f.cloud.Inventory())
			return passes
		}
		f.clock.Sleep(requeueAfter)
	}
	return maxPasses
}

func (f *cloudFamily) servedCalls() (served int) {
	for _, call := range f.cloud.TakeCalls() {
		if !call.Refused {
			served++
		}
	}
	return served
}

func (f *cloudFamily) siblingsPass() teardownPass {
	members, err := finalize.New(finalize.Config[*testkind.Widget]{
		Name: finalizer, Client: f.mgr.GetClient(), APIReader: f.mgr.GetAPIReader(),
		Plan: func(_ context.Context, w *testkind.Widget) ([]finalize.Step, error) {
			return []finalize.Step{f.cloud.Step("record", w.Name+" record"), f.cloud.Step("endpoint", w.Name+" endpoint")}, nil
		},
	})
	testenv.Must(f.T, err)
	siblings, err := finalize.NewSiblings(members, finalize.SiblingsConfig[*testkind.Parent, *testkind.Widget]{
		Shared: func(context.Context, *testkind.Parent) ([]finalize.Step, error) {
			return []finalize.Step{f.cloud.Step("zone", "zone")}, nil
		},
	})
	testenv.Must(f.T, err)
	return func(ctx context.Context) (bool, time.Duration) {
		out := siblings.TeardownFirst(ctx, f.parent)
		result, _ := out.Result()
		return out.Released(), cmp.Or(result.RequeueAfter, time.Second) // An error has no delay of its own.
	}
}

// handwrittenPass cleans every sibling, then the zone, and releases if none of
// that failed. It has the parallelism and the poll that are the library's defaults.
func (f *cloudFamily) handwrittenPass() teardownPass {
	const parallelism, poll = 16, 5 * time.Second
	return func(ctx context.Context) (bool, time.Duration) {
		list := &testkind.List[testkind.Widget]{}
		testenv.Must(f.T, f.List(ctx, list, client.InNamespace(f.Namespace)))
		var cleaning errgroup.Group
		cleaning.SetLimit(parallelism)
		for _, w := range list.Items {
			cleaning.Go(func() error {
				if err := f.removeByHand(ctx, w.Name+" record"); err != nil {
					return err
				}
				return f.removeByHand(ctx, w.Name+" endpoint")
			})
		}
		if err := cleaning.Wait(); err != nil {
			return false, poll
		}
		if err := f.removeByHand(ctx, "zone"); err != nil {
			return false, poll
		}
		for i := range list.Items {
			controllerutil.RemoveFinalizer(&list.Items[i], finalizer)
			testenv.Must(f.T, f.Update(ctx, &list.Items[i]))
		}
		controllerutil.RemoveFinalizer(f.parent, finalizer)
		testenv.Must(f.T, f.Update(ctx, f.parent))
		return true, 0
	}
}

// removeByHand returns nil once it has seen that the resource is gone.
func (f *cloudFamily) removeByHand(ctx context.Context, resource string) error {
	presence, err := f.cloud.Observe(ctx, resource)
	if err != nil || presence == finalize.Absent {
		return err
	}
	if err := f.cloud.Delete(ctx, resource); err != nil {
		return err
	}
	presence, err = f.cloud.Observe(ctx, resource)
	if err != nil || presence == finalize.Absent {
		return err
	}
	return fmt.Errorf("%s is still there", resource)
}
