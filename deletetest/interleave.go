package deletetest

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

// blockedAfter is the real time without a call after which the second worker is
// taken to wait for a lock of the first.
const blockedAfter = 250 * time.Millisecond

// mayHaveOtherWork reports whether a second worker might find something to do.
func (p *process) mayHaveOtherWork(changes int) bool {
	if p.heldUp != nil || p.laggingPasses > 0 {
		return false
	}
	isOther := func(item queueItem) bool { return p.mayRunBeside(item, p.pass.item) }
	knowsOthers := slices.ContainsFunc(p.lastPasses, func(last *pass) bool { return isOther(last.item) })
	return slices.ContainsFunc(p.queue, isOther) || p.delivered < changes && knowsOthers
}

func (p *process) mayRunBeside(item, running queueItem) bool {
	return item != running && (item.controller != running.controller || !p.controllers[item.controller].hasOneWorker)
}

// interleave holds up the current pass while a second worker runs others.
func (r *run) interleave() {
	p := r.process
	first := p.pass
	if first == nil || p.heldUp != nil {
		return
	}
	r.addToTimeline("a second worker comes in")
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.mu.Lock()
		defer r.mu.Unlock()
		err := errors.New("a worker's goroutine was ended, as by t.Fatal")
		defer func() { r.recordError(cmp.Or(panicAsError(recover()), err)) }()
		r.runSecondWorker(first)
		err = nil
	}()
	if !r.awaitSecondWorker(done) {
		r.abandoned = true // The controller's own lock rules this schedule out.
		p.crash()
		return
	}
	r.addToTimeline("the first worker goes on with %s", first.id)
}

func (r *run) runSecondWorker(first *pass) {
	const maxPasses = 20
	p := r.process
	p.pass, p.heldUp = nil, first
	defer func() { p.pass, p.heldUp = first, nil }()
	for range maxPasses {
		r.deliverEvents()
		i := slices.IndexFunc(p.queue, func(item queueItem) bool { return p.mayRunBeside(item, first.item) })
		if i < 0 || p.crashed || r.hasEnded() {
			return
		}
		item := p.queue[i]
		p.queue = slices.Delete(p.queue, i, i+1)
		r.runPass(item)
	}
}

// awaitSecondWorker reports false if that is blocked.
func (r *run) awaitSecondWorker(done <-chan struct{}) bool {
	for {
		callsBefore, finished := r.calls, false
		r.unlocked(func() {
			select {
			case <-done:
				finished = true
			case <-time.After(blockedAfter):
			}
		})
		if finished || r.calls == callsBefore && r.process.heldUp != nil {
			return finished
		}
	}
}
