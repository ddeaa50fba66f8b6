package link

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/census"
)

// ParentRef names the parent of a member. Only an owner reference gives a UID.
// The zero value means none.
type ParentRef struct {
	Key client.ObjectKey
	UID types.UID
	// vacant stands for the sole parent of a namespace that has none.
	vacant bool
}

// RefTo returns the reference to a parent that is at hand.
func RefTo(parent client.Object) ParentRef {
	return ParentRef{Key: client.ObjectKeyFromObject(parent), UID: parent.GetUID()}
}

// IsNone reports whether the member names no parent.
func (r ParentRef) IsNone() bool { return r.Key.Name == "" && !r.vacant }

// Matches compares the UIDs only if both have one.
func (r ParentRef) Matches(other ParentRef) bool {
	return r.Key == other.Key && (r.UID == "" || other.UID == "" || r.UID == other.UID)
}

// Rule says how a member names its parent. The zero value means by an owner reference.
type Rule struct {
	Label         string
	KeyOf         func(member client.Object) client.ObjectKey
	AllNamespaces bool
	SoleParent    bool
	// Finalizer is the members', whose records name their parents too. It is zero for the users of a dependency.
	Finalizer apistore.FinalizerNames
	// WasWiped reports whether a backup of an object's record names the parent. It may be nil if Finalizer is zero.
	WasWiped func(ctx context.Context, member client.Object, parent ParentRef) bool
	// WholeMembers says that lists must have more than metadata, for the author's functions.
	WholeMembers bool
}

// Link finds the parent of a member, and the members of a parent.
type Link struct {
	rule                   Rule
	memberKind, parentKind apistore.Kind
	store                  *apistore.Store

	// index finds the members of one parent in a manager's cache. It is nil without a manager.
	index *apistore.Index
	// census has the members by the name of their parent.
	census *census.Census
}

// New returns the link between two kinds.
func New(store *apistore.Store, members, parents apistore.Kind, rule Rule) *Link {
	l := &Link{rule: rule, memberKind: members, parentKind: parents, store: store}
	l.census = census.New(store, l.blankMember, func(member client.Object) []client.ObjectKey {
		return []client.ObjectKey{{Name: l.NamedParent(member).Key.Name}}
	})
	return l
}

// CheckedParent returns the parent that member names, or an error if that parent could not find it.
func (l *Link) CheckedParent(member client.Object) (ParentRef, error) {
	return l.Checked(member, l.NamedParent(member))
}

// Checked is CheckedParent for a parent that has been looked up.
func (l *Link) Checked(member client.Object, ref ParentRef) (ParentRef, error) {
	if ref.IsNone() {
		return ParentRef{}, nil
	}
	clusterScoped, err := l.store.IsClusterScoped(l.parentKind)
	if err != nil {
		return ParentRef{}, err
	}
	if clusterScoped {
		ref.Key.Namespace = ""
	} else if ref.Key.Namespace != member.GetNamespace() && !l.rule.AllNamespaces {
		return ParentRef{}, Error(fmt.Sprintf("%s %s is in another namespace, from which this object would not be found: set AllNamespaces",
			l.parentKind.Name(), ref.Key))
	}
	return ref, nil
}

// NamedParent is CheckedParent for a namespaced parent, without the checks.
func (l *Link) NamedParent(member client.Object) ParentRef {
	ref := l.linkedParent(member)
	if ref.IsNone() && !l.rule.SoleParent {
		ref, _ = l.RecordedParents(member)
	}
	ref.Key.Namespace = cmp.Or(ref.Key.Namespace, member.GetNamespace())
	return ref
}

// linkedParent goes by the link alone.
func (l *Link) linkedParent(member client.Object) ParentRef {
	var ref ParentRef
	switch {
	case l.rule.KeyOf != nil:
		ref.Key = l.rule.KeyOf(member)
	case l.rule.Label != "":
		ref.Key.Name = member.GetLabels()[l.rule.Label]
	default:
		ref = l.ownerOf(member)
	}
	return ref
}

// ownerOf returns the member's owner of the parent's kind: the controller, or else the first.
func (l *Link) ownerOf(member client.Object) ParentRef {
	var ref ParentRef
	for _, owner := range member.GetOwnerReferences() {
		if l.parentKind.IsOwner(owner) && (ref.IsNone() || ptr.Deref(owner.Controller, false)) {
			ref = ParentRef{Key: client.ObjectKey{Name: owner.Name}, UID: owner.UID}
		}
	}
	return ref
}

// IsMemberOf reports whether member names parent, or takes it to be its sole one.
func (l *Link) IsMemberOf(member client.Object, parent ParentRef) bool {
	if parent.vacant || l.TakesSoleParent(member) {
		return member.GetNamespace() == parent.Key.Namespace
	}
	return l.NamedParentLike(member, parent).Matches(parent)
}

// NamedParentLike is NamedParent, with no namespace if like, another parent, has none.
func (l *Link) NamedParentLike(member client.Object, like ParentRef) ParentRef {
	ref := l.NamedParent(member)
	if like.Key.Namespace == "" {
		ref.Key.Namespace = ""
	}
	return ref
}

// ErrParentReplaced is ErrGone, where another parent has taken the name.
var ErrParentReplaced = fmt.Errorf("%w, and its name is taken", apistore.ErrGone)

// GetLiveParent returns that other parent along with ErrParentReplaced.
func (l *Link) GetLiveParent(ctx context.Context, ref ParentRef) (client.Object, error) {
	if ref.vacant {
		return nil, apistore.ErrGone
	}
	parent := l.parentKind.Blank()
	if err := l.store.GetLive(ctx, ref.Key, parent); err != nil {
		return nil, err
	}
	if !ref.Matches(RefTo(parent)) {
		return parent, ErrParentReplaced
	}
	return parent, nil
}

// GetCachedParent reads a parent from the cache.
func (l *Link) GetCachedParent(ctx context.Context, ref ParentRef) (parent client.Object, found bool) {
	parent = l.parentKind.Blank()
	err := l.store.GetCached(ctx, ref.Key, parent)
	return parent, err == nil && ref.Matches(RefTo(parent))
}

// RequestParent maps a member to its parent, and to the one in its record if that is another.
func (l *Link) RequestParent(ctx context.Context, member client.Object) (requests []reconcile.Request) {
	ref, err := l.CachedParentOf(ctx, member)
	if err == nil && ref.Key.Name != "" { // The member's own pass reports an error.
		requests = append(requests, reconcile.Request{NamespacedName: ref.Key})
	}
	if recorded, _ := l.RecordedParents(member); !recorded.IsNone() && recorded.Key != ref.Key {
		requests = append(requests, reconcile.Request{NamespacedName: recorded.Key})
	}
	return requests
}

// Describe names a parent in a message.
func (l *Link) Describe(ref ParentRef) string {
	if ref.vacant {
		return "the " + l.parentKind.Name() + " of the namespace"
	}
	return l.parentKind.Name() + " " + ref.Key.Name
}

// RelativeName names an object in a message on another.
func RelativeName(key client.ObjectKey, on client.Object) string {
	if key.Namespace == "" || key.Namespace == on.GetNamespace() {
		return key.Name
	}
	return key.String()
}
