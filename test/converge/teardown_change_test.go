package converge_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// What changes between the stages of a teardown, and between its passes.

// onDelete runs a function before each Delete of a resource, which fails with its error.
func (f *family) onDelete(resource string, do func() error) {
	f.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
		if call.Op == testcloud.Delete && call.Resource == resource {
			return do()
		}
		return nil
	})
}

func outage() error { return testcloud.ErrOutage }

func TestAMemberPausedAfterItsCleanupKeepsTheSharedResources(t *testing.T) {
	f := newFamily(t)
	f.provision("parent", 2)
	f.siblingsConfig.Parallelism = 1
	f.start()
	f.Remove(f.parent)
	f.onDelete(f.endpointOf(f.members[1]), func() error {
		f.Annotate(f.members[0], "cluster.x-k8s.io/paused", "")
		f.awaitCache()
		return nil
	})
	f.heldTeardown()
	testenv.Equal(t, "reason", "Paused", f.heldTeardown().Reason())
	testenv.Equal(t, "the cloud", []string{f.zoneOf(f.parent)}, f.cloud.Inventory())
}

func TestAMemberThatRejoinsIsCleaned(t *testing.T) {
	f := newFamily(t)
	f.siblingsConfig.Label = "parent"
	f.provision("parent", 2)
	f.start()
	f.Remove(f.parent)
	f.cloud.Intercept(func(context.Context, testcloud.Call) error { return outage() })
	f.heldTeardown()
	f.Merge(f.members[0], `{"metadata":{"labels":{"parent":"other"}}}`)
	f.heldTeardown()

	f.Merge(f.members[0], `{"metadata":{"labels":{"parent":"parent"}}}`)
	f.cloud.Intercept(nil)
	f.finishTeardown()
}

func TestACleanMemberStillWaitsForNewDependents(t *testing.T) {
	f := newFamily(t)
	f.provision("parent", 1)
	f.config.Plan = func(ctx context.Context, member *widget) ([]finalize.Step, error) {
		steps, err := f.planMember(ctx, member)
		return append(steps, dependentParents{}.Await("dependents")), err
	}
	f.start()
	f.Remove(f.parent)
	f.onDelete(f.zoneOf(f.parent), outage)
	f.heldTeardown()
	f.heldTeardown() // The last look.

	dependent := &parent{ObjectMeta: f.Meta("dependent")}
	dependent.OwnerReferences = f.OwnerRef(f.members[0])
	f.Add(dependent)
	f.cloud.Intercept(nil)
	testenv.Contains(t, "the message", f.heldTeardown().Message(), "waiting for dependent")
	f.Remove(dependent)
	f.finishTeardown()
}

func TestATeardownNeedsNoFlawlessPassOfPlans(t *testing.T) {
	f := newFamily(t)
	f.provision("parent", 40)
	var plans atomic.Int64
	f.config.Plan = func(ctx context.Context, member *widget) ([]finalize.Step, error) {
		if plans.Add(1)%5 == 0 {
			return nil, outage()
		}
		return f.planMember(ctx, member)
	}
	f.start()
	f.Remove(f.parent)
	f.finishTeardown()
}

func TestRetainWithdrawnDuringTheSharedSteps(t *testing.T) {
	f := newFamily(t)
	f.provision("parent", 1)
	f.siblingsConfig.Shared = func(ctx context.Context, p *parent) ([]finalize.Step, error) {
		f.Unannotate(p, "safedelete/deletion-policy")
		return f.planShared(ctx, p)
	}
	f.start()
	f.Annotate(f.parent, "safedelete/deletion-policy", "retain")
	f.Remove(f.parent)
	f.finishTeardown()
}

func TestAParentWhoseSpecKeepsChanging(t *testing.T) {
	for name, tt := range map[string]struct {
		prepare func(*family)
		want    []string
	}{
		"says so":        {func(*family) {}, []string{"Requeued", "Requeued", "ObjectChanging"}},
		"can be ignored": {func(f *family) { f.siblingsConfig.IgnoreChanges = func(p *parent) { p.Spec.Value = "" } }, []string{"DeletionCompleted"}},
		"can be abandoned": {
			func(f *family) { f.Annotate(f.parent, "safedelete/abandon", "all") }, []string{"Requeued", "Requeued", "DeletionCompleted"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFamily(t)
			f.provision("parent", 1)
			f.config.Plan = func(ctx context.Context, member *widget) ([]finalize.Step, error) {
				f.Merge(f.parent, fmt.Sprintf(`{"spec":{"value":"%d"}}`, f.clock.Elapsed()))
				return f.planMember(ctx, member)
			}
			tt.prepare(f)
			f.start()
			f.Remove(f.parent)
			var reasons []string
			for range tt.want {
				out := f.teardown()
				reasons = append(reasons, out.Reason())
				f.awaitRequeue(out)
			}
			testenv.Equal(t, "reasons", tt.want, reasons)
		})
	}
}

func TestASiblingThatProvisionsUndoesTheLastMembersProgress(t *testing.T) {
	f := newFamily(t)
	f.provision("parent", 1)
	first, zone := f.members[0], f.zoneOf(f.parent)
	f.cloud.Add("gateway")
	f.siblingsConfig.Shared = func(context.Context, *parent) ([]finalize.Step, error) {
		zoneStep := f.cloud.Step("zone", zone)
		zoneStep.Once = true
		return []finalize.Step{zoneStep, f.cloud.Step("link", "link"), f.cloud.Step("gateway", "gateway")}, nil
	}
	f.config.SamePass = true
	f.start()
	pass := func(member *widget) finalize.Outcome {
		f.awaitCache()
		return f.siblings.ReconcileMember(f.process, testenv.Live(f.Kube, member), func(context.Context, *parent, *widget) (reconcile.Result, error) {
			f.cloud.Add(zone, "link")
			return reconcile.Result{}, nil
		})
	}
	f.Remove(first)
	f.onDelete("gateway", outage)
	testenv.Equal(t, "reason", "StepFailed", pass(first).Reason())

	second := f.newMember(f.parent, 1)
	f.Add(second)
	pass(second)
	f.Remove(second)
	testenv.Equal(t, "the second is released", true, pass(second).Released())
	testenv.Equal(t, "reason", "StepFailed", pass(first).Reason())
	testenv.Equal(t, "the cloud", []string{"gateway"}, f.cloud.Inventory())
}

func TestAParentGetsNoFinalizerWithoutTheDependency(t *testing.T) {
	f := newFamily(t)
	f.parent = &parent{ObjectMeta: f.Meta("parent")}
	f.Add(f.parent)
	member := &widget{ObjectMeta: f.Meta("member")}
	member.OwnerReferences = f.OwnerRef(f.parent)
	f.Add(member)
	f.start()
	_, err := finalize.NewHold(f.finalizer, finalize.HoldConfig[*widget]{
		Name: "example.com/in-use", Kind: &corev1.Secret{}, Uses: func(*widget) client.ObjectKey { return client.ObjectKey{Name: "missing"} },
	})
	testenv.Must(t, err)

	out := f.siblings.ReconcileMember(f.process, member, func(context.Context, *parent, *widget) (reconcile.Result, error) {
		return reconcile.Result{}, errors.New("provisioned")
	})
	testenv.Contains(t, "the message", out.Message(), "Secret missing does not exist")
	testenv.Equal(t, "the parent's finalizers", nil, testenv.Live(f.Kube, f.parent).Finalizers)
}

func TestAListDoesNotServeAParentWithProvisioningInFlight(t *testing.T) {
	f := newFamily(t)
	f.provision("other", 1)
	other := f.parent
	f.provision("busy", 1)
	blind := frozenLists{Client: f.cache} // So that only a live list can show the latecomer.
	f.config.Client = blind
	f.start()
	f.record(f.members[0])
	f.awaitCache()

	f.siblings.ReconcileMember(f.process, testenv.Live(f.Kube, f.members[0]), func(context.Context, *parent, *widget) (reconcile.Result, error) {
		f.Remove(other, f.parent)
		f.awaitCache()
		testenv.Equal(t, "the other parent is released", true, f.siblings.TeardownFirst(f.process, testenv.Live(f.Kube, other)).Released())
		f.Add(f.newMember(f.parent, 1)) // It stands for a member whose provisioning began before the deletion.
		return reconcile.Result{}, nil
	})
	f.finishTeardown()
}

// frozenLists is a cache whose lists show no members.
type frozenLists struct{ client.Client }

func (c frozenLists) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if _, members := list.(*testkind.List[widget]); members {
		return nil
	}
	return c.Client.List(ctx, list, opts...)
}
