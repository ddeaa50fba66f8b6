package converge_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestTeardownUnderRateLimit(t *testing.T) {
	t.Parallel()
	t.Run("throttled-teardown-finishes", func(t *testing.T) {
		const (
			size      = 150
			resources = 2*size + 1
			needed    = 3 * resources
			budget    = needed * 3 / 2
			maxPasses = 100
		)
		f := newFamily(t)
		f.provision("parent", size)
		f.start()
		f.cloud.Limit(100, 20)
		f.Remove(f.parent)

		served := 0
		for pass := 1; ; pass++ {
			out := f.teardown()
			served += f.takeCalls(func(call testcloud.Call) bool { return !call.Refused })
			if served > budget || pass > maxPasses {
				t.Fatalf("%d of %d resources are left after %d passes and %d served calls, want none after at most %d calls",
					len(f.cloud.Inventory()), resources, pass, served, budget)
			}
			if out.Released() {
				break
			}
			f.awaitRequeue(out)
		}
		f.assertTornDown()
	})
}

func TestTeardownAcrossAccounts(t *testing.T) {
	t.Parallel()
	t.Run("throttle-spares-other-accounts", func(t *testing.T) {
		const longestPoll = 5500 * time.Millisecond // The default, with its jitter.
		f := newFamily(t)
		f.provision("parent", 40)

		// Every other member is in the throttled account. The rest need a minute of polls.
		accountOf := map[string]string{}
		for i, member := range f.members {
			if i%2 == 0 {
				accountOf[member.Name] = "throttled"
			} else {
				accountOf[member.Name] = "spared"
				f.cloud.AddSlow(30*time.Second, f.recordOf(member), f.endpointOf(member))
			}
		}
		accountOfResource := func(resource string) string { return accountOf[strings.Fields(resource)[0]] }
		isSpared := func(resource string) bool { return accountOfResource(resource) == "spared" }
		f.siblingsConfig.Account = oneAccount
		f.config.Account = func(_ context.Context, member *widget) (string, error) { return accountOf[member.Name], nil }
		f.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
			if accountOfResource(call.Resource) == "throttled" {
				return testcloud.ErrThrottled
			}
			return nil
		})
		f.start()
		f.Remove(f.parent)

		f.heldTeardown()
		f.cloud.TakeCalls()
		for slices.ContainsFunc(f.cloud.Inventory(), isSpared) {
			before := f.clock.Elapsed()
			if before > time.Minute+2*longestPoll {
				t.Fatalf("the spared account still has resources after %v", before)
			}
			f.heldTeardown()
			if delay := f.clock.Elapsed() - before; delay > longestPoll {
				t.Fatalf("the spared account waits %v for its next poll, want at most %v", delay, longestPoll)
			}
		}
		calls := f.cloud.TakeCalls()
		served := len(slices.DeleteFunc(slices.Clone(calls), func(call testcloud.Call) bool { return call.Refused }))
		if refused, seconds := len(calls)-served, int(f.clock.Elapsed().Seconds()); refused > seconds+10 || served > 20*(6+seconds/4) {
			t.Errorf("in %d s the throttled account had %d calls and the other %d, want about one a second, and one for each poll of a member", seconds, refused, served)
		}
		testenv.Equal(t, "members with the finalizer", len(f.members), f.countHeldMembers())

		f.cloud.Intercept(nil)
		f.finishTeardown()
	})
}
