package privatelink_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

var (
	lifecycles = flag.Int("lifecycles", 60, "parents that the stress test creates and deletes")
	seed       = flag.Uint64("seed", 1, "seed of the stress test's choices")
)

// stress is a world whose cloud is unreliable, and whose deletes are checked against pauses.
type stress struct {
	*world
	trouble *trouble
	pauses  *pauseWatch
}

// TestStress has users create, pause and delete parents, members and their
// Secrets at random. Meanwhile the cloud throttles, one call in ten fails before
// or after its effect, another writer changes statuses, and the manager restarts.
func TestStress(t *testing.T) {
	server := fullServer.Get(t)
	server.NeedControllers(t)
	s := &stress{world: newWorld(t, server), trouble: newTrouble(*seed), pauses: newPauseWatch()}
	s.Remove(s.parent)
	s.cloud.Intercept(func(call memcloud.Call, do func() error) error {
		if call.Op == memcloud.Delete {
			s.pauses.deleteBegins(call)
		}
		return s.trouble.serve(do)
	})

	const users, restartEvery = 20, 25
	var next atomic.Int64
	finished := make(chan error)
	stop, restarts := s.start(), 0
	for range users {
		go func() {
			for i := next.Add(1); i <= int64(*lifecycles); i = next.Add(1) {
				l := &lifecycle{stress: s, name: fmt.Sprintf("p%d.x", i), rng: rand.New(rand.NewPCG(*seed, uint64(i)))}
				finished <- l.run(t.Context())
			}
		}()
	}
	for i := 1; i <= *lifecycles; i++ {
		if err := <-finished; err != nil {
			t.Error(err)
		}
		if i%restartEvery == 0 {
			stop()
			stop, restarts = s.start(), restarts+1
		}
	}

	endpoints := s.cloud.Count(memcloud.Create, "endpoint")
	longPauses, lateDeletes := s.pauses.report()
	t.Logf("seed %d: %d lifecycles, %d endpoint creates, %d cloud calls, %d faults, %d throttled, %d long pauses, %d restarts",
		*seed, *lifecycles, endpoints, len(s.cloud.Calls()), s.trouble.faults.Load(), s.trouble.throttled.Load(), longPauses, restarts)
	testenv.Equal(t, "most parents got as far as an endpoint", true, endpoints > *lifecycles/2)
	testenv.Equal(t, "deletes that began long after a pause", nil, lateDeletes)

	testenv.Eventually(t, "the members to go", 0, func() int {
		list := &infrav1.PrivateEndpointList{}
		testenv.Must(t, s.List(t.Context(), list, client.InNamespace(s.Namespace)))
		return len(list.Items)
	})
	// The Secrets that were not deleted with their parents must lose the finalizer without that nudge.
	// One that a parent has taken over is looked at once a minute.
	testenv.EventuallyWithin(t, 2*time.Minute, "the Secrets to be released", nil, func() (held []string) {
		for _, secret := range s.secrets() {
			if len(secret.Finalizers) > 0 {
				held = append(held, secret.Name)
			}
		}
		return held
	})
	testenv.Must(t, s.DeleteAllOf(t.Context(), &corev1.Secret{}, client.InNamespace(s.Namespace)))
	testenv.Eventually(t, "the Secrets to go", 0, func() int { return len(s.secrets()) })
	stop()
	testenv.Equal(t, "the cloud", nil, s.inventory())
}

func (s *stress) secrets() []corev1.Secret {
	s.T.Helper()
	list := &corev1.SecretList{}
	testenv.Must(s.T, s.List(s.T.Context(), list, client.InNamespace(s.Namespace)))
	return list.Items
}
