package annotation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Reading is an object's record, and how that differs from what the object stores.
type Reading struct {
	Record
	// Found is false if the object stores no record in any format, or a reset one.
	Found bool
	// Outdated says that a write would change the annotations, as for an older format.
	Outdated bool
	// Restored says that a backup had something that the object has lost.
	Restored bool
	isReset  bool
}

// Read returns the record of obj, which is of the given kind. It merges in what
// earlier formats have stored, their backup too, and an operator's corrections.
// It returns an error if any of that is corrupt, and a CopyError if it is another object's.
func Read(obj metav1.Object, kind, backup string) (Reading, error) {
	self := Identity{Kind: kind, Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID()}
	r := Reading{Record: Record{Version: recordVersion, Object: self, Token: string(self.UID)}}
	text, found := obj.GetAnnotations()[RecordKey]
	r.isReset = isReset(text)
	if found && !r.isReset {
		record, err := parseRecord(text)
		if err != nil {
			return Reading{}, fmt.Errorf("the annotation %s cannot be used: %w. Remove it, and the controller puts back its last good copy if it has one; "+
				"or set it to %s to forget what was made", RecordKey, err, Reset)
		}
		r.Record, r.Found = record, true
	}
	r.Late = r.Late || r.isReset
	r.Outdated = r.isReset || HasCorrections(obj)

	if err := r.absorbEarlier(obj, backup); err != nil {
		return Reading{}, err
	}
	if err := r.absorbIdentity(obj, self); err != nil {
		return Reading{}, err
	}
	if err := r.absorbToken(obj); err != nil {
		return Reading{}, err
	}
	return r, nil
}

// HasCorrections reports whether obj has an annotation that a write would move into the record.
func HasCorrections(obj metav1.Object) bool {
	annotations := obj.GetAnnotations()
	for _, key := range absorbedKeys {
		if _, found := annotations[key]; found {
			return true
		}
	}
	return false
}

// WithoutStored removes the record, in any format, from annotations, with the corrections that go into it.
func WithoutStored(annotations map[string]string) map[string]string {
	delete(annotations, RecordKey)
	for _, key := range absorbedKeys {
		delete(annotations, key)
	}
	return annotations
}

// EntriesOf returns a text that changes whenever the entries of obj's record do.
func EntriesOf(obj metav1.Object) string {
	text := obj.GetAnnotations()[RecordKey]
	if !strings.Contains(text, `"entries"`) {
		return ""
	}
	var record struct {
		Finalizers map[string]struct{ Entries json.RawMessage }
	}
	if !decodes(text, &record) {
		return text
	}
	maps.DeleteFunc(record.Finalizers, func(_ string, part struct{ Entries json.RawMessage }) bool { return part.Entries == nil })
	return encode(record)
}

// absorbIdentity carries on after a move or a restore, and refuses a copy.
func (r *Reading) absorbIdentity(obj metav1.Object, self Identity) error {
	named := r.Object
	isCopy := named.Name != self.Name || named.Namespace != self.Namespace || self.Kind != "" && named.Kind != self.Kind
	if isCopy && Normalize(obj.GetAnnotations()[TakeOverKey]) != Normalize(named.path()) {
		return CopyError{Original: named, Copy: self}
	}
	if !isCopy && named.UID == self.UID {
		return nil
	}
	r.Object, r.Outdated = self, true
	for name, part := range r.Finalizers {
		// Nothing tells a move from the restore of an old backup, which lacks the later entries.
		part.Tracked, part.Progress, part.ClusterPaused, part.DeletedCRD = nil, nil, false, ""
		for i, entry := range part.Entries { // The controller of the old object may still be in that call.
			part.Entries[i].Overlaps = entry.Overlaps || entry.State == Pending
		}
		if named.Namespace != self.Namespace {
			part.Parent, part.FormerParents = Identity{}, nil
		}
		r.Finalizers[name] = part
	}
	return nil
}

var tokenFormat = regexp.MustCompile(`^[0-9a-z-]{1,63}$`)

func (r *Reading) absorbToken(obj metav1.Object) error {
	text, found := obj.GetAnnotations()[TokenKey]
	if !found {
		return nil
	}
	token := Normalize(text)
	if !tokenFormat.MatchString(token) {
		return badValue(TokenKey, text, "an ownership token, as the ResourcesAbandoned event gives it")
	}
	if token == r.Token {
		return nil
	}
	r.setToken(token)
	r.Late = true
	for name, part := range r.Finalizers {
		part.Tracked = nil
		r.Finalizers[name] = part
	}
	return nil
}

func (id Identity) path() string { return strings.TrimPrefix(id.Namespace+"/"+id.Name, "/") }

// CopyError says that an object has another's record.
type CopyError struct{ Original, Copy Identity }

func (e CopyError) Error() string {
	original := fmt.Sprintf("%.320s", e.Original.path())
	return fmt.Sprintf("this object was copied from %.100s %q, whose resources it must not touch. To delete only the copy: %s. "+
		"To start afresh, clear the original's IDs from it, and run that with %s=%s. To take the original's place, run it with %s",
		cmp.Or(e.Original.Kind, e.Copy.Kind), original, Command(e.Copy, DeletionPolicyKey, "retain"), RecordKey, Reset, quote(TakeOverKey+"="+original))
}
