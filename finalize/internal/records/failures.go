package records

import (
	"time"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
)

// A failure of provisioning is repeated with no call for a quarter of a window, so that its retries make no hot loop.

// EnsureAttempt has what an operator changes to make a failed Ensure work.
type EnsureAttempt struct {
	Token      string
	Generation int64
}

type failedEnsure struct {
	attempt EnsureAttempt
	at      time.Time
	failure error
}

// RecentFailure returns the error of the entry's create, if that has only just failed and the spec is the same.
func (w Windows) RecentFailure(now time.Time, entry annotation.Entry, generation int64) error {
	if sighting := w.Sighting(now, entry); sighting.Generation == generation && w.isRecent(now, sighting.since) {
		return sighting.Failure
	}
	return nil
}

// NoteEnsureFailure is for a failure that no quick retry changes.
func (w Windows) NoteEnsureFailure(now time.Time, sort string, attempt EnsureAttempt, failure error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failedEnsures == nil {
		w.failedEnsures = map[string]failedEnsure{}
	}
	w.failedEnsures[sort] = failedEnsure{attempt: attempt, at: now, failure: failure}
}

// RecentEnsureFailure returns what NoteEnsureFailure has only just been given for the same attempt.
func (w Windows) RecentEnsureFailure(now time.Time, sort string, attempt EnsureAttempt) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if last := w.failedEnsures[sort]; last.attempt == attempt && w.isRecent(now, last.at) {
		return last.failure
	}
	delete(w.failedEnsures, sort)
	return nil
}

func (w Windows) isRecent(now, then time.Time) bool { return now.Sub(then) < w.length/4 }
