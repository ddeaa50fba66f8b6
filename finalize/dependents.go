package finalize

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/pause"
	"github.com/safedelete/safedelete/retry"
)

// AwaitFinalizer returns a step that waits until another controller has
// removed its finalizer from the object.
func AwaitFinalizer(stepName, finalizer string) Step {
	return Step{
		Name: stepName,
		check: func(r *run) error {
			if r.ours(finalizer) {
				return fmt.Errorf("it would wait for ever for our own finalizer, %q", finalizer)
			}
			if finalizer == metav1.FinalizerDeleteDependents || finalizer == metav1.FinalizerOrphanDependents {
				return nil // Not ours to use, but fine to wait for.
			}
			return validateName(finalizer)
		},
		ready: func(_ context.Context, r *run) error {
			if slices.Contains(r.obj.GetFinalizers(), finalizer) {
				return retry.Wait(0, "waiting for the finalizer "+finalizer)
			}
			return nil
		},
	}
}

// Dependents selects Kubernetes objects of type D that must go before the
// object being finalized. They are read live, from that object's namespace.
// With neither Labels nor Match set, it selects those that the object owns.
type Dependents[D client.Object] struct {
	// Labels selects those with all these labels.
	Labels map[string]string
	// Match selects those for which it returns true.
	Match func(D) bool
	// AllNamespaces looks in every namespace, as a cluster-scoped object always does.
	AllNamespaces bool
	// Kind gives the kind if D is unstructured.
	Kind D
}

// Await returns a step that waits until the dependents are gone, and names
// those that remain.
func (d Dependents[D]) Await(stepName string) Step {
	return Step{Name: stepName, check: d.check, ready: d.await}
}

// Delete returns a step that deletes the dependents and waits until they are
// gone. It spares a newer object of the same name, and waits for one that is
// paused or moving by its annotations.
func (d Dependents[D]) Delete(stepName string) Step {
	return Step{Name: stepName, check: d.check, ready: d.delete}
}

func (d Dependents[D]) check(r *run) error {
	if _, err := labels.ValidatedSelectorFromSet(d.Labels); err != nil {
		return fmt.Errorf("Labels: %w", err)
	}
	_, err := kindOf(r.client, d.Kind)
	return err
}

func (d Dependents[D]) delete(ctx context.Context, r *run) error {
	found, err := d.find(ctx, r)
	if err != nil || len(found) == 0 {
		return err
	}
	var errs []error
	for _, dep := range found {
		if object.Deleting(dep) || pause.Of(dep, nil) != pause.Active {
			continue
		}
		uid := dep.GetUID()
		err := r.client.Delete(ctx, dep, client.Preconditions{UID: &uid}, client.PropagationPolicy(metav1.DeletePropagationBackground))
		// A failed UID precondition is a Conflict. Either way, the next list decides.
		if class := errclass.Of(err); err != nil && class != errclass.NotFound && class != errclass.Conflict {
			errs = append(errs, err)
		}
	}
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	return d.await(ctx, r)
}

func (d Dependents[D]) await(ctx context.Context, r *run) error {
	found, err := d.find(ctx, r)
	if err != nil || len(found) == 0 {
		return err
	}
	remaining := make([]string, len(found))
	for i, dep := range found {
		remaining[i] = nameFrom(r.obj, dep)
	}
	slices.Sort(remaining)
	return retry.Wait(0, "waiting for "+report.Some(remaining, ", "))
}

func (d Dependents[D]) find(ctx context.Context, r *run) (found []client.Object, err error) {
	owned := func(ref metav1.OwnerReference) bool {
		return refersTo(ref, r.kind.GroupKind()) && ref.Name == r.obj.GetName() && ref.UID == r.obj.GetUID()
	}
	opts := []client.ListOption{client.MatchingLabels(d.Labels)}
	if !d.AllNamespaces {
		opts = append(opts, client.InNamespace(r.obj.GetNamespace()))
	}
	err = r.each(ctx, object.Blank(d.Kind), opts, func(dep client.Object) bool {
		switch {
		case d.Match != nil && !d.Match(dep.(D)):
		case d.Match == nil && len(d.Labels) == 0 && !slices.ContainsFunc(dep.GetOwnerReferences(), owned):
		case dep.GetUID() != "" && dep.GetUID() == r.obj.GetUID(): // It would wait for itself.
		default:
			found = append(found, dep)
		}
		return true
	})
	return found, err
}
