package adopt_test

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// family is a world with a parent, whose members have a resource each.
type family struct {
	*world
	parent *parent
	// siblingsConfig and config take effect in start.
	siblingsConfig finalize.SiblingsConfig[*parent, *widget]
	siblings       *finalize.Siblings[*parent, *widget]
}

func newFamily(t *testing.T) *family {
	f := &family{world: newWorld(t)}
	f.parent = &parent{ObjectMeta: f.Meta("p")}
	f.Add(f.parent)
	f.siblingsConfig.Conditions = func(p *parent) *[]metav1.Condition { return &p.Status.Conditions }
	return f
}

func (f *family) start() {
	f.T.Helper()
	siblings, err := finalize.NewSiblings(f.newFinalizer(), f.siblingsConfig)
	testenv.Must(f.T, err)
	f.siblings = siblings
}

// shareNetwork makes a resource that all members share.
func (f *family) shareNetwork() {
	f.cloud.Add("network")
	f.siblingsConfig.Shared = func(context.Context, *parent) ([]finalize.Step, error) {
		return []finalize.Step{f.cloud.Step("network", "network")}, nil
	}
}

// addMember stores a member that the parent owns, and that no pass has seen.
func (f *family) addMember(name, value string) *widget {
	f.T.Helper()
	member := &widget{ObjectMeta: f.Meta(name), Spec: testkind.Spec{Value: value}}
	member.OwnerReferences = f.OwnerRef(f.parent)
	f.Add(member)
	return member
}

// provisioned is addMember, followed by the passes that provision it.
func (f *family) provisioned(name, value string) *widget {
	f.T.Helper()
	member := f.addMember(name, value)
	f.mustSettle(func() finalize.Outcome { return f.pass(member) })
	return member
}

// pass reconciles the stored member once, in the form that the family has.
func (f *family) pass(member *widget) finalize.Outcome {
	f.T.Helper()
	if f.siblingsConfig.Reconcile != nil {
		return f.siblings.Around(f.ctx, f.stored(member))
	}
	return f.siblings.ReconcileMember(f.ctx, f.stored(member), f.provision)
}

func (f *family) provision(_ context.Context, _ *parent, member *widget) (reconcile.Result, error) {
	f.cloud.Add(member.Name)
	return reconcile.Result{}, nil
}

// leave deletes a member alone, and ends the test unless one pass releases it.
func (f *family) leave(member *widget) {
	f.T.Helper()
	f.Remove(member)
	f.mustRelease(f.pass(member))
	f.isGone(member)
}

// teardown reconciles the stored parent once.
func (f *family) teardown() finalize.Outcome {
	f.T.Helper()
	return f.siblings.TeardownFirst(f.ctx, testenv.Live(f.Kube, f.parent))
}

// removeParentByForce leaves the members orphans.
func (f *family) removeParentByForce() {
	f.T.Helper()
	f.Merge(f.parent, `{"metadata":{"finalizers":null}}`)
	f.Remove(f.parent)
}

// mustTearDown runs a pass that must release the parent, and give its own controller another.
func (f *family) mustTearDown() {
	f.T.Helper()
	out := f.teardown()
	if result, err := out.Result(); !out.Released() || out.Proceed() || result.IsZero() || err != nil {
		f.T.Fatalf("the pass ended with %q (%s), %v and %v, want a release", out.Reason(), out.Message(), result, err)
	}
}
