package converge_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestTeardownsLastLook(t *testing.T) {
	t.Parallel()
	t.Run("while a member waits/resource-returns-before-release", func(t *testing.T) {
		f := newFamily(t)
		f.provision("parent", 2)
		done, waiting := f.members[0], f.members[1]
		f.cloud.AddSlow(30*time.Second, f.endpointOf(waiting))
		f.start()
		f.Remove(f.parent)

		f.heldTeardown()
		f.cloud.TakeCalls()
		f.heldTeardown()
		repeats := f.takeCalls(func(call testcloud.Call) bool { return strings.HasPrefix(call.Resource, done.Name) })
		testenv.Equal(t, "a poll's calls about the member that is done", 0, repeats)

		f.cloud.Add(f.recordOf(done))
		f.finishTeardown()
		var deleted []string
		for _, call := range f.cloud.TakeCalls() {
			if call.Op == testcloud.Delete {
				deleted = append(deleted, call.Resource)
			}
		}
		testenv.Equal(t, "the last deletes", []string{f.zoneOf(f.parent), f.recordOf(done)}, deleted)
	})

	t.Run("an ID that has had its own last look/resource-returns-before-release", func(t *testing.T) {
		f := newFamily(t)
		f.provision("parent", 2)
		done, waiting := f.members[0], f.members[1]
		f.config.Plan = func(_ context.Context, member *widget) ([]finalize.Step, error) {
			ids := []string{f.recordOf(member), f.endpointOf(member)}
			return []finalize.Step{finalize.EachObserved("all of them", ids, f.cloud.Delete, f.cloud.Observe)}, nil
		}
		f.cloud.AddSlow(time.Second, f.endpointOf(done))
		f.cloud.AddSlow(time.Minute, f.endpointOf(waiting))
		f.start()
		f.Remove(f.parent)

		for range 3 {
			f.heldTeardown()
		}
		f.cloud.Add(f.recordOf(done))
		f.finishTeardown()
	})

	t.Run("while a shared step waits/resource-returns-before-release", func(t *testing.T) {
		f := newFamily(t)
		f.provision("parent", 2)
		f.cloud.AddSlow(30*time.Second, f.zoneOf(f.parent))
		f.start()
		f.Remove(f.parent)

		f.heldTeardown()
		f.heldTeardown()
		testenv.Equal(t, "the cloud", []string{f.zoneOf(f.parent)}, f.cloud.Inventory())

		f.cloud.Add(f.recordOf(f.members[0]))
		f.clock.Sleep(time.Minute) // The very next pass finds the zone gone.
		f.finishTeardown()
	})
}
