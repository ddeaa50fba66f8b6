package finalize

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/retry"
)

// AwaitFinalizer returns a step that waits until another controller has
// removed its finalizer from the object.
func AwaitFinalizer(stepName, finalizer string) Step {
	return Step{Name: stepName, readyMade: awaitFinalizerStep{finalizer: finalizer}}
}

type awaitFinalizerStep struct{ finalizer string }

func (s awaitFinalizerStep) validate(target stepTarget) error {
	if target.finalizer.Has(s.finalizer) {
		return fmt.Errorf("it would wait for ever for our own finalizer, %q", s.finalizer)
	}
	if s.finalizer == metav1.FinalizerDeleteDependents || s.finalizer == metav1.FinalizerOrphanDependents {
		return nil // Not ours to use, but fine to wait for.
	}
	return apistore.ValidateFinalizerName(s.finalizer)
}

func (s awaitFinalizerStep) run(_ context.Context, target stepTarget) error {
	if !slices.Contains(target.obj.GetFinalizers(), s.finalizer) {
		return nil
	}
	why := "waiting for the finalizer " + s.finalizer
	if !object.Deleting(target.obj) { // As for a member whose parent is deleted.
		why += ", which stays until the object is deleted: delete " + target.kind.Name() + " " + target.obj.GetName()
	}
	return retry.Wait(0, why)
}
