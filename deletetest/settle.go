package deletetest

import (
	"slices"
	"time"
)

// How many rounds without a change settle waits for.
const (
	pausedIdleRounds = 4 // A pause must not use up a deletion's deadline.
	usualIdleRounds  = 7
	stuckIdleRounds  = 40 // Before a deletion is called stuck.
)

// settle runs reconciles and lets time pass, until nothing is queued or
// nothing has changed for more than maxIdleRounds.
func (r *run) settle(maxIdleRounds int) {
	const maxRounds = 100 // For controllers that change something on every poll.
	idleRounds := 0
	for range maxRounds {
		progressBefore := r.history.progress
		resourcesBefore := r.cloudResources()
		r.drainQueue()
		if r.hasEnded() || len(r.process.timers) == 0 {
			return
		}
		changed := r.history.progress != progressBefore || !slices.Equal(resourcesBefore, r.cloudResources())
		if changed {
			idleRounds = 0
		} else {
			idleRounds++
		}
		if idleRounds > maxIdleRounds {
			return
		}
		r.clock.advance(r.nextTimeStep(idleRounds))
		r.heartbeatsNow = 0
		r.process.enqueueDueTimers(r.clock.Now())
	}
}

// nextTimeStep does not leap past a requeue while the cloud throttles. Work is
// then spread over many passes, and a controller may forget it after a while.
func (r *run) nextTimeStep(idleRounds int) time.Duration {
	const shortRounds = 3
	step := timeStep(idleRounds)
	if r.actors.quota == nil || idleRounds <= shortRounds {
		return step
	}
	next := slices.MinFunc(r.process.timers, func(a, b timer) int { return a.due.Compare(b.due) })
	return min(step, max(timeStep(shortRounds), next.due.Sub(r.clock.Now())))
}

// timeStep grows fourfold with each idle round, from about 2 seconds to about 2
// hours. The steps fall between the usual delays, so that jitter does not make
// runs differ.
func timeStep(idleRounds int) time.Duration {
	const maxGrowths = 6
	step := 1750 * time.Millisecond
	for range min(idleRounds, maxGrowths) {
		step *= 4
	}
	return step
}

// drainQueue runs reconciles until the queue is empty.
func (r *run) drainQueue() {
	maxPasses := 100 * len(r.history.created)
	for passes := 0; !r.hasEnded(); passes++ {
		p := r.process // A crash replaces it.
		r.deliverEvents()
		if len(p.queue) == 0 || r.hasEnded() {
			return
		}
		if passes == maxPasses {
			r.reportLoop(passes)
			return
		}
		item := p.dequeue()
		r.runPass(item)
		p.laggingPasses = max(p.laggingPasses-1, 0)
		if p.crashed && !r.hasEnded() {
			r.restartProcess()
		}
	}
}
