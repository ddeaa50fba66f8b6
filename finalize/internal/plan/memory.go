package plan

import (
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
)

// StaleAfter is how long a cleanup may stand still before memory skips nothing.
// A resource that has come back may be the very thing in the way.
const StaleAfter = 5 * time.Minute

// Memory is what one run leaves for the next. The zero value is nothing.
//
// It never has a step as done, since steps share a scope, and a name can mean
// another resource in the next run. It has IDs, which mean the same in every run.
type Memory struct {
	// deleting has all that held the last run, if each of those was on its way out.
	deleting []stepID
	// accepted has the steps with no Observe whose delete the cloud has accepted.
	accepted []stepID
	// gone has the IDs that are, each with the era of its last look. An era ends when
	// anything is seen to exist, and only a look in the newest counts for the release.
	gone map[stepID]int
	era  int
	// movedAt is when the cleanup last got further.
	movedAt time.Time
}

// stepID is a hash of a step's name, and of its ID in a list, which takes less room.
type stepID uint64

var stepIDSeed = maphash.MakeSeed()

func idOf(s Step) stepID {
	return stepID(maphash.String(stepIDSeed, annotation.Normalize(s.Name)+","+s.item.ID))
}

// NoteNewInput makes the next run start from the first step.
func (m *Memory) NoteNewInput() { m.deleting = nil }

// VoidLastLook makes the release wait for another look at each ID.
func (m *Memory) VoidLastLook() { m.era++ }

func (m Memory) clone() Memory {
	m.deleting, m.accepted, m.gone = slices.Clone(m.deleting), slices.Clone(m.accepted), maps.Clone(m.gone)
	return m
}

// expire reports whether the cleanup has stood still for too long, and then trusts no earlier look.
func (m *Memory) expire(now time.Time) bool {
	if now.Sub(m.movedAt) <= StaleAfter {
		return false
	}
	m.movedAt, m.deleting = now, nil
	m.VoidLastLook()
	return true
}

func (m Memory) isGone(s Step) bool {
	_, found := m.gone[idOf(s)]
	return found
}

func (m Memory) needsLastLook(s Step) bool { return m.gone[idOf(s)] != m.era }

func (m *Memory) setGone(now time.Time, s Step) {
	if m.gone == nil {
		m.gone = map[stepID]int{}
	}
	lookedIn := m.era
	if !m.isGone(s) { // The run that finishes an ID is not its last look.
		lookedIn--
	}
	m.gone[idOf(s)], m.movedAt = lookedIn, now
}

func (m *Memory) setExists(s Step) {
	delete(m.gone, idOf(s))
	m.VoidLastLook()
}
