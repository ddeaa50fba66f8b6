package finalize

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// parentRef names the parent of a member. Only an owner reference gives a UID.
// The zero value means none.
type parentRef struct {
	client.ObjectKey
	uid types.UID
}

func refOf(parent client.Object) parentRef {
	return parentRef{client.ObjectKeyFromObject(parent), parent.GetUID()}
}

func (r parentRef) matches(other parentRef) bool {
	return r.ObjectKey == other.ObjectKey && (r.uid == "" || other.uid == "" || r.uid == other.uid)
}

// link is the relation between members and their parents.
type link struct {
	members, parents *keeper
	label            string
	keyOf            func(member client.Object) client.ObjectKey
	allNamespaces    bool
}

// parentOf returns the parent that member names.
func (l link) parentOf(member client.Object) (ref parentRef, err error) {
	if ref = l.named(member); ref.Name == "" {
		return parentRef{}, nil
	}
	// The plain fake client has no mappings. On a real server, the read of an
	// unmapped kind fails next.
	mapping, err := l.parents.client.RESTMapper().RESTMapping(l.parents.kind.GroupKind(), l.parents.kind.Version)
	switch {
	case err != nil && !meta.IsNoMatchError(err):
		return parentRef{}, err
	case err == nil && mapping.Scope.Name() == meta.RESTScopeNameRoot:
		ref.Namespace = ""
	case ref.Namespace != member.GetNamespace() && !l.allNamespaces:
		return parentRef{}, fmt.Errorf("%s %s is in another namespace, from which this object would not be found: set AllNamespaces",
			l.parents.kind.Kind, ref.ObjectKey)
	}
	return ref, nil
}

// named is parentOf for a namespaced parent, without the checks.
func (l link) named(member client.Object) (ref parentRef) {
	switch {
	case l.keyOf != nil:
		ref.ObjectKey = l.keyOf(member)
	case l.label != "":
		ref.Name = member.GetLabels()[l.label]
	default:
		for _, owner := range member.GetOwnerReferences() {
			if refersTo(owner, l.parents.kind.GroupKind()) && (ref.Name == "" || ptr.Deref(owner.Controller, false)) {
				ref.Name, ref.uid = owner.Name, owner.UID
			}
		}
	}
	ref.Namespace = cmp.Or(ref.Namespace, member.GetNamespace())
	return ref
}

// belongs reports whether member names parent.
func (l link) belongs(member client.Object, parent parentRef) bool {
	ref := l.named(member)
	if parent.Namespace == "" {
		ref.Namespace = ""
	}
	return ref.matches(parent)
}

// scope narrows a list to where the members of parent can be.
func (l link) scope(parent parentRef) (opts []client.ListOption) {
	if !l.allNamespaces {
		opts = append(opts, client.InNamespace(parent.Namespace))
	}
	if l.label != "" {
		opts = append(opts, client.MatchingLabels{l.label: parent.Name})
	}
	return opts
}

// eachMember lists the members of parent live, while visit returns true.
func (l link) eachMember(ctx context.Context, parent parentRef, visit func(client.Object) bool) error {
	return l.members.each(ctx, l.members.kind.blank(), l.scope(parent), func(member client.Object) bool {
		return !l.belongs(member, parent) || visit(member)
	})
}

// cachedMembers lists the members of parent from the cache. It is for waking
// controllers, never for a decision to delete or release.
func (l link) cachedMembers(ctx context.Context, parent parentRef) ([]client.Object, error) {
	return l.members.cached(ctx, l.scope(parent), func(member client.Object) bool { return l.belongs(member, parent) })
}

// errReplaced is errGone, where another parent has taken the name.
var errReplaced = fmt.Errorf("%w, and its name is taken", errGone)

func (l link) liveParent(ctx context.Context, ref parentRef) (client.Object, error) {
	parent := l.parents.kind.blank()
	if err := l.parents.get(ctx, ref.ObjectKey, parent); err != nil {
		return nil, err
	}
	if !ref.matches(refOf(parent)) {
		return nil, errReplaced
	}
	return parent, nil
}

func (l link) describe(ref parentRef) string { return l.parents.kind.Kind + " " + ref.Name }
