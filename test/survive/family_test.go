package survive_test

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
)

const parentLabel = "example.com/parent"

// family is a parent whose members each have a resource of their own name, and share a zone.
type family struct {
	*world
	parent *parent
	// These take effect at the next start.
	memberConfig finalize.Config[*widget]
	config       finalize.SiblingsConfig[*parent, *widget]
	siblings     *finalize.Siblings[*parent, *widget]
}

func newFamily(t *testing.T) *family {
	f := &family{world: newWorld(t)}
	f.parent = &parent{ObjectMeta: f.Meta("p")}
	f.Add(f.parent)
	f.memberConfig = finalize.Config[*widget]{
		Name:       finalizer,
		Client:     f.Client,
		APIReader:  f.Client,
		Recorder:   f.events,
		Conditions: func(w *widget) *[]metav1.Condition { return &w.Status.Conditions },
		Plan: func(_ context.Context, w *widget) ([]finalize.Step, error) {
			return []finalize.Step{f.cloud.Step("endpoint", w.Name)}, nil
		},
	}
	f.config = finalize.SiblingsConfig[*parent, *widget]{
		Conditions: func(p *parent) *[]metav1.Condition { return &p.Status.Conditions },
		Shared: func(context.Context, *parent) ([]finalize.Step, error) {
			return []finalize.Step{f.cloud.Step("zone", "zone")}, nil
		},
	}
	f.start()
	return f
}

func (f *family) start() {
	f.T.Helper()
	members, err := finalize.New(f.memberConfig)
	testenv.Must(f.T, err)
	f.siblings, err = finalize.NewSiblings(members, f.config)
	testenv.Must(f.T, err)
}

// addMember links a new member by the label if that is set, and otherwise by an owner reference.
func (f *family) addMember(name string) *widget {
	f.T.Helper()
	member := &widget{ObjectMeta: f.Meta(name)}
	if f.config.Label != "" {
		member.Labels = map[string]string{parentLabel: f.parent.Name}
	} else {
		member.OwnerReferences = f.OwnerRef(f.parent)
	}
	f.Add(member)
	return member
}

func (f *family) provisioned(name string) *widget {
	f.T.Helper()
	member := f.addMember(name)
	testenv.Equal(f.T, "the reason after provisioning", "", f.reconcile(member).Reason())
	return testenv.Live(f.Kube, member)
}

func (f *family) provision(_ context.Context, _ *parent, member *widget) (reconcile.Result, error) {
	f.cloud.Add("zone", member.Name)
	return reconcile.Result{}, nil
}

// Reconcile is for a manager.
func (f *family) Reconcile(ctx context.Context, member *widget) (reconcile.Result, error) {
	return f.siblings.ReconcileMember(ctx, member, f.provision).Result()
}

// reconcile runs passes over the stored member until they settle.
func (f *family) reconcile(member *widget) finalize.Outcome {
	f.T.Helper()
	return f.settle(func() finalize.Outcome {
		return f.siblings.ReconcileMember(f.ctx, testenv.Live(f.Kube, member), f.provision)
	})
}

func (f *family) tearDown() finalize.Outcome {
	f.T.Helper()
	return f.settle(func() finalize.Outcome { return f.siblings.TeardownFirst(f.ctx, testenv.Live(f.Kube, f.parent)) })
}
