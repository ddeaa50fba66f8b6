package link

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/census"
)

// NamespaceOfMembers returns where the members of parent can be, or "" for anywhere.
func (l *Link) NamespaceOfMembers(parent ParentRef) string {
	if l.rule.AllNamespaces {
		return ""
	}
	return parent.Key.Namespace
}

func (l *Link) isNarrowedByLabel() bool { return l.rule.Label != "" }

// NeedsNoSharedList reports whether a list for one parent has the members of no other.
func (l *Link) NeedsNoSharedList() bool { return l.isNarrowedByLabel() || l.rule.SoleParent }

func (l *Link) listOptions(parent ParentRef) []client.ListOption {
	opts := []client.ListOption{client.InNamespace(l.NamespaceOfMembers(parent))}
	if l.isNarrowedByLabel() {
		opts = append(opts, client.MatchingLabels{l.rule.Label: parent.Key.Name})
	}
	return opts
}

// VisitLiveCandidates lists from the API server all that may be members of parent, for as
// long as visit returns true. They have only metadata, unless a function of the author's reads them.
func (l *Link) VisitLiveCandidates(ctx context.Context, parent ParentRef, visit func(client.Object) bool) error {
	return l.store.VisitLive(ctx, l.blankMember(), l.listOptions(parent), visit)
}

func (l *Link) blankMember() client.Object {
	if l.rule.KeyOf != nil || l.rule.WholeMembers {
		return l.memberKind.Blank()
	}
	return l.memberKind.BlankMetadata()
}

// VisitLiveMembers is VisitLiveCandidates for those that are members. Among many objects it goes by a recent
// list, for which asked must say what makes one recent enough, and may return census.ErrTooSoon.
func (l *Link) VisitLiveMembers(ctx context.Context, parent ParentRef, asked census.Question, visit func(client.Object) bool) error {
	visitMember := func(candidate client.Object) bool { return !l.IsMemberOf(candidate, parent) || visit(candidate) }
	if l.NeedsNoSharedList() {
		return l.VisitLiveCandidates(ctx, parent, visitMember)
	}
	asked.Used, asked.Namespace = client.ObjectKey{Name: parent.Key.Name}, l.NamespaceOfMembers(parent)
	return l.census.Visit(ctx, asked, visitMember)
}

// NoteMember is for a stored object that is about to use its parent, and that a recent list may lack.
func (l *Link) NoteMember(member client.Object, parentName string) {
	l.census.Note(client.ObjectKeyFromObject(member), client.ObjectKey{Name: parentName})
}

// Now returns a moment after every list that has begun.
func (l *Link) Now() census.Moment { return l.census.Now() }

// ListCachedMembers returns the cache's own objects, which must not be changed.
// They may hold a deletion, but never release one.
func (l *Link) ListCachedMembers(ctx context.Context, parent ParentRef) ([]client.Object, error) {
	return l.listCached(ctx, parent, parent.Key.Name, func(candidate client.Object) bool { return l.IsMemberOf(candidate, parent) })
}

// ListCachedRelatives is ListCachedMembers, with the objects whose records, or the backups of those, say that they have been members.
func (l *Link) ListCachedRelatives(ctx context.Context, parent ParentRef) ([]client.Object, error) {
	return l.listCachedAndWiped(ctx, parent, parent.Key.Name, func(candidate client.Object) bool {
		return l.IsMemberOf(candidate, parent) || l.wasMemberOf(candidate, parent)
	})
}

// ListCachedFormerMembers returns at least those of the relatives that have moved to another parent, at no cost for the members.
func (l *Link) ListCachedFormerMembers(ctx context.Context, parent ParentRef) ([]client.Object, error) {
	return l.listCachedAndWiped(ctx, parent, formerly(parent), func(candidate client.Object) bool {
		return !l.IsMemberOf(candidate, parent) && l.wasMemberOf(candidate, parent)
	})
}

func (l *Link) listCachedAndWiped(ctx context.Context, parent ParentRef, indexedAs string, isShown func(client.Object) bool) ([]client.Object, error) {
	isHidden := func(candidate client.Object) bool {
		return l.isBlank(candidate) && !isShown(candidate) && l.rule.WasWiped(ctx, candidate, parent)
	}
	if l.index == nil {
		return l.listCached(ctx, parent, indexedAs, func(candidate client.Object) bool { return isShown(candidate) || isHidden(candidate) })
	}
	shown, err := l.listCached(ctx, parent, indexedAs, isShown)
	if err != nil {
		return nil, err
	}
	hidden, err := l.listCached(ctx, parent, blankObjects, isHidden)
	return append(shown, hidden...), err
}

// listCached cannot narrow by the label, which a member may have lost.
func (l *Link) listCached(ctx context.Context, parent ParentRef, indexedAs string, match func(client.Object) bool) ([]client.Object, error) {
	return l.store.ListIndexed(ctx, l.memberKind, l.NamespaceOfMembers(parent), l.index, []string{indexedAs}, match)
}

// IndexMembers makes a cached list cost the members of one parent, and not the namespace.
// It is for a controller that watches the members anyway, at set-up.
func (l *Link) IndexMembers(mgr manager.Manager) {
	if l.rule.SoleParent { // The namespace is all the index there is.
		return
	}
	l.index = apistore.NewIndex(mgr, l.memberKind, l.parentNames)
}
