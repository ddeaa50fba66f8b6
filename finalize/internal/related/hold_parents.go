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
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/internal/object"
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
	if err := h.parents().Visit(ctx, asked, visit); err != nil || len(names) > 0 {
		return names, err
	}
	return h.listCachedParentsThatUse(ctx, dependency)
}

// holdIfUsedByParent is for a dependency that a restore has brought before the parent, or that a replace has wiped.
func (h *Hold) holdIfUsedByParent(ctx context.Context, dependency client.Object) error {
	if parents := h.users.Parents; parents == nil || parents.Spec.Plan == nil {
		return nil
	}
	names, err := h.listCachedParentsThatUse(ctx, dependency)
	if err != nil || len(names) == 0 {
		return err
	}
	h.unusedAt.Forget(dependency.GetUID())
	return h.ensureHeld(ctx, dependency)
}

// listCachedParentsThatUse names those that the cache shows and a live read confirms. Unlike a
// list of metadata, it finds a parent that a replace has wiped, by the backups of its record.
func (h *Hold) listCachedParentsThatUse(ctx context.Context, dependency client.Object) (names []string, _ error) {
	parents, key := h.users.Parents, client.ObjectKeyFromObject(dependency)
	usesIt := func(parent client.Object) bool {
		namesIt := strings.Contains(parent.GetAnnotations()[annotation.RecordKey], `"`+key.String()+`"`)
		if annotation.HasRecord(parent) && !namesIt || !parents.Accepts(parent) {
			return false
		}
		if record, isWiped := parents.RecordIfWiped(ctx, parent); !parents.HasFinalizer(parent) {
			return isWiped && h.isTakenOver(ctx, parent, record, key)
		}
		record, unusable := parents.RecordOf(ctx, object.Copy(parent))
		return unusable != nil || h.isTakenOver(ctx, parent, record, key)
	}
	store := parents.Settings.Store
	candidates, err := store.ListIndexed(ctx, parents.Spec.Kind, h.namespaceOfParents(dependency), h.parentsIndex, []string{key.String(), unknown}, usesIt)
	if err != nil {
		return nil, err
	}
	for _, cached := range candidates {
		live, err := store.Reload(ctx, cached)
		if err != nil && !errors.Is(err, apistore.ErrGone) {
			return nil, err
		}
		if err == nil && usesIt(live) {
			names = append(names, link.RelativeName(client.ObjectKeyFromObject(live), dependency))
		}
	}
	return names, nil
}

// indexValuesOf returns the dependencies that a parent's record names, or unknown if it has none that can be read.
func (h *Hold) indexValuesOf(parent client.Object) (values []string) {
	if record, _ := h.users.Parents.Records.ReadMetadata(parent); !record.Found {
		return []string{unknown}
	}
	for _, key := range h.dependenciesOfParent(parent) {
		values = append(values, key.String())
	}
	return values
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

// isUsedByParent goes by the parent's metadata alone.
func (h *Hold) isUsedByParent(ctx context.Context, parent client.Object, dependency client.ObjectKey) bool {
	parents := h.users.Parents
	if !parents.HasFinalizer(parent) {
		return false
	}
	record, unusable := parents.Records.ReadMetadata(parent)
	return unusable != nil || h.isTakenOver(ctx, parent, record, dependency)
}

func (h *Hold) isTakenOver(ctx context.Context, parent client.Object, record engine.Record, dependency client.ObjectKey) bool {
	hold := h.dependencies.Spec.Finalizer.Current
	if record.Own.Progress[annotation.OwnPlan].IsHeld(hold, dependency) {
		return true
	}
	// While it has members, those hold what is needed now, and an old Secret can go.
	return record.Own.FirstHolds[hold] == dependency.String() && !h.users.Parents.HasMembers(ctx, parent)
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
