package annotation

import (
	"fmt"
	"slices"
	"time"
)

// Entry is one resource that was made for an object, or may have been.
type Entry struct {
	// Name is that of the sort of resource, normalized.
	Name    string `json:"name"`
	Key     string `json:"key,omitempty"`
	Locator string `json:"locator,omitempty"`
	ID      string `json:"id,omitempty"`
	// Operation is the handle of a create that may still be running.
	Operation string `json:"operation,omitempty"`
	State     State  `json:"state,omitempty"`
	// NoEffect says of a Refused create that no earlier try of the SDK can have worked: it was denied, or never sent.
	NoEffect bool `json:"noEffect,omitempty"`
	// At is when the last create began. It is zero for a resource that was only found.
	At time.Time `json:"at,omitzero"`
	// Overlaps says that an earlier create may have been in flight at that time.
	Overlaps bool `json:"overlaps,omitempty"`
}

// State is what is known of an entry's last create.
type State string

// The states.
const (
	// Made has succeeded, or its resource has been found since.
	Made State = ""
	// Pending has no known end, as after a crash or a timeout.
	Pending State = "pending"
	// Uncertain has ended with an error, or with the handle of an operation.
	Uncertain State = "uncertain"
	// Refused was turned down as denied or invalid, and Taken since the resource exists.
	Refused State = "refused"
	Taken   State = "taken"
	// Adopted had no create: the author's Adopt has accepted the resource.
	Adopted State = "adopted"
)

func (e Entry) validate() error {
	if e.Name == "" || !slices.Contains([]State{Made, Pending, Uncertain, Refused, Taken, Adopted}, e.State) {
		return fmt.Errorf("an entry has the name %.80q and the state %.80q", e.Name, e.State)
	}
	return nil
}

// Matches reports whether both are about one resource, as far as their IDs are known.
func (e Entry) Matches(other Entry) bool {
	sameID := e.ID == "" || other.ID == "" || e.ID == other.ID
	return e.Name == other.Name && e.Key == other.Key && e.Locator == other.Locator && sameID
}

// Label names the entry in a message. It leaves out the locator, which may be long.
func (e Entry) Label() string {
	if e.Key != "" {
		return e.Key
	}
	return e.ID
}

// Entry returns the one that matches. It is zero if there is none.
func (p Part) Entry(like Entry) Entry {
	if i := slices.IndexFunc(p.Entries, like.Matches); i >= 0 {
		return p.Entries[i]
	}
	return Entry{}
}

// ReplaceEntry puts one entry in the place of another. Either may be zero.
func (p *Part) ReplaceEntry(old, replacement Entry) {
	p.Entries = slices.DeleteFunc(p.Entries, func(entry Entry) bool { return entry == old })
	if replacement != (Entry{}) {
		p.Entries = append(p.Entries, replacement)
	}
}

// ProvesNothingMade reports whether no resource of the names has ever been made. No names prove nothing.
func (p Part) ProvesNothingMade(names []string) bool {
	isUntracked := func(name string) bool { return !slices.Contains(p.Tracked, name) }
	mayExist := func(entry Entry) bool { return !entry.NoEffect }
	return len(names) > 0 && len(p.Keys) == 0 && !slices.ContainsFunc(names, isUntracked) && !slices.ContainsFunc(p.Entries, mayExist)
}
