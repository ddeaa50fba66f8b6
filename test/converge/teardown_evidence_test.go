package converge_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestTeardownEvidence(t *testing.T) {
	t.Parallel()
	t.Run("teardown-looks-again", func(t *testing.T) {
		t.Run("while another member is blocked for hours", testTeardownLooksAgainWhileBlocked)
		t.Run("at what blocks another member", testTeardownLooksAtWhatIsInTheWay)
	})
	t.Run("awaiting-in-a-teardown", testAwaitingInATeardown)
	t.Run("rollback-spares-a-teardown", testRollbackSparesATeardown)
}

func testTeardownLooksAgainWhileBlocked(t *testing.T) {
	f := newFamily(t)
	f.provision("parent", 2)
	clean, blocked := f.members[0], f.members[1]
	f.onDelete(f.endpointOf(blocked), func() error { return errDenied })
	f.start()
	f.Remove(f.parent)
	f.heldTeardown()

	f.cloud.Add(f.recordOf(clean))
	f.clock.Sleep(3 * time.Hour)
	f.heldTeardown()
	testenv.Equal(t, "the cloud", []string{f.zoneOf(f.parent), f.endpointOf(blocked)}, f.cloud.Inventory())

	f.cloud.Add(f.recordOf(clean))
	f.cloud.Intercept(nil)
	f.finishTeardown()
}

func testTeardownLooksAtWhatIsInTheWay(t *testing.T) {
	f := newFamily(t)
	f.provision("parent", 2)
	clean, blocked := f.members[0], f.members[1]
	isBusy := true
	f.onDelete(f.endpointOf(blocked), func() error {
		if isBusy || slices.Contains(f.cloud.Inventory(), f.recordOf(clean)) {
			return testcloud.ErrInUse
		}
		return nil
	})
	f.start()
	f.Remove(f.parent)
	f.heldTeardown()

	f.cloud.Add(f.recordOf(clean))
	isBusy = false
	testenv.Contains(t, "the message", f.heldTeardown().Message(), "DependencyViolation")
	f.clock.Sleep(5 * time.Minute)
	f.finishTeardown()
}

func TestALastMemberLooksAgainAfterTheSharedSteps(t *testing.T) {
	for name, answer := range map[string]error{"have waited": testcloud.ErrInUse, "have failed": errDenied} {
		t.Run(name, func(t *testing.T) {
			f := newFamily(t)
			f.config.Plan = func(_ context.Context, member *widget) ([]finalize.Step, error) {
				ids := []string{f.recordOf(member), f.endpointOf(member)}
				return []finalize.Step{finalize.EachObserved("list", ids, f.cloud.Delete, f.cloud.Observe)}, nil
			}
			f.provision("parent", 1)
			member := f.members[0]
			f.onDelete(f.zoneOf(f.parent), func() error { return answer })
			f.start()
			f.Remove(member)
			f.awaitCache()
			leave := func() finalize.Outcome { return f.reconcileMember(testenv.Live(f.Kube, member)) }
			testenv.Equal(t, "released while the zone stays", false, f.releasesInThreePolls(leave))

			f.cloud.Add(f.recordOf(member))
			f.cloud.Intercept(nil)
			testenv.Equal(t, "released", true, f.releasesInThreePolls(leave))
			testenv.Equal(t, "the cloud", nil, f.cloud.Inventory())
		})
	}
}

func TestAKeyIsLookedAtAgainAfterTheParentsStepsHaveWaited(t *testing.T) {
	for name, isTeardown := range map[string]bool{"in a teardown": true, "by the last member": false} {
		t.Run(name, func(t *testing.T) {
			f := newFamily(t)
			f.siblingsConfig.SharedKeys = func(*widget) []string { return []string{"domain"} }
			f.siblingsConfig.SharedByKey = func(_ context.Context, _ *parent, _ *widget, key string) ([]finalize.Step, error) {
				return []finalize.Step{finalize.EachObserved("list", []string{key}, f.cloud.Delete, f.cloud.Observe)}, nil
			}
			f.provision("parent", 1)
			f.onDelete(f.zoneOf(f.parent), func() error { return testcloud.ErrInUse })
			f.start()
			leave := f.teardown
			if isTeardown {
				f.Remove(f.parent)
			} else {
				f.Remove(f.members[0])
				leave = func() finalize.Outcome { return f.reconcileMember(testenv.Live(f.Kube, f.members[0])) }
			}
			f.awaitCache()
			testenv.Equal(t, "released while the zone stays", false, f.releasesInThreePolls(leave))

			f.cloud.Add("domain")
			f.cloud.Intercept(nil)
			testenv.Equal(t, "released", true, f.releasesInThreePolls(leave))
			testenv.Equal(t, "the cloud", nil, f.cloud.Inventory())
		})
	}
}

func (f *family) releasesInThreePolls(pass func() finalize.Outcome) bool {
	for range 3 {
		f.clock.Sleep(10 * time.Second)
		if pass().Released() {
			return true
		}
	}
	return false
}

func testAwaitingInATeardown(t *testing.T) {
	const theirs = "example.com/theirs"
	f := newFamily(t)
	f.provision("parent", 1)
	member := f.members[0]
	f.Merge(member, `{"metadata":{"finalizers":["`+finalizer+`","`+theirs+`"]}}`)
	f.config.Plan = func(ctx context.Context, member *widget) ([]finalize.Step, error) {
		steps, err := f.planMember(ctx, member)
		return append([]finalize.Step{finalize.AwaitFinalizer("evacuation", theirs)}, steps...), err
	}
	f.start()
	f.Remove(f.parent)
	testenv.Contains(t, "the message", f.heldTeardown().Message(), theirs, "delete Widget "+member.Name)

	f.Remove(member)
	f.Merge(member, `{"metadata":{"finalizers":["`+finalizer+`"]}}`)
	f.finishTeardown()
}

func testRollbackSparesATeardown(t *testing.T) {
	for name, tt := range map[string]struct {
		before func(*family)
		reason string
	}{
		"the parent is active":   {func(*family) {}, ""},
		"the parent is paused":   {func(f *family) { f.Annotate(f.parent, capi.PausedAnnotation, "") }, "Paused"},
		"the parent is retained": {func(f *family) { f.Annotate(f.parent, "safedelete/deletion-policy", "retain") }, "Waiting"},
		"it is torn down":        {func(f *family) { f.Remove(f.parent) }, "WaitingForParent"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFamily(t)
			f.provision("parent", 1)
			f.start()
			tt.before(f)
			f.awaitCache()

			out := f.finalizer.Rollback(f.process, testenv.Live(f.Kube, f.members[0]))
			testenv.Equal(t, "the reason", tt.reason, out.Reason())
			testenv.Equal(t, "the member's resources are there", tt.reason != "", len(f.cloud.Inventory()) == 3)
		})
	}
}
