package related

import (
	"context"
	"errors"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/census"
	"github.com/safedelete/safedelete/finalize/internal/link"
)

// The shared steps of siblings may need the members' dependency, such as their
// credentials. They run again if the parent's release fails, when the members
// have been released already. So the parent takes over as a user first.

// listParentsThatUse names the parents that have taken a dependency over, from
// the API server. It must come after the list of users, which they take over from.
func (h *Hold) listParentsThatUse(ctx context.Context, dependency client.Object) ([]string, error) {
	parents := h.users.Parents
	if parents == nil || parents.Spec.Plan == nil {
		return nil, nil
	}
	asked := census.Question{Used: client.ObjectKeyFromObject(dependency), After: firstMoment(ctx, h.unusedAt, dependency, h.parents().Now)}
	asked.Namespace = h.namespaceOfParents(dependency)
	var names []string
	visit := func(parent client.Object) bool {
		if h.isUsedByParent(ctx, parent, client.ObjectKeyFromObject(dependency)) {
			names = append(names, link.RelativeName(client.ObjectKeyFromObject(parent), dependency))
		}
		return true
	}
	err := h.parents().Visit(ctx, asked, visit)
	return names, err
}

// holdIfUsedByParent is for a dependency that a restore has brought before the parent, or that a replace has wiped.
func (h *Hold) holdIfUsedByParent(ctx context.Context, dependency client.Object) error {
	parents, key := h.users.Parents, client.ObjectKeyFromObject(dependency)
	if parents == nil || parents.Spec.Plan == nil {
		return nil
	}
	store := parents.Settings.Store
	candidates, err := store.ListCached(ctx, parents.Spec.Kind.Blank(), []client.ListOption{client.InNamespace(h.namespaceOfParents(dependency))},
		func(parent client.Object) bool {
			namesIt := strings.Contains(parent.GetAnnotations()[annotation.RecordKey], `"`+key.String()+`"`)
			return namesIt && parents.Accepts(parent) && h.isUsedByParent(ctx, parent, key)
		})
	if err != nil {
		return err
	}
	for _, cached := range candidates {
		live, err := store.Reload(ctx, cached) // The release goes by live parents, and the two must agree.
		if err != nil && !errors.Is(err, apistore.ErrGone) {
			return err
		}
		if err == nil && h.isUsedByParent(ctx, live, key) {
			h.unusedAt.Forget(dependency.GetUID())
			return h.ensureHeld(ctx, dependency)
		}
	}
	return nil
}

// namespaceOfParents returns "" if they may be anywhere.
func (h *Hold) namespaceOfParents(dependency client.Object) string {
	if h.dependencies.Spec.SpansNamespaces || h.users.Parents.Spec.SpansNamespaces {
		return ""
	}
	return dependency.GetNamespace()
}

func (h *Hold) newCensusOfParents() *census.Census {
	parents := h.users.Parents
	return census.New(parents.Settings.Store, func() client.Object { return parents.Spec.Kind.BlankMetadata() }, func(parent client.Object) []client.ObjectKey {
		if _, unusable := parents.Records.ReadMetadata(parent); unusable != nil {
			return []client.ObjectKey{census.Anything}
		}
		return h.dependenciesOfParent(parent)
	})
}

func (h *Hold) isUsedByParent(ctx context.Context, parent client.Object, dependency client.ObjectKey) bool {
	parents, hold := h.users.Parents, h.dependencies.Spec.Finalizer.Current
	if !parents.HasFinalizer(parent) {
		return false
	}
	record, unusable := parents.Records.ReadMetadata(parent)
	if unusable != nil || record.Own.Progress[annotation.OwnPlan].IsHeld(hold, dependency) {
		return true
	}
	// While it has members, those hold what is needed now, and an old Secret can go.
	return record.Own.FirstHolds[hold] == dependency.String() && !parents.HasMembers(ctx, parent)
}

// dependenciesOfParent returns those that its record names.
func (h *Hold) dependenciesOfParent(parent client.Object) (keys []client.ObjectKey) {
	hold := h.dependencies.Spec.Finalizer.Current
	record, _ := h.users.Parents.Records.ReadMetadata(parent)
	for _, key := range append(slices.Clone(record.Own.Progress[annotation.OwnPlan].Holds[hold]), record.Own.FirstHolds[hold]) {
		if namespace, name, found := strings.Cut(key, "/"); found {
			keys = append(keys, client.ObjectKey{Namespace: namespace, Name: name})
		}
	}
	return keys
}

func (h *Hold) requestDependenciesOfParent(_ context.Context, parent client.Object) (requests []reconcile.Request) {
	for _, key := range h.dependenciesOfParent(parent) {
		requests = append(requests, reconcile.Request{NamespacedName: key})
	}
	return requests
}
