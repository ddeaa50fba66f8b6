// Package keylock has reader-writer locks by key that never block, and a mutex
// that may be held across a request.
package keylock

import "sync"

// exclusive stands for one writer, in place of a number of readers.
const exclusive = -1

// Locks has a lock for each key, and holds state only for those that are
// locked. The zero value is ready for use.
type Locks[K comparable] struct {
	mu      sync.Mutex
	readers map[K]int
}

// TryRLock takes the lock along with other readers, unless a writer has it.
func (l *Locks[K]) TryRLock(key K) (unlock func(), ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.readers[key] == exclusive {
		return nil, false
	}
	l.set(key, l.readers[key]+1)
	return func() { l.unlock(key) }, true
}

// TryLock takes the lock if nobody has it.
func (l *Locks[K]) TryLock(key K) (unlock func(), ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.readers[key] != 0 {
		return nil, false
	}
	l.set(key, exclusive)
	return func() { l.unlock(key) }, true
}

// HasReaders reports whether anyone shares the lock now.
func (l *Locks[K]) HasReaders(key K) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.readers[key] > 0
}

func (l *Locks[K]) set(key K, readers int) {
	if l.readers == nil {
		l.readers = map[K]int{}
	}
	l.readers[key] = readers
}

func (l *Locks[K]) unlock(key K) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.readers[key] > 1 {
		l.readers[key]--
		return
	}
	delete(l.readers, key)
}
