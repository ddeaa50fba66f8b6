package adopt_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"sigs.k8s.io/cluster-api/util/patch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
)

// aroundFamily has members in the around form, which keep the ID of their
// resource in status, and save that by a deferred patch helper.
type aroundFamily struct {
	*family
	// closeErr, if set, fails the deferred save.
	closeErr error
	// calls has one for each call of the function, such as "clean up a under p".
	calls []string
}

func newAroundFamily(t *testing.T) *aroundFamily {
	f := &aroundFamily{family: newFamily(t)}
	f.shareNetwork()
	f.config.Plan = nil
	f.siblingsConfig.Reconcile = f.reconcile
	f.siblingsConfig.Parallelism = 1
	f.start()
	return f
}

func (f *aroundFamily) reconcile(ctx context.Context, p *parent, member *widget, pass *finalize.Pass) (_ reconcile.Result, err error) {
	helper, err := patch.NewHelper(member, f.Client)
	if err != nil {
		return reconcile.Result{}, err
	}
	defer func() {
		saveErr := f.closeErr
		if saveErr == nil {
			saveErr = helper.Patch(ctx, member)
		}
		err = errors.Join(err, saveErr)
	}()
	under := " under nothing"
	if p != nil {
		under = " under " + p.Name
	}

	if !pass.Deleting() {
		f.calls = append(f.calls, "provision "+member.Name+under)
		member.Status.ID = member.Name
		f.cloud.Add(member.Status.ID)
		return reconcile.Result{}, nil
	}
	f.calls = append(f.calls, "clean up "+member.Name+under)
	return pass.CleanUp(ctx, finalize.Func("server", func(ctx context.Context) error {
		if member.Status.ID == "" {
			return nil
		}
		if err := f.cloud.Delete(ctx, member.Status.ID); err != nil {
			return err
		}
		member.Status.ID = ""
		return nil
	}))
}

// called checks the calls since it was last asked, in any order.
func (f *aroundFamily) called(sorted ...string) {
	f.T.Helper()
	slices.Sort(f.calls)
	testenv.Equal(f.T, "the calls of the function", sorted, f.calls)
	f.calls = nil
}

func TestAroundMembers(t *testing.T) {
	t.Parallel()
	t.Run("both finalizers come before provisioning", func(t *testing.T) {
		f := newAroundFamily(t)
		a := f.addMember("a", "")

		f.mustHold(f.pass(a), finalize.ReasonRequeued)
		f.called()
		f.hasFinalizers(f.parent, finalizer)
		f.hasFinalizers(a, finalizer)

		f.mustSettle(func() finalize.Outcome { return f.pass(a) })
		f.called("provision a under p")
		f.cloudHas("a", "network")
		testenv.Equal(t, "the stored ID", "a", f.stored(a).Status.ID)
	})

	t.Run("members leave", func(t *testing.T) {
		f := newAroundFamily(t)
		a, b := f.provisioned("a", ""), f.provisioned("b", "")
		f.calls = nil

		f.leave(a)
		f.called("clean up a under p")
		f.cloudHas("b", "network")
		f.hasFinalizers(f.parent, finalizer)

		f.leave(b)
		f.called("clean up b under p")
		f.cloudHas()
		f.hasFinalizers(f.parent)
	})

	t.Run("a teardown", func(t *testing.T) {
		f := newAroundFamily(t)
		members := []*widget{f.provisioned("a", ""), f.provisioned("b", "")}
		f.calls = nil
		f.Remove(f.parent)
		f.mustHold(f.pass(members[0]), finalize.ReasonWaitingForParent)
		f.called()

		f.mustTearDown()
		f.called("clean up a under p", "clean up b under p")
		f.isGone(f.parent)
		for _, member := range members {
			f.hasFinalizers(member)
			testenv.Equal(t, "the stored ID", "", f.stored(member).Status.ID)
			testenv.Equal(t, "the reason of a released member", finalize.ReasonNoParent, f.pass(member).Reason())
		}
		f.called()
		f.cloudHas()
	})

	t.Run("an orphan", func(t *testing.T) {
		f := newAroundFamily(t)
		a := f.provisioned("a", "")
		f.calls = nil
		f.removeParentByForce()

		f.mustHold(f.pass(a), finalize.ReasonNoParent, "nobody has deleted")
		f.called()
		f.Remove(a)
		f.mustHold(f.pass(a), finalize.ReasonNoParent, "the shared resources")
		f.called("clean up a under nothing")
		f.cloudHas("network")
	})

	for name, tt := range map[string]struct {
		deleted func(*aroundFamily, *widget) client.Object
		pass    func(*aroundFamily, *widget) finalize.Outcome
	}{
		"a leaving member": {
			deleted: func(_ *aroundFamily, member *widget) client.Object { return member },
			pass:    (*aroundFamily).pass,
		},
		"a teardown": {
			deleted: func(f *aroundFamily, _ *widget) client.Object { return f.parent },
			pass:    func(f *aroundFamily, _ *widget) finalize.Outcome { return f.teardown() },
		},
	} {
		t.Run("a failed save holds "+name, func(t *testing.T) {
			f := newAroundFamily(t)
			a := f.provisioned("a", "")
			f.closeErr = testcloud.ErrOutage
			f.Remove(tt.deleted(f, a))

			f.mustHold(tt.pass(f, a), finalize.ReasonStepFailed, "after the steps")
			f.cloudHas("network")
			f.hasFinalizers(a, finalizer)
			f.hasFinalizers(f.parent, finalizer)
		})
	}
}
