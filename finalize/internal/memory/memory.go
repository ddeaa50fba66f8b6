// Package memory keeps what one pass leaves for the next, by the UID of its
// object. Losing an entry must cost its user time, never safety.
package memory

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Table is safe for concurrent use. An entry has one owner at a time: a pass
// takes it out, and puts it back when it ends.
type Table[T any] struct {
	keepFor time.Duration

	mu         sync.Mutex
	entries    map[types.UID]entry[T]
	peak       int // Of len(entries), since the map was made.
	nextExpiry time.Time
}

type entry[T any] struct {
	value   *T
	expires time.Time
}

// NewTable returns a Table that frees an entry which is not taken for the given time.
func NewTable[T any](keepFor time.Duration) *Table[T] {
	return &Table[T]{keepFor: keepFor, entries: map[types.UID]entry[T]{}}
}

// Take removes the entry of an object and returns it. If there is none, it returns a zero T.
func (t *Table[T]) Take(now time.Time, uid types.UID) *T {
	t.mu.Lock()
	defer t.mu.Unlock()
	e, found := t.entries[uid]
	t.remove(uid)
	t.dropExpired(now)
	if !found || now.After(e.expires) {
		return new(T)
	}
	return e.value
}

// Renew returns a copy of an object's entry, which stays and lasts anew.
func (t *Table[T]) Renew(now time.Time, uid types.UID) (value T, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e, found := t.entries[uid]
	if found {
		t.entries[uid] = entry[T]{value: e.value, expires: now.Add(t.keepFor)}
		value = *e.value
	}
	t.dropExpired(now)
	return value, found
}

// Put keeps an entry. It does not for an empty UID, which on the fake client every object has.
func (t *Table[T]) Put(now time.Time, uid types.UID, value *T) {
	if uid == "" {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.entries[uid] = entry[T]{value: value, expires: now.Add(t.keepFor)}
	t.peak = max(t.peak, len(t.entries))
}

// Idle returns copies of the entries that have not been used for the given time.
func (t *Table[T]) Idle(now time.Time, atLeast time.Duration) map[types.UID]T {
	t.mu.Lock()
	defer t.mu.Unlock()
	idle := map[types.UID]T{}
	for uid, e := range t.entries {
		if lastUse := e.expires.Add(-t.keepFor); now.Sub(lastUse) >= atLeast {
			idle[uid] = *e.value
		}
	}
	return idle
}

// Forget frees the entry of an object.
func (t *Table[T]) Forget(uid types.UID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remove(uid)
}

// Expire frees the entries whose time is up, as any other use does.
func (t *Table[T]) Expire(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dropExpired(now)
}

func (t *Table[T]) dropExpired(now time.Time) {
	if now.After(t.nextExpiry) {
		maps.DeleteFunc(t.entries, func(_ types.UID, e entry[T]) bool { return now.After(e.expires) })
		t.nextExpiry = now.Add(time.Minute)
		t.shrink()
	}
}

func (t *Table[T]) remove(uid types.UID) {
	delete(t.entries, uid)
	t.shrink()
}

func (t *Table[T]) shrink() {
	if len(t.entries) < t.peak/4 { // A map never gives its room back.
		t.entries = maps.Collect(maps.All(t.entries))
		t.peak = len(t.entries)
	}
}
