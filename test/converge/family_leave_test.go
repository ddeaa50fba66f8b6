package converge_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

func TestFamilyMembersLeave(t *testing.T) {
	t.Parallel()
	t.Run("all-members-leave-at-once", func(t *testing.T) {
		const size, callsPerMember = 100, 9
		f := newFamily(t)
		f.provision("parent", size)
		f.start()
		zone := f.zoneOf(f.parent)
		f.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
			if call.Op == testcloud.Delete && call.Resource == zone {
				testenv.Equal(t, "the cloud when the zone is deleted", []string{zone}, f.cloud.Inventory())
			}
			return nil
		})
		busy := f.members[0]
		f.record(busy)
		endProvisioning := f.beginProvisioning(testenv.Live(f.Kube, busy))
		familyRemoveAll(f.Kube, f.members)

		calls := map[string]int{}
		runRound := func(except string) {
			f.reconcileMembers(except)
			f.clock.Sleep(time.Second)
			for _, call := range f.cloud.TakeCalls() {
				owner := strings.Fields(call.Resource)[0]
				calls[owner]++
				if calls[owner] > callsPerMember {
					t.Fatalf("%s has made over %d cloud calls, and %d members are left", owner, callsPerMember, f.countHeldMembers())
				}
			}
		}
		for range 2 {
			runRound(busy.Name) // A controller never runs two passes of one object at a time.
		}
		endProvisioning()
		for round := 0; f.countHeldMembers() > 0; round++ {
			if round == size {
				t.Fatalf("%d members are left after %d rounds", f.countHeldMembers(), round)
			}
			runRound("")
		}

		testenv.Equal(t, "the cloud", nil, f.cloud.Inventory())
		testenv.Equal(t, "stored members", 0, len(f.listLive("Widget")))
		testenv.Equal(t, "the parent's finalizers", nil, testenv.Live(f.Kube, f.parent).Finalizers)
	})
}

func TestALastMemberSaysThatASiblingIsBusy(t *testing.T) {
	t.Parallel()
	f := newFamily(t)
	f.provision("parent", 2)
	f.start()
	last, busy := f.members[0], f.members[1]
	f.record(busy)
	endProvisioning := f.beginProvisioning(testenv.Live(f.Kube, busy))
	f.Merge(busy, `{"metadata":{"finalizers":null}}`)
	f.Remove(busy, last)
	f.awaitCache()

	for range 20 {
		f.reconcileMember(testenv.Live(f.Kube, last))
		f.clock.Sleep(10 * time.Second)
	}
	said := ptr.Deref(meta.FindStatusCondition(testenv.Live(f.Kube, last).Status.Conditions, finalize.ConditionDeleting), metav1.Condition{})
	testenv.Equal(t, "the condition", "Waiting: a sibling is busy", said.Reason+": "+said.Message)

	endProvisioning()
	f.reconcileMember(testenv.Live(f.Kube, last))
	testenv.Equal(t, "the member exists", false, f.Exists(last))
}

func TestFamilyReleasedOrphan(t *testing.T) {
	t.Parallel()
	// delays gives the requeues of a released member, right after the teardown and an hour later.
	delays := func(t *testing.T, label string) (young, old time.Duration) {
		f := newFamily(t)
		f.siblingsConfig.Label = label
		f.provision("parent", 1)
		f.start()
		f.Remove(f.parent)
		f.finishTeardown()
		f.awaitCache()
		f.cloud.TakeCalls()

		nextDelay := func() time.Duration {
			result, err := f.reconcileMember(testenv.Live(f.Kube, f.members[0])).Result()
			testenv.Must(t, err)
			return result.RequeueAfter
		}
		young = nextDelay()
		f.clock.Sleep(time.Hour)
		old = nextDelay()

		testenv.Equal(t, "cloud calls", nil, f.cloud.TakeCalls())
		testenv.Equal(t, "members with the finalizer", 0, f.countHeldMembers())
		return young, old
	}

	t.Run("linked by owner/released-orphan-is-quiet", func(t *testing.T) {
		young, old := delays(t, "")
		if young != 0 || old != 0 {
			t.Errorf("it comes back after %v, and an hour later after %v; want never, since its parent's UID cannot return", young, old)
		}
	})
	t.Run("linked by label/released-orphan-is-quiet", func(t *testing.T) {
		young, old := delays(t, "example.com/parent")
		if young == 0 || old <= young || old < time.Minute {
			t.Errorf("it comes back after %v, and an hour later after %v; want a delay that grows to a minute or more", young, old)
		}
	})
}

// reconcileMember runs one pass of a member that must not be provisioned.
func (f *family) reconcileMember(view *widget) finalize.Outcome {
	return f.siblings.ReconcileMember(f.process, view, func(context.Context, *parent, *widget) (reconcile.Result, error) {
		f.T.Errorf("%s was provisioned", view.Name)
		return reconcile.Result{}, errors.New("not to be provisioned")
	})
}

// reconcileMembers runs one pass of each member but the named one, several at a time.
func (f *family) reconcileMembers(except string) {
	f.T.Helper()
	f.awaitCache()
	views := &testkind.List[widget]{}
	testenv.Must(f.T, f.cache.List(f.ctx, views, client.InNamespace(f.Namespace)))
	familyInParallel(f.T, views.Items, func(view widget) error {
		if view.Name != except {
			f.reconcileMember(&view)
		}
		return nil
	})
}

// beginProvisioning starts a pass that stays in its provision function until
// end is called. Its last act is to make the member's endpoint.
func (f *family) beginProvisioning(member *widget) (end func()) {
	f.T.Helper()
	f.awaitCache()
	entered, mayLeave := make(chan struct{}), make(chan struct{})
	outcome := make(chan finalize.Outcome, 1)
	go func() {
		outcome <- f.siblings.ReconcileMember(f.process, member, func(context.Context, *parent, *widget) (reconcile.Result, error) {
			close(entered)
			<-mayLeave
			f.cloud.Add(f.endpointOf(member))
			return reconcile.Result{}, nil
		})
	}()
	select {
	case <-entered:
	case out := <-outcome:
		f.T.Fatalf("%s was not provisioned: %s", member.Name, out.Message())
	}
	end = sync.OnceFunc(func() {
		close(mayLeave)
		<-outcome
	})
	f.T.Cleanup(end)
	return end
}
