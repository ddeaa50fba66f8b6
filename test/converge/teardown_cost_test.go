package converge_test

import (
	"context"
	"fmt"
	"math"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestTeardownPollCost(t *testing.T) {
	t.Parallel()
	t.Run("stuck-member-poll-is-cheap", func(t *testing.T) {
		f := newFamily(t)
		f.provision("parent", 1000)
		stuck := f.members[500]
		f.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
			if call.Op == testcloud.Delete && call.Resource == f.endpointOf(stuck) {
				return testcloud.ErrInUse
			}
			return nil
		})
		f.start()
		f.Remove(f.parent)

		f.heldTeardown()
		testenv.Equal(t, "the cloud", []string{f.zoneOf(f.parent), f.endpointOf(stuck)}, f.cloud.Inventory())
		f.cloud.TakeCalls()
		f.requests.Take()

		// Together these polls outlast a live list that is kept for a while.
		for poll := 1; poll <= 8; poll++ {
			out := f.heldTeardown()
			calls, requests := len(f.cloud.TakeCalls()), len(f.requests.Methods())
			if calls < 1 || calls > 10 || requests > 10 {
				t.Fatalf("poll %d made %d cloud calls and %d requests, want 1 to 10 calls and at most 10 requests", poll, calls, requests)
			}
			testenv.Contains(t, "the message", out.Message(), "1 of 1000", stuck.Name, "endpoint")
		}

		f.cloud.Intercept(nil)
		f.finishTeardown()
	})
}

func TestTeardownOfManyParents(t *testing.T) {
	t.Parallel()
	t.Run("many-parents-are-linear", func(t *testing.T) {
		few := newFamily(t).tearDownTogether(25, math.MaxInt64)
		many := newFamily(t).tearDownTogether(250, 15*few)
		t.Logf("25 parents read %d bytes, and 250 read %d", few, many)
	})
}

// tearDownTogether deletes parents of one member each, then tears them all down.
// It returns the bytes that this read, and ends the test once they exceed the budget.
func (f *family) tearDownTogether(count int, budget int64) int64 {
	f.T.Helper()
	var parents []*parent
	for i := range count {
		parents = append(parents, f.newParent(fmt.Sprintf("parent%03d", i)))
	}
	familyCreateAll(f.Kube, parents)
	var members []*widget
	for _, p := range parents {
		members = append(members, f.newMember(p, 0))
	}
	familyCreateAll(f.Kube, members)
	f.start()
	familyRemoveAll(f.Kube, parents)
	f.awaitCache()

	f.requests.BytesRead.Store(0)
	for i, p := range parents {
		view := &parent{}
		testenv.Must(f.T, f.cache.Get(f.ctx, client.ObjectKeyFromObject(p), view))
		f.clock.Sleep(time.Second / 4) // Looks at the CRDs are paced.
		out := f.siblings.TeardownFirst(f.process, view)
		if !out.Released() {
			f.T.Fatalf("%s is held: %s", p.Name, out.Message())
		}
		if read := f.requests.BytesRead.Load(); read > budget {
			f.T.Fatalf("the first %d of %d teardowns read %d bytes, want at most %d for all", i+1, count, read, budget)
		}
	}
	testenv.Equal(f.T, "the cloud", nil, f.cloud.Inventory())
	testenv.Equal(f.T, "members with the finalizer", 0, f.countHeldMembers())
	testenv.Equal(f.T, "stored parents", 0, len(f.listLive("Parent")))
	return f.requests.BytesRead.Load()
}
