package throttle

import (
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"
)

// The rate of a line is in turns a second. It rises with each turn that the cloud serves, and
// falls with each that it refuses, so that it settles where about one in four is refused.
const (
	firstRate, lowestRate, highestRate = 5, 1, 1000
	rise, fall                         = 1.1, 0.75

	// A caller's own delay doubles with each refusal in a row, which leaves the turns to those that they help.
	shortestDelay, longestDelay = time.Second, 30 * time.Second
	// Callers ask several times for each turn that there is, which costs no request, so that none goes unused.
	asksPerTurn  = 16
	widestSpread = 20 * time.Second
)

// line has the callers of one quota that the cloud has refused.
type line struct {
	turns   *rate.Limiter
	callers map[string]*place
}

// place is that of one caller.
type place struct {
	refusals           int
	notBefore, askedAt time.Time
}

func newLine() *line {
	return &line{turns: rate.NewLimiter(firstRate, firstRate), callers: map[string]*place{}}
}

// wait returns when the caller should ask again, or zero if a turn is free for it.
func (l *line) wait(now time.Time, p *place) time.Duration {
	p.askedAt = now
	if now.Before(p.notBefore) {
		return max(p.notBefore.Sub(now), shortestDelay)
	}
	if l.turns.TokensAt(now) >= 1 {
		return 0
	}
	return l.spread(shortestDelay)
}

// spread keeps the callers from coming back all at once.
func (l *line) spread(delay time.Duration) time.Duration {
	seconds := 2 * float64(len(l.callers)) / (asksPerTurn * float64(l.turns.Limit()))
	return wait.Jitter(delay, min(seconds, widestSpread.Seconds())/delay.Seconds())
}

// slowDown also drops the turns that were saved up, whose refusals would all say the same.
func (l *line) slowDown(now time.Time) {
	l.adapt(now, fall)
	l.turns.AllowN(now, int(l.turns.TokensAt(now)))
}

func (l *line) adapt(now time.Time, factor rate.Limit) {
	limit := min(max(l.turns.Limit()*factor, lowestRate), highestRate)
	l.turns.SetLimitAt(now, limit)
	l.turns.SetBurstAt(now, int(2*limit)-1) // A teardown takes all its turns at once, about every second.
}
