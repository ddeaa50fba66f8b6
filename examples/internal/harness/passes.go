package harness

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/internal/testenv"
)

// Pass runs one reconcile, for tests that choose the interleaving.
func Pass(t testing.TB, r reconcile.Reconciler, obj client.Object) (reconcile.Result, error) {
	return r.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(obj)})
}

// Settle reconciles each object until it asks for no requeue.
func Settle(t testing.TB, r reconcile.Reconciler, objects ...client.Object) {
	t.Helper()
	for _, obj := range objects {
		for passes := 1; ; passes++ {
			result, err := Pass(t, r, obj)
			testenv.Must(t, err)
			if result.IsZero() {
				break
			}
			if passes == 10 {
				t.Fatalf("%s still asks for a requeue after %d passes", obj.GetName(), passes)
			}
		}
	}
}

// Run runs scenarios in parallel, each in a world of its own.
func Run[W any](t *testing.T, newWorld func(*testing.T) W, scenarios map[string]func(*testing.T, W)) {
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, newWorld(t))
		})
	}
}
