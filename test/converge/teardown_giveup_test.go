package converge_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestTeardownForgetsGivingUp(t *testing.T) {
	t.Parallel()
	t.Run("retain is withdrawn/giving-up-is-not-remembered", func(t *testing.T) {
		const deletionPolicy = "safedelete/deletion-policy"
		f := newFamily(t)
		f.provision("parent", 3)
		everything := f.cloud.Inventory()
		paused := f.members[2] // It holds the parent while the others are given up.
		f.Annotate(paused, capi.PausedAnnotation, "true")
		f.Annotate(f.parent, deletionPolicy, "retain")
		f.start()
		f.Remove(f.parent)

		f.heldTeardown()
		f.heldTeardown()
		testenv.Equal(t, "the cloud", everything, f.cloud.Inventory())

		f.Annotate(f.parent, deletionPolicy, "delete")
		f.Unannotate(paused, capi.PausedAnnotation)
		f.finishTeardown()
	})

	t.Run("another account in a last look/giving-up-is-not-remembered", func(t *testing.T) {
		f := newFamily(t)
		f.provision("parent", 2)
		done, waiting := f.members[0], f.members[1]
		f.cloud.AddSlow(30*time.Second, f.endpointOf(waiting))
		credentials := &familyCredentials{family: f, swapAt: f.recordOf(done)}
		f.config.Account, f.siblingsConfig.Account = credentials.account, oneAccount
		f.config.Plan = credentials.plan
		f.siblingsConfig.Parallelism = 1
		f.start()
		f.record(f.members...)
		f.Remove(f.parent)
		f.heldTeardown()

		// Only the last look can find this record, and it looks in the wrong account.
		f.cloud.Add(f.recordOf(done))
		f.clock.Sleep(time.Minute)
		credentials.armed.Store(true)
		f.heldTeardown()
		out := f.heldTeardown()
		testenv.Equal(t, "the reason", "WrongAccount", out.Reason())

		credentials.wrong.Store(false)
		f.finishTeardown()
	})
}

func oneAccount(context.Context, *parent) (string, error) { return "ours", nil }

// record gives members the passes that store their records, which have their accounts.
func (f *family) record(members ...*widget) {
	f.T.Helper()
	provision := func(context.Context, *parent, *widget) (reconcile.Result, error) { return reconcile.Result{}, nil }
	for _, member := range members {
		testenv.Eventually(f.T, "the reason", "", func() string {
			return f.siblings.ReconcileMember(f.ctx, testenv.Live(f.Kube, member), provision).Reason()
		})
	}
}

// familyCredentials lead to the family's account until they are swapped for
// those of an empty one. Once armed, that happens at the next look at swapAt.
type familyCredentials struct {
	family       *family
	swapAt       string
	armed, wrong atomic.Bool
}

func (c *familyCredentials) account(context.Context, *widget) (string, error) {
	if c.wrong.Load() {
		return "empty", nil
	}
	return "ours", nil
}

func (c *familyCredentials) plan(_ context.Context, member *widget) ([]finalize.Step, error) {
	return []finalize.Step{
		c.step("record", c.family.recordOf(member)),
		c.step("endpoint", c.family.endpointOf(member)),
	}, nil
}

func (c *familyCredentials) step(name, resource string) finalize.Step {
	step := c.family.cloud.Step(name, resource)
	step.Observe = func(ctx context.Context) (finalize.Presence, error) {
		if resource == c.swapAt && c.armed.Swap(false) {
			c.wrong.Store(true)
		}
		if c.wrong.Load() {
			return finalize.Absent, nil
		}
		return c.family.cloud.Observe(ctx, resource)
	}
	return step
}
