package related

import (
	"cmp"
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/internal/object"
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

// AcquireFound implements engine.Dependency.
func (h *Hold) AcquireFound(ctx context.Context, user client.Object, found string) (done func(), _ error) {
	ref, err := h.link.Checked(user, link.ParentRef{Key: keyOf(found, user)})
	if err != nil {
		return nil, err
	}
	return h.acquire(ctx, user, ref)
}

func keyOf(found string, user client.Object) client.ObjectKey {
	if namespace, name, isElsewhere := strings.Cut(found, "/"); isElsewhere {
		return client.ObjectKey{Namespace: namespace, Name: name}
	}
	return client.ObjectKey{Namespace: user.GetNamespace(), Name: found}
}

// dependencyOf goes by what user names, or has on record. It looks one up only if that says nothing.
func (h *Hold) dependencyOf(ctx context.Context, user client.Object) (link.ParentRef, error) {
	if h.find == nil {
		return h.link.CheckedParent(user)
	}
	record, _ := h.users.RecordOf(ctx, user)
	found, isKnown := record.Own.Found[h.dependencies.Spec.Finalizer.Current]
	if !isKnown {
		return h.lookUp(ctx, user)
	}
	return h.link.Checked(user, link.ParentRef{Key: keyOf(found, user)})
}

// KeyOf returns the dependency that is held for user.
func (h *Hold) KeyOf(ctx context.Context, user client.Object) (client.ObjectKey, error) {
	ref, err := h.dependencyOf(ctx, user)
	return ref.Key, err
}

// unknown is no object's name. It stands for the dependency of a user whose record does not say: it is new,
// from before the Hold, wiped or corrupt. One that has had the finalizer may need any dependency that is held.
const unknown = "%"

func (h *Hold) unknownFrom(obj client.Object) client.ObjectKey {
	if h.dependencies.Spec.SpansNamespaces {
		return client.ObjectKey{Namespace: unknown, Name: unknown}
	}
	return client.ObjectKey{Namespace: obj.GetNamespace(), Name: unknown}
}

// recordedOrUnknown is how the link names a user's dependency.
func (h *Hold) recordedOrUnknown(user client.Object) client.ObjectKey {
	record, _ := h.users.Records.ReadMetadata(user)
	found, isKnown := record.Own.Found[h.dependencies.Spec.Finalizer.Current]
	mayBeWiped := !record.Found && !object.Deleting(user) // A replace takes the finalizer too.
	if !isKnown && (h.users.HasFinalizer(user) || mayBeWiped) {
		return h.unknownFrom(user)
	}
	return keyOf(found, user)
}

// listUnknownUsers names those that may need the dependency. The cache shows each either so, or with its record.
func (h *Hold) listUnknownUsers(ctx context.Context, dependency client.Object) (names []string, _ error) {
	if h.find == nil {
		return nil, nil
	}
	users, err := h.link.ListCachedMembers(ctx, link.ParentRef{Key: h.unknownFrom(dependency)})
	for _, user := range users {
		if h.users.HasFinalizer(user) || h.mayHaveUsedBeforeReplace(ctx, user, dependency) {
			names = append(names, link.RelativeName(client.ObjectKeyFromObject(user), dependency))
		}
	}
	return names, err
}

// mayHaveUsedBeforeReplace goes by the backups of user's record.
func (h *Hold) mayHaveUsedBeforeReplace(ctx context.Context, user, dependency client.Object) bool {
	record, isWiped := h.users.RecordIfWiped(ctx, user)
	found, isKnown := record.Own.Found[h.dependencies.Spec.Finalizer.Current]
	return isWiped && (!isKnown || keyOf(found, user).Name == dependency.GetName())
}
