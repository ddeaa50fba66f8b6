// Package throttle slows down the callers that a cloud has refused, and nobody
// else. It is the inside of retry.Throttle.
package throttle

import (
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/safedelete/safedelete/internal/waiting"
)

// forgetAfter takes a caller that asks no more out of its line.
const forgetAfter = 10 * time.Minute

// ErrWaiting is in the error of a call that was not made, because it is not the caller's turn.
var ErrWaiting = errors.New("waiting for the cloud's throttling to end")

// Quotas has a line for each quota that has refused callers. The zero value is ready for use.
type Quotas struct {
	mu         sync.Mutex
	lines      map[string]*line
	nextExpiry time.Time
}

// Caller is one user of a quota. It stands in line from a refusal until it is served.
type Caller struct {
	quotas      *Quotas
	quota, name string
}

// Caller returns the caller of that name. The quota is what the cloud counts calls by.
func (q *Quotas) Caller(quota, name string) Caller {
	return Caller{quotas: q, quota: normalize(quota), name: name}
}

// Wait returns when the caller should ask again, or zero if TakeTurn would let it go now.
func (c Caller) Wait(now time.Time) time.Duration {
	c.quotas.mu.Lock()
	defer c.quotas.mu.Unlock()
	l, p := c.find(now)
	if p == nil {
		return 0
	}
	return l.wait(now, p)
}

// TakeTurn is Wait for a caller that goes at once if it may.
func (c Caller) TakeTurn(now time.Time) time.Duration {
	c.quotas.mu.Lock()
	defer c.quotas.mu.Unlock()
	l, p := c.find(now)
	if p == nil {
		return 0
	}
	wait := l.wait(now, p)
	if wait == 0 {
		l.turns.AllowN(now, 1)
	}
	return wait
}

// Served takes the caller out of the line, which goes faster from then on.
func (c Caller) Served(now time.Time) {
	c.quotas.mu.Lock()
	defer c.quotas.mu.Unlock()
	l, p := c.find(now)
	if p == nil {
		return
	}
	l.adapt(now, rise)
	delete(l.callers, c.name)
	if len(l.callers) == 0 {
		delete(c.quotas.lines, c.quota)
	}
}

// Refused puts the caller in line, and returns when it should ask again. Hint is the server's delay,
// or zero. A caller that has got further than ever starts afresh.
func (c Caller) Refused(now time.Time, hint time.Duration, gotFurther bool) time.Duration {
	q := c.quotas
	q.mu.Lock()
	defer q.mu.Unlock()
	l, p := c.find(now)
	if l == nil {
		l = newLine()
		if q.lines == nil {
			q.lines = map[string]*line{}
		}
		q.lines[c.quota] = l
	}
	if p != nil { // It has had a turn.
		l.slowDown(now)
	}
	if p == nil || gotFurther {
		p = &place{}
		l.callers[c.name] = p
	}
	delay := max(min(shortestDelay<<min(p.refusals, 10), longestDelay), min(hint, waiting.MaxDelay))
	p.refusals++
	p.notBefore, p.askedAt = now.Add(delay), now
	if delay <= hint {
		return delay
	}
	return l.spread(delay)
}

// find returns nil for what there is none of.
func (c Caller) find(now time.Time) (*line, *place) {
	q := c.quotas
	if now.After(q.nextExpiry) {
		maps.DeleteFunc(q.lines, func(_ string, l *line) bool {
			maps.DeleteFunc(l.callers, func(_ string, p *place) bool { return now.Sub(p.askedAt) > forgetAfter })
			return len(l.callers) == 0
		})
		q.nextExpiry = now.Add(time.Minute)
	}
	l := q.lines[c.quota]
	if l == nil {
		return nil, nil
	}
	return l, l.callers[c.name]
}

func normalize(quota string) string { return strings.ToLower(strings.TrimSpace(quota)) }
