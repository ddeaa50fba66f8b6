package finalize_test

import (
	"context"
	"slices"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

type (
	parent         = testkind.Parent
	siblingsConfig = finalize.SiblingsConfig[*parent, *widget]
)

// family is a parent and its members, with a log of cleanups and finalizer writes.
type family struct {
	*testenv.Kube
	parent   *parent
	siblings *finalize.Siblings[*parent, *widget]
	// cache serves the library's cached reads. It starts empty, as a stale one may be.
	cache *testenv.Kube
	// during runs in the cleanup of a member, or of "shared", and gives its result.
	during  func(ctx context.Context, name string) error
	listErr error
	events  *record.FakeRecorder

	mu  sync.Mutex
	log []string
}

func newFamily(k *testenv.Kube, cfg siblingsConfig) *family {
	f := &family{Kube: k, parent: &parent{ObjectMeta: k.Meta("p")}, cache: fakeKube(k.T), events: record.NewFakeRecorder(99)}
	k.Add(f.parent)
	plan := func(name string) []finalize.Step {
		return []finalize.Step{{Name: "cloud", Immediate: true, Delete: func(ctx context.Context) error {
			f.note("clean " + name)
			if f.during == nil {
				return nil
			}
			return f.during(ctx, name)
		}}}
	}
	members, err := finalize.New(config{
		Name: ours, Client: cachedReads{f, f.cache}, APIReader: f, SamePass: true, Recorder: f.events, Conditions: widgetConditions,
		Plan: func(_ context.Context, w *widget) ([]finalize.Step, error) { return plan(w.Name), nil },
	})
	testenv.Must(k.T, err)
	cfg.Shared = func(context.Context, *parent) ([]finalize.Step, error) { return plan("shared"), nil }
	cfg.Conditions = func(p *parent) *[]metav1.Condition { return &p.Status.Conditions }
	cfg.SharedByOrphan = func(context.Context, *widget) ([]finalize.Step, error) { return plan("shared by orphan"), nil }
	f.siblings, err = finalize.NewSiblings(members, cfg)
	testenv.Must(k.T, err)
	return f
}

func (f *family) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	f.note("write " + obj.GetName())
	return f.Kube.Patch(ctx, obj, patch, opts...)
}

func (f *family) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if f.listErr != nil {
		return f.listErr
	}
	return f.Kube.List(ctx, list, opts...)
}

func (f *family) note(entry string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.log = append(f.log, entry)
}

// did checks the log since it was last checked.
func (f *family) did(want ...string) {
	f.T.Helper()
	testenv.Equal(f.T, "what was done", want, slices.Clone(f.log))
	f.log = nil
}

// member creates a member that is linked in every way.
func (f *family) member(name string) *widget {
	w := &widget{ObjectMeta: f.Meta(name), Spec: testkind.Spec{Value: "p"}}
	w.OwnerReferences, w.Labels = f.OwnerRef(f.parent), map[string]string{"parent": "p"}
	f.Add(w)
	return w
}

// provisioned creates members and provisions them.
func (f *family) provisioned(names ...string) (members []*widget) {
	for _, name := range names {
		w := f.member(name)
		f.guard(w)
		members = append(members, testenv.Live(f.Kube, w))
	}
	f.log = nil
	return members
}

func (f *family) guard(view *widget) finalize.Outcome {
	return f.guardWith(view, func() { f.note("provision " + view.Name) })
}

func (f *family) guardWith(view *widget, provision func()) finalize.Outcome {
	return f.siblings.ReconcileMember(f.T.Context(), view, func(context.Context, *parent, *widget) (reconcile.Result, error) {
		provision()
		return reconcile.Result{}, nil
	})
}

func (f *family) teardown() finalize.Outcome {
	return f.siblings.TeardownFirst(f.T.Context(), deleted(f.Kube, f.parent))
}

// requireTornDown is requireReleased for a parent, whose own controller gets another pass.
func requireTornDown(t testing.TB, out finalize.Outcome) {
	t.Helper()
	if result, err := out.Result(); !out.Released() || out.Proceed() || result.IsZero() || err != nil {
		t.Fatalf("not released: %s: %s: %v", out.Reason(), out.Message(), err)
	}
}
