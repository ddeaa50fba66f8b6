package machine_test

import (
	"regexp"
	"strings"
	"testing"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/internal/testenv"
)

// The reconciler has a manager's clients. The test starts each pass once the
// cache has caught up, so that the count does not depend on timing.
func TestRequestBudget(t *testing.T) {
	w, requests := newWorld(t), &testenv.Requests{}
	w.Config = requests.Wrap(w.Config)
	r := w.reconciler()
	w.Manage(func(mgr ctrl.Manager) error {
		r.Client, r.APIReader = mgr.GetClient(), mgr.GetAPIReader()
		return r.Init()
	})
	var all []testenv.Request
	pass := func() []testenv.Request {
		testenv.Eventually(t, "the cache", w.live().ResourceVersion, func() string {
			cached := w.m.DeepCopy()
			if err := r.Client.Get(t.Context(), client.ObjectKeyFromObject(cached), cached); err != nil {
				return err.Error()
			}
			return cached.ResourceVersion
		})
		_, err := harness.Pass(t, r, w.m)
		testenv.Must(t, err)
		made := requests.Take()
		all = append(all, made...)
		return made
	}
	for range 3 { // The finalizer, the server, and the generation that providerID raised.
		pass()
	}
	testenv.Equal(t, "requests of a steady pass", nil, pass())

	w.Remove(w.m)
	for w.Exists(w.m) {
		pass()
	}
	w.has()
	testenv.Equal(t, "finalizer writes", 2, count(all, func(r testenv.Request) bool {
		return strings.Contains(r.Path, "/cloudmachines/") && regexp.MustCompile(`/metadata/finalizers|"finalizers":[[n]`).MatchString(r.Body)
	}))
}
