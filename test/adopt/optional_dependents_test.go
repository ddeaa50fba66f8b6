package adopt_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

func TestOptionalDependents(t *testing.T) {
	t.Parallel()
	missing := schema.GroupVersionKind{Group: "absent.example.com", Version: "v1", Kind: "Gadget"}
	installed := testkind.GroupVersion.WithKind("Parent")
	for name, tt := range map[string]struct {
		kind     schema.GroupVersionKind
		optional bool
		prepare  func(*world)
		// heldBy is the reason, and empty if the step is done.
		heldBy string
	}{
		"its group is not installed": {kind: missing, optional: true},
		"its kind is not installed":  {kind: testkind.GroupVersion.WithKind("Gadget"), optional: true},
		"it is not optional":         {kind: missing, heldBy: finalize.ReasonStepFailed},
		"it is installed":            {kind: installed, optional: true, prepare: addDependent, heldBy: finalize.ReasonWaiting},
		"discovery is down":          {kind: missing, optional: true, prepare: failDiscovery, heldBy: finalize.ReasonStepFailed},
		"its group's server is down": {kind: unavailableKind, optional: true, prepare: addUnavailableGroup, heldBy: finalize.ReasonStepFailed},
	} {
		t.Run(name+"/optional-dependents", func(t *testing.T) {
			w := newWorld(t)
			kind := &unstructured.Unstructured{}
			kind.SetGroupVersionKind(tt.kind)
			dependents := finalize.Dependents[*unstructured.Unstructured]{Kind: kind, Labels: dependentLabels, Optional: tt.optional}
			w.config.Plan = func(context.Context, *widget) ([]finalize.Step, error) {
				return []finalize.Step{dependents.Await("dependents"), w.cloud.Step("server", "w")}, nil
			}
			obj := w.addProvisioned(&widget{ObjectMeta: w.Meta("w")})
			w.Remove(obj)
			w.MergeStatus(obj, `{"conditions":[{"type":"Deleting","status":"True","reason":"Waiting","message":"past the look at the CRDs"}]}`)
			if tt.prepare != nil {
				tt.prepare(w)
			}

			out := w.newFinalizer().Guard(w.ctx, w.stored(obj))
			if tt.heldBy == "" {
				w.mustRelease(out)
				w.isGone(obj)
				w.cloudHas()
				return
			}
			w.mustHold(out, tt.heldBy, `step "dependents"`)
			w.hasFinalizers(obj, finalizer)
			w.cloudHas("w")
		})
	}
}

var (
	dependentLabels = map[string]string{"widget": "w"}
	unavailableKind = schema.GroupVersionKind{Group: "down.example.com", Version: "v1", Kind: "Gadget"}
)

func addDependent(w *world) {
	dependent := &parent{ObjectMeta: w.Meta("dependent")}
	dependent.Labels = dependentLabels
	w.Add(dependent)
}

// failDiscovery gives the Finalizer a client that knows widgets, and can discover nothing more.
func failDiscovery(w *world) {
	var down atomic.Bool
	cfg := refusing(w.Config, http.StatusServiceUnavailable, func(path string) bool {
		return down.Load() && !strings.Contains(path, "/namespaces/")
	})
	c, err := client.New(cfg, client.Options{Scheme: scheme})
	testenv.Must(w.T, err)
	_, err = c.IsObjectNamespaced(&widget{})
	testenv.Must(w.T, err)
	down.Store(true)
	w.config.Client, w.config.APIReader = c, c
}

// addUnavailableGroup registers an aggregated API whose Service does not exist.
func addUnavailableGroup(w *world) {
	service := &unstructured.Unstructured{}
	err := service.UnmarshalJSON([]byte(`{
		"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.down.example.com"},
		"spec": {
			"group": "down.example.com", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100,
			"service": {"namespace": "` + w.Namespace + `", "name": "absent"}
		}
	}`))
	testenv.Must(w.T, err)
	w.Add(service)
	w.T.Cleanup(func() { testenv.Must(w.T, w.Delete(context.Background(), service)) })

	groups, err := discovery.NewDiscoveryClientForConfig(w.Config)
	testenv.Must(w.T, err)
	testenv.Eventually(w.T, "the group to be unavailable", true, func() bool {
		_, err := groups.ServerResourcesForGroupVersion(unavailableKind.GroupVersion().String())
		return apierrors.IsServiceUnavailable(err)
	})
}
