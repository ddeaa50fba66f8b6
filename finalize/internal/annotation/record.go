package annotation

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const recordVersion = 3

// The limits. An object's annotations may have 256 KiB together.
const (
	// MaxEntries and MaxSizeForCreate refuse a create, and leave room for the IDs and the progress that follow.
	MaxEntries       = 500
	MaxSizeForCreate = 96 << 10
	maxSize          = 192 << 10
)

// Record is what the library knows of an object beyond its spec and status.
// A record that has been read is shared, so change only a Clone.
type Record struct {
	Version int      `json:"version"`
	Object  Identity `json:"object"`
	// Token marks the object's resources. FormerTokens mark some that it has made before.
	Token        string   `json:"token"`
	FormerTokens []string `json:"formerTokens,omitempty"`
	// Late says that the object had resources, or may have, before it had this token.
	Late       bool            `json:"late,omitempty"`
	Finalizers map[string]Part `json:"finalizers,omitempty"`

	// Account is that of formats 1 and 2, for the finalizers that have none of their own.
	Account string `json:"account,omitempty"`
	// AcceptedAccount is an operator's, until a finalizer whose credentials lead to it takes it.
	AcceptedAccount string `json:"acceptedAccount,omitempty"`
	// Unlisted has the times of creates that have no entry, by the resource's name.
	Unlisted map[string]time.Time `json:"unlisted,omitempty"`
}

// AnyName stands in Unlisted for a create that a backup may have missed.
const AnyName = "*"

// Identity names an object. Kind has the group too.
type Identity struct {
	Kind      string    `json:"kind"`
	Namespace string    `json:"namespace,omitempty"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid,omitempty"`
}

// Part is what belongs to one finalizer.
type Part struct {
	// Revision rises with each write, so that a backup shows whether a record is an old one.
	Revision int `json:"revision"`
	// Released says that the library has taken the finalizer off an object that stays.
	Released bool   `json:"released,omitempty"`
	Instance string `json:"instance,omitempty"`
	Account  string `json:"account,omitempty"`

	// Parent and Keys are a member's. Keys has all that it has ever named.
	Parent        Identity   `json:"parent,omitzero"`
	Keys          []string   `json:"keys,omitempty"`
	FormerParents []Identity `json:"formerParents,omitempty"`
	// Unlinked says that the member has lost its link while its parent stayed.
	Unlinked bool `json:"unlinked,omitempty"`
	// ParentRetained says that the parent was to be retained when it was last seen.
	ParentRetained bool `json:"parentRetained,omitempty"`
	// StaleOwner says that the member was deleted while its owner reference had another UID than its parent.
	StaleOwner bool `json:"staleOwner,omitempty"`
	// SharedRetained has, on a parent or the sibling that takes over, the keys that a retained member has used. "" stands for what all share.
	SharedRetained []string `json:"sharedRetained,omitempty"`

	// Found has the dependencies that a Hold has looked up, by its finalizer: "namespace/name", the name alone in the object's own namespace, or "" for none.
	Found map[string]string `json:"found,omitempty"`
	// FirstHolds has, on a parent, the dependencies of the member that gave it the finalizer:
	// "namespace/name", by the finalizer of the Hold. The shared steps may need them when no member is left.
	FirstHolds map[string]string `json:"firstHolds,omitempty"`

	// Retained is set once retain has been seen, until it is withdrawn.
	Retained RetainedBy `json:"retained,omitempty"`
	// ClusterPaused says that the Cluster was paused when this UID last saw it.
	ClusterPaused bool `json:"clusterPaused,omitempty"`
	// DeletedCRD is the kind whose uninstall has deleted this UID. It may be installed again.
	DeletedCRD string `json:"deletedCRD,omitempty"`

	// Tracked has the names of resources of which each one that was made has an entry.
	Tracked []string `json:"tracked,omitempty"`
	Entries []Entry  `json:"entries,omitempty"`
	// Progress is by plan: OwnPlan, or one for shared resources that runs on a member.
	Progress map[string]Progress `json:"progress,omitempty"`
}

// IsGuarded reports whether the library has stored the finalizer, and has not taken it off since.
func (p Part) IsGuarded() bool { return p.Revision > 0 && !p.Released }

// HasRecord reports whether obj has the annotation, whatever its value.
func HasRecord(obj metav1.Object) bool { return obj.GetAnnotations()[RecordKey] != "" }

// Clone returns a deep copy.
func (r Record) Clone() Record {
	r.FormerTokens, r.Unlisted, r.Finalizers = slices.Clone(r.FormerTokens), maps.Clone(r.Unlisted), maps.Clone(r.Finalizers)
	for name, part := range r.Finalizers {
		r.Finalizers[name] = part.Clone()
	}
	return r
}

// Clone returns a deep copy.
func (p Part) Clone() Part {
	p.Keys, p.SharedRetained, p.FormerParents = slices.Clone(p.Keys), slices.Clone(p.SharedRetained), slices.Clone(p.FormerParents)
	p.Found, p.FirstHolds = maps.Clone(p.Found), maps.Clone(p.FirstHolds)
	p.Tracked, p.Entries, p.Progress = slices.Clone(p.Tracked), slices.Clone(p.Entries), maps.Clone(p.Progress)
	for plan, progress := range p.Progress {
		p.Progress[plan] = progress.clone()
	}
	return p
}

// SetPart stores the part of a finalizer.
func (r *Record) SetPart(finalizer string, part Part) {
	if r.Finalizers == nil {
		r.Finalizers = map[string]Part{}
	}
	r.Finalizers[finalizer] = part
}

// Rename moves a finalizer's part from its former names to the current one.
func (r *Record) Rename(current string, former []string) {
	for _, name := range former {
		part, found := r.Finalizers[name]
		if _, taken := r.Finalizers[current]; found && !taken {
			r.Finalizers[current] = part
		}
		delete(r.Finalizers, name)
	}
}

// HasToken reports whether a resource that carries the token is this object's.
func (r Record) HasToken(token string) bool {
	return token != "" && (token == r.Token || slices.Contains(r.FormerTokens, token))
}

// setToken keeps the old one too, since resources may carry it.
func (r *Record) setToken(token string) {
	tokens := append(slices.Clone(r.FormerTokens), r.Token)
	r.Token, r.FormerTokens = token, slices.DeleteFunc(tokens, func(former string) bool { return former == token || former == "" })
}

// AbandonedSteps returns the steps that any finalizer has claimed from the abandon annotation.
func (r Record) AbandonedSteps() []string {
	var claimed []string
	for _, part := range r.Finalizers {
		for _, progress := range part.Progress {
			claimed = append(claimed, progress.Abandoned...)
		}
	}
	return claimed
}

// SetProgress stores that of one plan. An empty one takes no room.
func (p *Part) SetProgress(plan string, progress Progress) {
	if p.Progress == nil {
		p.Progress = map[string]Progress{}
	}
	p.Progress[plan] = progress
	if progress.IsZero() {
		delete(p.Progress, plan)
	}
}

// Encode returns the value of the annotation.
func (r Record) Encode() string { return encode(r) }

func encode[T any](value T) string {
	text, _ := json.Marshal(value) // Strings, numbers and times of this era always encode.
	return string(text)
}

// ChangesTo returns the annotations to set in order to store r on obj. An empty value is one to remove.
func (r Record) ChangesTo(obj metav1.Object) map[string]string {
	changes := map[string]string{RecordKey: r.Encode()}
	for _, key := range absorbedKeys {
		if _, found := obj.GetAnnotations()[key]; found {
			changes[key] = ""
		}
	}
	return changes
}

// parseRecord returns an error that names what is wrong with text.
func parseRecord(text string) (Record, error) {
	if len(text) > maxSize {
		return Record{}, fmt.Errorf("it has %d bytes, and may have %d", len(text), maxSize)
	}
	var r Record
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return Record{}, fmt.Errorf("it is not a whole record in JSON (%.100s)", err)
	}
	switch {
	case r.Version != recordVersion:
		return Record{}, fmt.Errorf("it has version %d, and this controller reads version %d", r.Version, recordVersion)
	case r.Token == "" || r.Object.Name == "" || r.Object.Kind == "":
		return Record{}, errors.New("it lacks the token, or the kind or name of the object")
	}
	for _, part := range r.Finalizers {
		if err := part.validate(); err != nil {
			return Record{}, err
		}
	}
	return r, nil
}

func (p Part) validate() error {
	for _, entry := range p.Entries {
		if err := entry.validate(); err != nil {
			return err
		}
	}
	for _, progress := range p.Progress {
		if err := progress.validate(); err != nil {
			return err
		}
	}
	return nil
}
