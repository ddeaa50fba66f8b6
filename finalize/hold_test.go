package finalize_test

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

const inUse = "example.com/in-use"

func holdOf(t testing.TB, users *finalize.Finalizer[*widget], uses func(*widget) client.ObjectKey) *finalize.Hold {
	h, err := finalize.NewHold(users, finalize.HoldConfig[*widget]{Name: inUse, Kind: &corev1.Secret{}, Uses: uses})
	testenv.Must(t, err)
	return h
}

func newSecret(k *testenv.Kube, name string, finalizers ...string) *corev1.Secret {
	s := &corev1.Secret{ObjectMeta: k.Meta(name)}
	s.Finalizers = finalizers
	k.Add(s)
	return s
}

func newUser(k *testenv.Kube, name, secret string, finalizers ...string) *widget {
	w := &widget{ObjectMeta: k.Meta(name), Spec: testkind.Spec{Value: secret}}
	w.Finalizers = finalizers
	k.Add(w)
	return w
}

func reconcileHold(t testing.TB, h *finalize.Hold, s *corev1.Secret) {
	_, err := h.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(s)})
	testenv.Must(t, err)
}

func TestHold(t *testing.T) {
	onBoth(t, "lifecycle", func(t *testing.T, k *testenv.Kube) {
		f := build(k, config{SamePass: true, Client: cachedReads{k, fakeKube(t)}}) // The cache sees no user.
		servers, err := finalize.Declare(f, (&scripted{}).resource(k))
		testenv.Must(t, err)
		h, a, b := holdOf(t, f, byValue), newUser(k, "a", "s"), newUser(k, "b", "s", theirs)
		requireHeld(t, f.Guard(t.Context(), a), "Waiting", "Secret s does not exist")
		testenv.Equal(t, "finalizers without the Secret", nil, testenv.Live(k, a).Finalizers)

		s := newSecret(k, "s")
		for _, w := range []*widget{a, b} {
			testenv.Equal(t, "proceeds", true, f.Guard(t.Context(), w).Proceed())
		}
		testenv.Equal(t, "finalizers", []string{inUse}, deleted(k, s).Finalizers)
		_, err = servers.Ensure(t.Context(), a)
		testenv.ErrorContains(t, err, "Secret s is being deleted")
		for _, w := range []*widget{a, b} {
			reconcileHold(t, h, s)
			testenv.Equal(t, "the Secret exists", true, k.Exists(s))
			requireReleased(t, f.Guard(t.Context(), deleted(k, w)))
		}
		reconcileHold(t, h, s) // Another's finalizer still keeps b.
		testenv.Equal(t, "the Secret exists", false, k.Exists(s))
	})
}

func TestAHoldThatFindsItsDependency(t *testing.T) {
	onBoth(t, "through a parent", func(t *testing.T, k *testenv.Kube) {
		f, user := build(k, config{SamePass: true}), newWidget(k, "user")
		middle := &testkind.Parent{ObjectMeta: k.Meta("middle"), Spec: testkind.Spec{Value: "old"}}
		h, err := finalize.NewHold(f, finalize.HoldConfig[*widget]{
			Name: inUse, Kind: &corev1.Secret{},
			Find: func(ctx context.Context, cache client.Reader, _ *widget) (client.ObjectKey, error) {
				found := &testkind.Parent{}
				err := cache.Get(ctx, client.ObjectKeyFromObject(middle), found)
				return client.ObjectKey{Name: found.Spec.Value}, err
			},
		})
		testenv.Must(t, err)
		old, next := newSecret(k, "old"), newSecret(k, "next")
		holds := func(want ...[]string) {
			t.Helper()
			reconcileHold(t, h, old)
			reconcileHold(t, h, next)
			testenv.Equal(t, "the finalizers of both Secrets", want, [][]string{testenv.Live(k, old).Finalizers, testenv.Live(k, next).Finalizers})
		}
		requireHeld(t, f.Guard(t.Context(), user), "APIError", "holding a dependency")
		testenv.Equal(t, "finalizers while the lookup fails", nil, testenv.Live(k, user).Finalizers)

		k.Add(middle)
		testenv.Equal(t, "proceeds", true, f.Guard(t.Context(), user).Proceed())
		testenv.Equal(t, "the Secret is held first", []string{inUse}, testenv.Live(k, old).Finalizers)
		for _, name := range []string{"next", ""} { // Finding none lets go of nothing.
			k.Merge(middle, `{"spec":{"value":"`+name+`"}}`)
			testenv.Equal(t, "proceeds", true, f.Guard(t.Context(), testenv.Live(k, user)).Proceed())
			holds(nil, []string{inUse})
		}

		k.Merge(middle, `{"spec":{"value":"missing"}}`)
		requireHeld(t, f.Guard(t.Context(), testenv.Live(k, user)), "Waiting", "Secret missing does not exist")
		holds(nil, []string{inUse})

		k.Remove(middle, next)
		holds(nil, []string{inUse})
		key, err := h.KeyOf(t.Context(), testenv.Live(k, user))
		testenv.Must(t, err)
		testenv.Equal(t, "the dependency, now that it cannot be looked up", client.ObjectKeyFromObject(next), key)

		record := testenv.Live(k, user).Annotations[finalize.AnnotationRecord]
		k.Annotate(user, finalize.AnnotationRecord, "corrupt")
		holds(nil, []string{inUse})
		k.Unannotate(user, finalize.AnnotationRecord) // So is a user from before the Hold.
		holds(nil, []string{inUse})
		k.Annotate(user, finalize.AnnotationRecord, record)
		requireReleased(t, f.Guard(t.Context(), deleted(k, user)))
		reconcileHold(t, h, next)
		testenv.Equal(t, "the Secret exists", false, k.Exists(next))
	})
}

// afterList runs a function between a list and what follows from it.
type afterList struct {
	client.Reader
	do func()
}

func (a afterList) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	defer a.do()
	return a.Reader.List(ctx, list, opts...)
}

func TestAUserArrivesDuringTheRelease(t *testing.T) {
	k := realKube(t)
	var f *finalize.Finalizer[*widget]
	var late *widget
	cfg := valid[*widget](k, ours)
	cfg.SamePass, cfg.APIReader = true, afterList{k, func() {
		late = newUser(k, "late", "s")
		requireHeld(t, f.Guard(t.Context(), late), "Waiting", "being released")
	}}
	f, err := finalize.New(cfg)
	testenv.Must(t, err)
	s := newSecret(k, "s", inUse)
	reconcileHold(t, holdOf(t, f, byValue), s)
	testenv.Equal(t, "finalizers after the release", nil, testenv.Live(k, s).Finalizers)
	testenv.Equal(t, "proceeds", true, f.Guard(t.Context(), late).Proceed())
	testenv.Equal(t, "finalizers", []string{inUse}, testenv.Live(k, s).Finalizers)
}

func TestHoldFollowsAnExistingUser(t *testing.T) {
	k := realKube(t)
	first, second, w := newSecret(k, "first"), newSecret(k, "second"), newUser(k, "w", "first", ours)
	k.Manage(func(mgr manager.Manager) error {
		return holdOf(t, build(k, config{Client: mgr.GetClient()}), byValue).SetupWithManager(mgr, controller.Options{})
	})
	await := func(want ...[]string) {
		t.Helper()
		testenv.Eventually(t, "the finalizers", want, func() [][]string {
			return [][]string{testenv.Live(k, first).Finalizers, testenv.Live(k, second).Finalizers}
		})
	}
	await([]string{inUse}, nil)
	k.Merge(w, `{"spec":{"value":"second"}}`)
	await(nil, []string{inUse})
	k.Merge(w, stripIt)
	k.Remove(w)
	await(nil, nil)
}

func TestBadHoldConfig(t *testing.T) {
	for want, cfg := range map[string]finalize.HoldConfig[*widget]{
		"Uses is required":      {Name: inUse, Kind: &corev1.Secret{}},
		"set Kind":              {Name: inUse, Uses: byValue},
		"name is empty":         {Kind: &corev1.Secret{}, Uses: byValue},
		"not valid on a Secret": {Name: "in-use", Kind: &corev1.Secret{}, Uses: byValue},
	} {
		_, err := finalize.NewHold(build(fakeKube(t), config{}), cfg)
		testenv.ErrorContains(t, err, want)
	}
}
