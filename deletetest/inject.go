package deletetest

import (
	"slices"
	"strconv"
)

// injectAt counts a call and starts what the schedule has others do before it.
// It returns the call's own fault, or noFault. Once the schedule is used up, it
// collects the faults that a longer one could add.
func (r *run) injectAt(c call) Fault {
	r.calls++
	r.callCounts[c.name]++
	callID := c.name + " #" + strconv.Itoa(r.callCounts[c.name])
	if len(r.pending) == 0 {
		r.collectCandidates(r.setup.faults, callID, c)
		return noFault
	}
	own, last := noFault, noFault
	for _, in := range slices.Clone(r.pending) {
		if in.call != callID || in.fault.needsItsMoment() && !r.canStart(in) {
			continue
		}
		r.pending = slices.DeleteFunc(r.pending, func(other injection) bool { return other == in })
		r.timeline.Mark()
		r.noteTrigger(in, c)
		last = in.fault
		if in.fault.strikesTheCall() {
			own = in.fault
		} else if r.canStart(in) {
			r.startActor(in)
		}
	}
	// Another worker may also come in between what an actor has just done and this call.
	if len(r.pending) == 0 && own == noFault && last != Interleave && r.setup.tries(Interleave) {
		r.collectCandidates([]Fault{Interleave}, callID, c)
	}
	return own
}

// injectAtRest is injectAt for the moment when the controllers have settled. It
// reports whether anything was started.
func (r *run) injectAtRest() bool {
	before := len(r.pending)
	r.injectAt(call{place: atRest, name: "rest"})
	return len(r.pending) < before
}
