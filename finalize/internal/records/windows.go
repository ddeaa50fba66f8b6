package records

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/clock"
)

// A cloud may not show a new resource at once, so for a window after a create its absence is not
// believed. The window runs on this process's clock alone: from when it first sees the entry in
// its present state, which is after the call that led to that state has ended.

const (
	// unendedWindows is how many windows a create counts for whose end is not known.
	unendedWindows = 5
	// worstSkew is how far the clock that has stored a time may be from ours.
	worstSkew = time.Hour
)

// Windows are those of one object's entries. It is safe for concurrent use.
type Windows struct{ *windows }

type windows struct {
	length time.Duration
	mu     sync.Mutex
	seen   map[annotation.Entry]Sighting
	// failedEnsures is by the name of the sort.
	failedEnsures map[string]failedEnsure
}

// Sighting is what this process knows of an entry in one state.
type Sighting struct {
	since time.Time
	// Deleted says that the resource has been seen, and its delete accepted.
	Deleted bool
	// OperationOver says that the entry's operation has ended.
	OperationOver bool
	// Failure is that of the create, if this process has made it.
	Failure error
	// Generation is that of the object at that time.
	Generation int64
}

// WindowsOf returns the windows of the object that has the record.
func (k *Keeper) WindowsOf(ctx context.Context, record Record) Windows {
	id := cmp.Or(record.Object.UID, types.UID(record.Token))
	w, found := k.windows.Renew(clock.Now(ctx), id)
	if !found {
		w = Windows{&windows{length: k.cfg.Window, seen: map[annotation.Entry]Sighting{}}}
		k.windows.Put(clock.Now(ctx), id, &Windows{w.windows})
	}
	return w
}

// BeginWindows lets the windows of a cleanup after a restart run side by side, and not step after step.
func (k *Keeper) BeginWindows(ctx context.Context, record Record) {
	if len(record.Own.Entries) == 0 {
		return
	}
	w := k.WindowsOf(ctx, record)
	for _, entry := range record.Own.Entries {
		w.Sighting(clock.Now(ctx), entry)
	}
}

// Sighting returns that of an entry, which begins now if the entry is new to this process.
func (w Windows) Sighting(now time.Time, entry annotation.Entry) Sighting {
	w.mu.Lock()
	defer w.mu.Unlock()
	sighting, found := w.seen[entry]
	if !found && !entry.At.IsZero() {
		sighting.since = now
		w.seen[entry] = sighting
	}
	return sighting
}

// Note replaces the sighting of an entry, and starts its window anew.
func (w Windows) Note(now time.Time, entry annotation.Entry, sighting Sighting) {
	w.mu.Lock()
	defer w.mu.Unlock()
	sighting.since = now
	w.seen[entry] = sighting
}

// Forget is for an entry that has left the record, or changed.
func (w Windows) Forget(entry annotation.Entry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.seen, entry)
}

// Check blocks if a lookup that begins now proves nothing by finding no resource for the entry.
func (w Windows) Check(now time.Time, entry annotation.Entry) blocker.List {
	if entry.State == annotation.Refused {
		return nil
	}
	return w.CheckRelease(now, entry)
}

// CheckRelease is Check that doubts a refusal too. SDKs retry by themselves, and a retry
// may be refused because the first try has worked. That does not end in a denial.
func (w Windows) CheckRelease(now time.Time, entry annotation.Entry) blocker.List {
	sighting, length := w.Sighting(now, entry), w.length
	if entry.State == annotation.Pending || entry.Overlaps {
		length *= unendedWindows
	}
	isLongAgo := !sighting.OperationOver && now.Sub(entry.At) >= length+worstSkew
	until := sighting.since.Add(length)
	if isLongAgo || entry.NoEffect || sighting.Deleted && !entry.Overlaps || !now.Before(until) {
		return nil
	}
	cause := "a resource was created, or may have been"
	if sighting.Failure != nil {
		cause = "the create of a resource has failed, but may have taken effect"
	}
	return blocker.Waiting(blocker.ReasonCreateWindow, fmt.Sprintf("%s, so its absence is not trusted until %s", cause, until.UTC().Format(time.RFC3339)))
}

// CheckUnlisted is Check for the creates that have no entry.
func (k *Keeper) CheckUnlisted(ctx context.Context, now time.Time, record Record) blocker.List {
	var open blocker.List
	for name, at := range record.Unlisted {
		entry := annotation.Entry{Name: name, At: at, State: annotation.Uncertain}
		if name == annotation.AnyName {
			entry.State = annotation.Pending
		}
		// The latest, so that the message does not depend on the order of the map.
		if blockers := k.WindowsOf(ctx, record).Check(now, entry); blockers != nil && (open == nil || blockers[0].Message > open[0].Message) {
			open = blockers
		}
	}
	return open
}
