package fakeapi_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/fakeapi"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

var server = testenv.Shared{Options: testkind.Install}

func TestMain(m *testing.M) { testenv.Main(m, &server) }

// operation acts from a view, which may be stale or of an earlier object of the name.
type operation struct {
	name string
	do   func(ctx context.Context, c client.Client, view *testkind.Widget) error
}

func patching(patchType types.PatchType, text string) operation {
	return operation{text, func(ctx context.Context, c client.Client, w *testkind.Widget) error {
		return c.Patch(ctx, w, client.RawPatch(patchType, []byte(text)))
	}}
}

var operations = []operation{
	{"create", func(ctx context.Context, c client.Client, w *testkind.Widget) error {
		w.ResourceVersion, w.UID, w.DeletionTimestamp, w.DeletionGracePeriodSeconds, w.Generation = "", "", nil, nil, 0
		w.Finalizers, w.Status.ID = []string{"a.io/a"}, "dropped"
		return c.Create(ctx, w)
	}},
	{"delete", func(ctx context.Context, c client.Client, w *testkind.Widget) error { return c.Delete(ctx, w) }},
	{"delete by UID", func(ctx context.Context, c client.Client, w *testkind.Widget) error {
		return c.Delete(ctx, w, client.Preconditions{UID: ptr.To(w.UID)})
	}},
	{"update nothing", func(ctx context.Context, c client.Client, w *testkind.Widget) error { return c.Update(ctx, w) }},
	{"update spec", func(ctx context.Context, c client.Client, w *testkind.Widget) error {
		w.Spec.Value, w.Status.ID = w.Spec.Value+"x", "ignored"
		return c.Update(ctx, w)
	}},
	{"update status", func(ctx context.Context, c client.Client, w *testkind.Widget) error {
		w.Spec.Value, w.Status.ID = "ignored", w.Status.ID+"x"
		return c.Status().Update(ctx, w)
	}},
	{"patch status", func(ctx context.Context, c client.Client, w *testkind.Widget) error {
		return c.Status().Patch(ctx, w, client.RawPatch(types.MergePatchType, []byte(`{"status":{"id":"patched"}}`)))
	}},
	{"patch with a lock", func(ctx context.Context, c client.Client, w *testkind.Widget) error {
		before := object.Copy(w)
		w.Finalizers = nil
		return c.Patch(ctx, w, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}},
	patching(types.MergePatchType, `{"metadata":{"finalizers":["a.io/a","a.io/b"]}}`),
	patching(types.MergePatchType, `{"metadata":{"finalizers":null}}`),
	patching(types.MergePatchType, `{"metadata":{"uid":"another"}}`),
	patching(types.MergePatchType, `{"metadata":{"labels":{"a":"b"}}}`),
	patching(types.JSONPatchType, `[{"op":"test","path":"/metadata/finalizers","value":null}]`),
	patching(types.JSONPatchType, `[{"op":"test","path":"/metadata/finalizers","value":["a.io/a"]}]`),
	patching(types.JSONPatchType, `[{"op":"test","path":"/metadata/labels/x~1y","value":null}]`),
}

// trace runs seeded operations, and gives the answer to each and what is stored after it.
func trace(t *testing.T, c client.Client, namespace string) (lines []string) {
	rng, ctx := rand.New(rand.NewPCG(5, 6)), t.Context()
	first := &testkind.Widget{}
	first.Namespace, first.Name = namespace, "w"
	testenv.Must(t, operations[0].do(ctx, c, first))
	versions := []*testkind.Widget{first}
	for range 800 {
		op, last := operations[rng.IntN(len(operations))], versions[len(versions)-1]
		if rng.IntN(6) == 0 {
			op = operations[0]
		}
		age := min(rng.IntN(2)*rng.IntN(4), len(versions)-1)
		answer := "OK"
		if err := op.do(ctx, c, object.Copy(versions[len(versions)-1-age])); err != nil {
			var status *apierrors.StatusError
			testenv.Equal(t, fmt.Sprint(err, " is a status"), true, errors.As(err, &status))
			answer = string(apierrors.ReasonForError(err))
		}
		state, now := "absent", &testkind.Widget{}
		if err := c.Get(ctx, client.ObjectKeyFromObject(first), now); !apierrors.IsNotFound(err) {
			testenv.Must(t, err)
			state = fmt.Sprintf("generation %d, deleting %t, %v, %q, %q, new version %t, new UID %t", now.Generation, object.Deleting(now),
				now.Finalizers, now.Spec.Value, now.Status.ID, now.ResourceVersion != last.ResourceVersion, now.UID != last.UID)
			if now.ResourceVersion != last.ResourceVersion {
				versions = append(versions, now)
			}
		}
		lines = append(lines, fmt.Sprintf("%s from %d back: %s: %s", op.name, age, answer, state))
	}
	return lines
}

func TestListsInOrder(t *testing.T) {
	c, want := fakeapi.New(testkind.Scheme(), meta.NewDefaultRESTMapper(nil), time.Now), []string{"a", "b", "c", "d", "e", "f"}
	for _, name := range slices.Backward(want) {
		testenv.Must(t, c.Create(t.Context(), &testkind.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, Labels: map[string]string{"a": "b"}}}))
	}
	for _, option := range []client.ListOption{client.InNamespace("ns"), client.MatchingLabels{"a": "b"}} {
		list := &testkind.List[testkind.Widget]{}
		testenv.Must(t, c.List(t.Context(), list, option))
		var got []string
		for _, w := range list.Items {
			got = append(got, w.Name)
		}
		testenv.Equal(t, "names", want, got)
	}
}

func TestAgreesWithARealServer(t *testing.T) {
	k := server.Get(t).Kube(t, testkind.Scheme())
	want, got := trace(t, k, k.Namespace), trace(t, fakeapi.New(k.Scheme(), k.RESTMapper(), time.Now), k.Namespace)
	for i := range want {
		if want[i] != got[i] {
			t.Fatalf("operation %d, after %q:\nreal: %s\nfake: %s", i, want[max(i-1, 0)], want[i], got[i])
		}
	}
}

func TestABuiltInKindKeepsItsStatus(t *testing.T) {
	k := server.Get(t).Kube(t, testkind.Scheme())
	for name, c := range map[string]client.Client{"real": k, "fake": fakeapi.New(k.Scheme(), k.RESTMapper(), time.Now)} {
		pod := &corev1.Pod{ObjectMeta: k.Meta(name), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "c"}}}}
		testenv.Must(t, c.Create(t.Context(), pod))
		testenv.Must(t, c.Status().Patch(t.Context(), pod, client.RawPatch(types.MergePatchType, []byte(`{"status":{"message":"saved"}}`))))
		testenv.Must(t, c.Get(t.Context(), client.ObjectKeyFromObject(pod), pod))
		testenv.Equal(t, "the message on the "+name+" server", "saved", pod.Status.Message)
	}
}
