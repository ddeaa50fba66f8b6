package related

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/pause"
	"github.com/safedelete/safedelete/retry"
)

// Dependents is Dependents.Await and Dependents.Delete.
//
// Only a full list may finish it. But while one dependent that the last list
// showed is still there, that is reason enough to wait, and is cheap to check.
type Dependents struct {
	Name string
	// Like is an empty or nil object of the dependents' kind.
	Like                    client.Object
	Labels                  map[string]string
	Match                   func(client.Object) bool
	AllNamespaces, Optional bool
	Deletes                 bool
}

// Validate implements Step.
func (s Dependents) Validate(target engine.Target) error {
	if _, err := labels.ValidatedSelectorFromSet(s.Labels); err != nil {
		return fmt.Errorf("Labels: %w", err)
	}
	_, err := apistore.KindOf(target.Store, s.Like)
	return err
}

// Run implements Step.
func (s Dependents) Run(ctx context.Context, target engine.Target) error {
	// The garbage collector is about to take the owner references off, and then its finalizer.
	if s.Deletes && slices.Contains(target.Obj.GetFinalizers(), metav1.FinalizerOrphanDependents) {
		return retry.Wait(0, "waiting for the garbage collector to orphan the dependents")
	}
	remaining := target.RemainingFor(s.Name)
	remaining.First = s.stillWaitingFor(ctx, target, remaining.First)
	if len(remaining.First) > 0 {
		return waitFor(remaining, target.Obj)
	}

	found, err := s.list(ctx, target)
	if err != nil {
		return err
	}
	if s.Deletes && slices.ContainsFunc(found, mayDeleteDependent) {
		err = deleteDependents(ctx, target, found)
		if err != nil {
			return err
		}
		found, err = s.list(ctx, target)
		if err != nil {
			return err
		}
	}
	if len(found) == 0 {
		return nil
	}
	remember(remaining, found, target.Obj)
	return waitFor(remaining, target.Obj)
}

// IsOver implements Step.
func (s Dependents) IsOver(ctx context.Context, target engine.Target) bool {
	awaited := target.RemainingFor(s.Name).First
	return len(awaited) > 0 && len(s.stillWaitingFor(ctx, target, awaited)) == 0
}

// stillWaitingFor returns those of the keys that are still dependents. It
// returns none if a full list is called for. It lists by name, since the
// controller may have no right to get.
func (s Dependents) stillWaitingFor(ctx context.Context, target engine.Target, keys []client.ObjectKey) []client.ObjectKey {
	var left []client.ObjectKey
	for _, key := range keys {
		found, err := s.list(ctx, target, client.InNamespace(key.Namespace), client.MatchingFields{"metadata.name": key.Name})
		if err != nil || s.Deletes && slices.ContainsFunc(found, mayDeleteDependent) {
			return nil
		}
		if len(found) > 0 {
			left = append(left, key)
		}
	}
	return left
}

func remember(r *engine.RemainingDependents, found []client.Object, owner client.Object) {
	keys := make([]client.ObjectKey, len(found))
	for i, dependent := range found {
		keys[i] = client.ObjectKeyFromObject(dependent)
	}
	slices.SortFunc(keys, func(a, b client.ObjectKey) int {
		return strings.Compare(link.RelativeName(a, owner), link.RelativeName(b, owner))
	})
	r.First = slices.Clone(keys[:min(len(keys), report.Few)])
	r.More = len(keys) - len(r.First)
}

func waitFor(r *engine.RemainingDependents, owner client.Object) error {
	var names []string
	for _, key := range r.First {
		names = append(names, link.RelativeName(key, owner))
	}
	if r.More > 0 {
		names = append(names, fmt.Sprintf("and %d more", r.More))
	}
	return retry.Wait(0, "waiting for "+strings.Join(names, ", "))
}

func mayDeleteDependent(dependent client.Object) bool {
	return !object.Deleting(dependent) && pause.Of(dependent, nil) == pause.Active
}

// deleteDependents goes on past failures, but not past a pause.
func deleteDependents(ctx context.Context, target engine.Target, dependents []client.Object) error {
	var errs []error
	for _, dependent := range dependents {
		if !mayDeleteDependent(dependent) {
			continue
		}
		if blockers := target.BeforeDelete(ctx); blockers != nil {
			return plan.Interrupt(blockers)
		}
		err := target.Store.Delete(ctx, dependent)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// list returns the dependents, from the API server.
func (s Dependents) list(ctx context.Context, target engine.Target, narrow ...client.ListOption) ([]client.Object, error) {
	kind, err := apistore.KindOf(target.Store, s.Like)
	if err != nil {
		return nil, err
	}
	like := kind.BlankMetadata()
	if s.Match != nil {
		like = kind.Blank()
	}
	opts := []client.ListOption{client.MatchingLabels(s.Labels)}
	if !s.AllNamespaces {
		opts = append(opts, client.InNamespace(target.Obj.GetNamespace()))
	}
	var found []client.Object
	err = target.Store.VisitLive(ctx, like, append(opts, narrow...), func(candidate client.Object) bool {
		if s.selects(candidate, target) {
			found = append(found, candidate)
		}
		return true
	})
	mayBeMissing := meta.IsNoMatchError(err) || apierrors.IsNotFound(err)
	if s.Optional && mayBeMissing && target.Store.IsNotInstalled(ctx, kind) {
		return nil, nil
	}
	return found, err
}

// selects judges an object that has the labels.
func (s Dependents) selects(candidate client.Object, target engine.Target) bool {
	owner := target.Obj
	switch {
	case candidate.GetUID() != "" && candidate.GetUID() == owner.GetUID():
		return false // The object would wait for itself.
	case s.Match != nil:
		return s.Match(candidate)
	case len(s.Labels) > 0:
		return true
	}
	return slices.ContainsFunc(candidate.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		return target.Kind.IsOwner(ref) && ref.Name == owner.GetName() && ref.UID == owner.GetUID()
	})
}
