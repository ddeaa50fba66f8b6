package related

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/retry"
)

// AwaitFinalizer waits for the finalizer of another controller.
type AwaitFinalizer struct{ Finalizer string }

// Validate implements Step.
func (s AwaitFinalizer) Validate(target engine.Target) error {
	if target.Finalizer.Has(s.Finalizer) {
		return fmt.Errorf("it would wait for ever for our own finalizer, %q", s.Finalizer)
	}
	if s.Finalizer == metav1.FinalizerDeleteDependents || s.Finalizer == metav1.FinalizerOrphanDependents {
		return nil // Not ours to use, but fine to wait for.
	}
	return apistore.ValidateFinalizerName(s.Finalizer)
}

// Run implements Step.
func (s AwaitFinalizer) Run(_ context.Context, target engine.Target) error {
	if !slices.Contains(target.Obj.GetFinalizers(), s.Finalizer) {
		return nil
	}
	why := "waiting for the finalizer " + s.Finalizer
	if !object.Deleting(target.Obj) { // As for a member whose parent is deleted.
		why += ", which stays until the object is deleted: delete " + target.Kind.Name() + " " + target.Obj.GetName()
	}
	return retry.Wait(0, why)
}

// IsOver implements Step. A change of the finalizers starts a pass in any case.
func (AwaitFinalizer) IsOver(context.Context, engine.Target) bool { return false }
