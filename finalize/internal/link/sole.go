package link

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// With SoleParent, a member that has no owner of the parent's kind belongs to the only parent in its namespace.

// ParentOf returns the parent that member names or, from a live list, its sole parent.
func (l *Link) ParentOf(ctx context.Context, member client.Object) (ParentRef, error) {
	if !l.TakesSoleParent(member) {
		return l.CheckedParent(member)
	}
	var parents []client.Object
	opts := []client.ListOption{client.InNamespace(member.GetNamespace())}
	err := l.store.VisitLive(ctx, l.parentKind.BlankMetadata(), opts, func(parent client.Object) bool {
		parents = append(parents, parent)
		return len(parents) < 2
	})
	if err != nil {
		return ParentRef{}, err
	}
	return l.soleParentAmong(parents, member)
}

// CachedParentOf is ParentOf from the cache.
func (l *Link) CachedParentOf(ctx context.Context, member client.Object) (ParentRef, error) {
	if !l.TakesSoleParent(member) {
		return l.CheckedParent(member)
	}
	opts := []client.ListOption{client.InNamespace(member.GetNamespace())}
	parents, err := l.store.ListCached(ctx, l.parentKind.Blank(), opts, func(client.Object) bool { return true })
	if err != nil {
		return ParentRef{}, err
	}
	return l.soleParentAmong(parents, member)
}

// TakesSoleParent reports whether member belongs to whichever parent its namespace has.
func (l *Link) TakesSoleParent(member client.Object) bool {
	return l.rule.SoleParent && l.ownerOf(member).IsNone()
}

func (l *Link) soleParentAmong(parents []client.Object, member client.Object) (ParentRef, error) {
	kind := l.parentKind.Name()
	switch {
	case len(parents) == 0:
		return ParentRef{Key: client.ObjectKey{Namespace: member.GetNamespace()}, vacant: true}, nil
	case len(parents) > 1:
		return ParentRef{}, Error(fmt.Sprintf("the namespace has more than one %s, and the object names none: give it an owner reference", kind))
	case parents[0].GetNamespace() == "":
		return ParentRef{}, Error(fmt.Sprintf("SoleParent needs a parent in the member's namespace, and %s is cluster-scoped", kind))
	}
	return ParentRef{Key: client.ObjectKeyFromObject(parents[0])}, nil
}

// Error is a link that a person must correct. Its text is the library's own.
type Error string

func (e Error) Error() string { return string(e) }
