package fakeapi_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/fakeapi"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// applies are in order. Each has a manager, more metadata, and the rest of the object.
var applies = []struct {
	manager, metadata, rest string
	toStatus                bool
}{
	{manager: "a", rest: `,"status":{"id":"too early"}`, toStatus: true},
	{manager: "a", metadata: `,"uid":"gone"`},
	{manager: "", rest: `,"spec":{"value":"no manager"}`},
	{manager: "a", metadata: `,"finalizers":["a.io/a"],"labels":{"a":"1"}`, rest: `,"spec":{"value":"x"}`},
	{manager: "a", metadata: `,"finalizers":["a.io/a"],"labels":{"a":"1"}`, rest: `,"spec":{"value":"x"}`},
	{manager: "b", metadata: `,"finalizers":["a.io/b"],"labels":{"b":"1"}`},
	{manager: "a", rest: `,"status":{"id":"saved"}`, toStatus: true},
	{manager: "a", metadata: `,"resourceVersion":"1"`, rest: `,"spec":{"value":"stale"}`},
	{manager: "a", rest: `,"spec":{"value":"y"}`},
	{manager: "b"},
}

func traceApplies(t *testing.T, c client.Client, namespace string) (lines []string) {
	version := ""
	for _, apply := range applies {
		w := &testkind.Widget{}
		w.Namespace, w.Name = namespace, "w"
		gvk, err := c.GroupVersionKindFor(w)
		testenv.Must(t, err)
		patch := client.RawPatch(types.ApplyPatchType, fmt.Appendf(nil, `{"apiVersion":%q,"kind":"Widget","metadata":{"name":"w"%s}%s}`,
			gvk.GroupVersion(), apply.metadata, apply.rest))
		if apply.toStatus {
			err = c.Status().Patch(t.Context(), w, patch, client.FieldOwner(apply.manager))
		} else {
			err = c.Patch(t.Context(), w, patch, client.FieldOwner(apply.manager))
		}
		testenv.Must(t, client.IgnoreNotFound(c.Get(t.Context(), client.ObjectKeyFromObject(w), w)))
		lines = append(lines, fmt.Sprintf("%q: %v %v %q %q, generation %d, new version %t", apierrors.ReasonForError(err),
			slices.Sorted(slices.Values(w.Finalizers)), w.Labels, w.Spec.Value, w.Status.ID, w.Generation, w.ResourceVersion != version))
		version = w.ResourceVersion
	}
	return lines
}

func TestApplyAgreesWithARealServer(t *testing.T) {
	k := server.Get(t).Kube(t, testkind.Scheme())
	fake := fakeapi.New(k.Scheme(), k.RESTMapper(), time.Now)
	testenv.Equal(t, "answers and states", traceApplies(t, k, k.Namespace), traceApplies(t, fake, k.Namespace))
}
