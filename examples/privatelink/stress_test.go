package privatelink_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

var (
	lifecycles = flag.Int("lifecycles", 60, "parents that the stress test creates and deletes")
	seed       = flag.Uint64("seed", 1, "seed of the stress test's choices")
)

// TestStress has users create and delete parents and members at random, while
// one cloud call in ten fails, before or after its effect, and the manager restarts.
func TestStress(t *testing.T) {
	s := fullServer.Get(t)
	s.NeedControllers(t)
	w := newWorld(t, s)
	w.Remove(w.parent)

	var mu sync.Mutex
	dice, faults := rand.New(rand.NewPCG(*seed, 0)), 0
	w.cloud.Intercept(func(_ memcloud.Call, do func() error) error {
		mu.Lock()
		roll := dice.IntN(20)
		if roll < 2 {
			faults++
		}
		mu.Unlock()
		switch roll {
		case 0:
			_ = do() // The reply is lost.
		case 1:
		default:
			return do()
		}
		return memcloud.NewError(http.StatusServiceUnavailable)
	})

	const users, restartEvery = 20, 25
	var next atomic.Int64
	finished := make(chan error)
	stop, restarts := w.start(), 0
	for range users {
		go func() {
			for i := next.Add(1); i <= int64(*lifecycles); i = next.Add(1) {
				finished <- w.lifecycle(t.Context(), fmt.Sprintf("p%d.x", i), rand.New(rand.NewPCG(*seed, uint64(i))))
			}
		}()
	}
	for i := 1; i <= *lifecycles; i++ {
		if err := <-finished; err != nil {
			t.Error(err)
		}
		if i%restartEvery == 0 {
			stop()
			stop, restarts = w.start(), restarts+1
		}
	}

	testenv.Eventually(t, "the members to go", 0, func() int {
		list := &infrav1.PrivateEndpointList{}
		testenv.Must(t, w.List(t.Context(), list, client.InNamespace(w.Namespace)))
		return len(list.Items)
	})
	stop()
	testenv.Equal(t, "the cloud", nil, w.inventory())
	endpoints := w.cloud.Count(memcloud.Create, "endpoint")
	testenv.Equal(t, "most parents got as far as an endpoint", true, endpoints > *lifecycles/2)
	t.Logf("seed %d: %d lifecycles, %d endpoint creates, %d cloud calls, %d faults, %d restarts",
		*seed, *lifecycles, endpoints, len(w.cloud.Calls()), faults, restarts)
}

// lifecycle runs one parent. The names of all its resources start with its own.
func (w *world) lifecycle(ctx context.Context, name string, rng *rand.Rand) error {
	until := func(done func() bool) error {
		return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 3*time.Minute, true, func(context.Context) (bool, error) { return done(), nil })
	}
	resources := func() []string {
		return slices.DeleteFunc(w.inventory(), func(item string) bool { return !strings.Contains(item, " "+name) })
	}
	parent := &infrav1.HostedControlPlane{ObjectMeta: w.Meta(name)}
	if err := w.Create(ctx, parent); err != nil {
		return err
	}
	var members []client.Object
	created := 0
	create := func() error {
		created++
		e := &infrav1.PrivateEndpoint{ObjectMeta: w.Meta(fmt.Sprint(name, created))}
		e.OwnerReferences = w.OwnerRef(parent)
		members = append(members, e)
		return w.Create(ctx, e)
	}
	for range 2 + rng.IntN(7) {
		var err error
		switch roll := rng.IntN(5); {
		case len(members) == 0 || roll < 2:
			err = create()
		case roll == 2:
			i := rng.IntN(len(members))
			err = w.Delete(ctx, members[i])
			members = slices.Delete(members, i, i+1)
		default: // Let one member get as far as its endpoint; the others are at any stage.
			endpoint := "endpoint " + members[rng.IntN(len(members))].GetName()
			err = until(func() bool { return slices.Contains(resources(), endpoint) })
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	policy := []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground}[rng.IntN(2)]
	if err := w.Delete(ctx, parent, client.PropagationPolicy(policy)); err != nil {
		return err
	}
	if rng.IntN(4) == 0 { // A latecomer.
		if err := create(); err != nil {
			return err
		}
	}
	if until(func() bool {
		err := w.Get(ctx, client.ObjectKeyFromObject(parent), parent)
		return err != nil && client.IgnoreNotFound(err) == nil
	}) != nil {
		return fmt.Errorf("%s is stuck: %v %v", name, parent.Finalizers, parent.Status.Conditions)
	}
	if left := resources(); len(left) > 0 {
		return fmt.Errorf("%s is gone, and left %v", name, left)
	}
	return nil
}
