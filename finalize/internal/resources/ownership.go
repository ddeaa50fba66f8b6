package resources

import (
	"slices"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/engine"
)

// owner is whose a resource is, judged before the author's Adopt is asked.
type owner int

const (
	// us may use and delete it.
	us owner = iota
	// anotherObject has put its token on it. Adopt is not asked.
	anotherObject
	// nobodyKnown is for Adopt to decide. Without that, it is left alone.
	nobodyKnown
)

// ownerOf judges a resource that was found for an entry, which is zero if the record
// has none. Anyone who can edit the object can edit the record, so an entry is
// proof only where the cloud has no tags.
func ownerOf(found Description, entry annotation.Entry, record engine.Record, untagged bool) owner {
	switch {
	case untagged && isFromOurCreate(found, entry):
		return us
	case untagged || found.Token == "":
		return nobodyKnown
	case record.HasToken(found.Token):
		return us
	}
	return anotherObject
}

func isFromOurCreate(found Description, entry annotation.Entry) bool {
	wasAccepted := entry.Name != "" && slices.Contains([]annotation.State{annotation.Made, annotation.Pending, annotation.Uncertain}, entry.State)
	return wasAccepted && (entry.ID == "" || entry.ID == found.ID)
}

// doubt has all that says whether a resource which is not ours by ownerOf may be so all the same.
type doubt struct {
	found  Description
	entry  annotation.Entry
	record engine.Record
	name   string
	// adoptSaidNo is false if there is no Adopt.
	untagged, adoptSaidNo bool
}

// holdsTheRelease is true if leaving the resource might be a leak.
func (d doubt) holdsTheRelease(judged owner) bool {
	wasOurs := d.entry.ID == d.found.ID && d.entry.State == annotation.Made // Someone has changed its tags.
	switch {
	case judged == anotherObject: // Unless this object has had another token, it is not ours.
		return d.record.Late
	case wasOurs && d.entry.Name != "":
		return true
	case d.adoptSaidNo:
		return false
	}
	// An SDK's first try may have worked, and its retry been refused.
	wasRefused := d.entry.State == annotation.Refused || d.entry.State == annotation.Taken
	return d.untagged && wasRefused || !slices.Contains(d.record.Own.Tracked, d.name)
}
