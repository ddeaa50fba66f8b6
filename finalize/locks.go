package finalize

import (
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// locks is a set of reader-writer locks that never block. It holds state only
// for the keys that are locked.
type locks struct {
	mu      sync.Mutex
	holders map[client.ObjectKey]int // The number of sharers, or -1 for one alone.
}

// share enters along with other sharers.
func (l *locks) share(key client.ObjectKey) (unlock func(), ok bool) { return l.enter(key, 1) }

// alone enters if nobody else is in.
func (l *locks) alone(key client.ObjectKey) (unlock func(), ok bool) { return l.enter(key, -1) }

func (l *locks) enter(key client.ObjectKey, weight int) (func(), bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if held := l.holders[key]; held < 0 || held > 0 && weight < 0 {
		return nil, false
	}
	if l.holders == nil {
		l.holders = map[client.ObjectKey]int{}
	}
	l.holders[key] += weight
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.holders[key] -= weight; l.holders[key] == 0 {
			delete(l.holders, key)
		}
	}, true
}
