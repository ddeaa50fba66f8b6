package keylock

import (
	"hash/crc32"
	"sync"
)

// Mutex may be held across a request. Under testing/synctest, a wait for a
// sync.Mutex stops the virtual clock, so a request that takes time would never
// end. A wait for this one does not. The zero value is unlocked.
type Mutex struct {
	mu     sync.Mutex
	freed  sync.Cond
	locked bool
}

// Lock waits until the Mutex is free, and takes it.
func (m *Mutex) Lock() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.freed.L == nil {
		m.freed.L = &m.mu
	}
	for m.locked {
		m.freed.Wait()
	}
	m.locked = true
}

// Unlock frees the Mutex.
func (m *Mutex) Unlock() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.locked = false
	m.freed.Signal()
}

// Mutexes is a fixed number of them, which keys share by their hash.
type Mutexes [64]Mutex

// For returns the Mutex of a key.
func (m *Mutexes) For(key string) *Mutex {
	return &m[crc32.ChecksumIEEE([]byte(key))%uint32(len(m))]
}
