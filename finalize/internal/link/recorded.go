package link

import (
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
)

// A restore or a replace may drop a member's link. Its record still has the parent, and those that it has had before.

// RecordedParents returns zero values for a copy, and for the users of a dependency.
func (l *Link) RecordedParents(member client.Object) (current ParentRef, former []ParentRef) {
	if l.rule.Finalizer.Current == "" || !strings.Contains(member.GetAnnotations()[annotation.RecordKey], `"parent"`) {
		return ParentRef{}, nil
	}
	record, err := annotation.Read(member, "", "")
	if err != nil {
		return ParentRef{}, nil
	}
	record.Rename(l.rule.Finalizer.Current, l.rule.Finalizer.Former)
	return ParentsIn(record.Finalizers[l.rule.Finalizer.Current])
}

// ParentsIn returns the parents that a member's part of a record names.
func ParentsIn(own annotation.Part) (current ParentRef, former []ParentRef) {
	for _, parent := range own.FormerParents {
		former = append(former, refNamed(parent))
	}
	return refNamed(own.Parent), former
}

func refNamed(parent annotation.Identity) ParentRef {
	return ParentRef{Key: client.ObjectKey{Namespace: parent.Namespace, Name: parent.Name}}
}

// IsByOwner reports whether the link is an owner reference, and nothing takes its place.
func (l *Link) IsByOwner() bool {
	return l.rule.KeyOf == nil && l.rule.Label == "" && !l.rule.SoleParent
}

// HasLostLink reports whether only the record can name member's parent.
func (l *Link) HasLostLink(member client.Object) bool {
	return !l.rule.SoleParent && l.linkedParent(member).IsNone()
}

// wasMemberOf reports whether obj's record names the parent, as its own or as a former one.
func (l *Link) wasMemberOf(obj client.Object, parent ParentRef) bool {
	if !strings.Contains(obj.GetAnnotations()[annotation.RecordKey], `"`+parent.Key.Name+`"`) {
		return false
	}
	return parent.IsAmong(l.RecordedParents(obj))
}

// IsAmong reports whether r is one of the parents in a record, which has no UIDs.
func (r ParentRef) IsAmong(current ParentRef, former []ParentRef) bool {
	return slices.ContainsFunc(append(former, current), func(ref ParentRef) bool { return ref.Key == r.Key })
}

// blankObjects is no object's name. The cache's index has under it those for which isBlank holds.
const blankObjects = "%"

// formerly is no object's name either. The index has under it the members that have moved away from the parent.
func formerly(parent ParentRef) string { return "%" + parent.Key.Name }

// isBlank is true of a new object, and of one that a replace has wiped.
func (l *Link) isBlank(obj client.Object) bool {
	return l.rule.Finalizer.Current != "" && !l.rule.Finalizer.PresentOn(obj) && !annotation.HasRecord(obj)
}

// parentNames returns those under which the cache's index has a member.
func (l *Link) parentNames(member client.Object) []string {
	names := []string{l.linkedParent(member).Key.Name}
	current, former := l.RecordedParents(member)
	for _, ref := range append(former, current) {
		if !slices.Contains(names, ref.Key.Name) {
			names = append(names, ref.Key.Name)
		}
	}
	for _, ref := range former {
		names = append(names, formerly(ref))
	}
	if l.isBlank(member) {
		names = append(names, blankObjects)
	}
	return names
}
