package related

import (
	"cmp"
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
)

// A dependency that has to be looked up is written into its user's record. From then
// on the user names it, whatever becomes of the objects through which it was found.

// FindFunc is the author's lookup.
type FindFunc func(ctx context.Context, cache client.Reader, user client.Object) (client.ObjectKey, error)

// LookUp implements engine.Dependency.
func (h *Hold) LookUp(ctx context.Context, user client.Object) (finalizer, found string, _ error) {
	if h.find == nil {
		return "", "", nil
	}
	ref, err := h.lookUp(ctx, user)
	return h.dependencies.Spec.Finalizer.Current, link.RelativeName(ref.Key, user), err
}

func (h *Hold) lookUp(ctx context.Context, user client.Object) (link.ParentRef, error) {
	key, err := h.find(ctx, h.users.Settings.Store.Cache(), user)
	if err != nil {
		return link.ParentRef{}, err
	}
	key.Namespace = cmp.Or(key.Namespace, user.GetNamespace())
	return h.link.Checked(user, link.ParentRef{Key: key})
}

// dependencyOf goes by what user names. It looks one up only for a user that has no finalizer yet.
func (h *Hold) dependencyOf(ctx context.Context, user client.Object) (link.ParentRef, error) {
	if h.find != nil && !h.users.HasFinalizer(user) {
		return h.lookUp(ctx, user)
	}
	return h.link.CheckedParent(user)
}

// recordedDependency returns none for a copy, which cleans up nothing.
func recordedDependency(users *engine.Engine, hold string, user client.Object) client.ObjectKey {
	record, _ := users.Records.ReadMetadata(user)
	found := record.Own.Found[hold]
	if namespace, name, isElsewhere := strings.Cut(found, "/"); isElsewhere {
		return client.ObjectKey{Namespace: namespace, Name: name}
	}
	return client.ObjectKey{Name: found}
}
