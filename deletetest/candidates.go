package deletetest

import (
	"strconv"
	"strings"
	"sync"
)

// candidate is a fault that a longer schedule could add to a run.
type candidate struct {
	injection
	// startsPass says that its call is the first of a pass.
	startsPass bool
}

// collectCandidates adds those of the faults that are worth a run at a call.
func (r *run) collectCandidates(faults []Fault, callID string, c call) {
	startsPass := c.place != atRest && r.process.pass.calls == 0
	concerned := sync.OnceValue(func() []string { return r.objectsConcernedBy(c, startsPass) })
	for _, fault := range faults {
		if !r.isPlaceFor(fault, c, startsPass) || !r.isWorthCollecting(fault) {
			continue
		}
		for _, target := range r.targetsOf(fault, concerned) {
			in := injection{fault: fault, target: target, call: callID}
			if r.canStart(in) {
				r.candidates = append(r.candidates, candidate{injection: in, startsPass: startsPass})
			}
		}
	}
}

// isWorthCollecting saves time. After a fault, far-off ones are rarely drawn, and only a few make pairs.
func (r *run) isWorthCollecting(fault Fault) bool {
	const near = 100
	return len(r.schedule) == 0 || len(r.candidates) < near || fault == Fail || fault == Stale || fault == DeleteEarly
}

// isPlaceFor leaves out the places where a fault does nothing, or the same as at the next call.
func (r *run) isPlaceFor(fault Fault, c call, startsPass bool) bool {
	if c.place == atRest {
		return fault.hasTarget() || fault == ArriveLate || fault == Copy || fault == DeleteNamespace || fault == StatusChurn || fault == Throttle
	}
	// A cloud call cannot tell what others have done to objects. Another worker can.
	seesObjects := c.place != toCloud || startsPass
	switch fault {
	case CrashBefore: // Anywhere else, it is a crash after the last write.
		return startsPass || c.writes && !r.setup.tries(CrashAfter)
	case CrashAfter, LoseReply, StaleRestart:
		return c.writes
	case Fail:
		return c.canFail
	case Stale:
		return c.place == toCache && len(r.unreadChanges(c.kind)) > 0
	case VeryStale:
		return c.place == toCache && len(r.unreadChanges(c.kind)) > 1
	case DeleteEarly, ArriveLate:
		return seesObjects || r.setup.tries(Interleave)
	case PauseOne:
		return seesObjects || c.deletes
	case Vanish:
		return c.deletes
	case DeleteOne, DeleteCRD, Copy:
		return false
	case StatusChurn, Throttle: // They last, so one start covers provisioning.
		return r.calls == 1
	case Interleave:
		return r.process.mayHaveOtherWork(len(r.history.changes))
	default:
		return seesObjects
	}
}

// targetsOf returns the one empty target for a fault that has none.
func (r *run) targetsOf(fault Fault, concerned func() []string) (targets []string) {
	switch {
	case !fault.hasTarget():
		return []string{""}
	case fault == Edit && len(r.setup.edits) == 0:
		return nil
	case fault == Vanish:
		for i := range r.cloudResources() {
			targets = append(targets, strconv.Itoa(i+1))
		}
		return targets
	}
	return concerned()
}

// objectsConcernedBy returns labels. A call about another kind cannot tell what has happened to an object.
func (r *run) objectsConcernedBy(c call, startsPass bool) (labels []string) {
	for _, id := range r.history.created {
		concerns := c.place == atRest || startsPass || c.kind == id.kind || c.deletes && id == r.process.pass.id
		if concerns && r.history.current[id] != nil {
			labels = append(labels, r.setup.label(id))
		}
	}
	return labels
}

// passCounts says how often each pass has been seen since the last fault.
type passCounts map[string]int

// dropCandidatesOfRepeat takes back those of a pass that has taught nothing
// new: it made the same calls as before on the same objects, or it has made
// them many times, as a heartbeat does.
func (r *run) dropCandidatesOfRepeat(current *pass, resources []string) {
	const maxOnChangedObjects = 10
	if !current.collectsFromStart {
		return
	}
	key := r.timeline.KeySince(current.firstLine) + strings.Join(resources, "\n") + "\n" + strconv.Itoa(r.actors.steps)
	onSameObjects := key + "\n" + strconv.Itoa(current.progressAtStart)
	r.passCounts[onSameObjects]++
	if r.passCounts[onSameObjects] == 1 {
		r.passCounts[key]++
	}
	if r.passCounts[onSameObjects] > 1 || r.passCounts[key] > maxOnChangedObjects {
		r.candidates = r.candidates[:current.firstCandidate]
	}
}
