package deletetest

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/deletetest/internal/cause"
)

// symptom is a problem as one run shows it.
type symptom struct {
	problem Problem
	// manner tells apart ways to the same problem, as in "with no finalizer". Optional.
	manner   string
	subjects sets.Set[string]
}

// reportViolation ends the run, with the first problem that it shows.
func (r *run) reportViolation(s symptom, format string, args ...any) {
	if r.hasEnded() {
		return
	}
	name := string(s.problem)
	if s.manner != "" {
		name += " " + s.manner
	}
	subjects := sets.New[string]()
	for subject := range s.subjects {
		subjects.Insert(r.setup.withoutSiblingNames(subject))
	}
	r.finding = &finding{
		problem:  s.problem,
		detail:   fmt.Sprintf(format, args...),
		cause:    cause.Cause{Symptom: name, Subjects: subjects, Triggers: r.triggers.Clone(), Implied: r.impliedTriggers.Clone()},
		schedule: r.schedule,
		timeline: r.timeline,
	}
}

// cloudResources lists what the run has put in the cloud, sorted.
func (r *run) cloudResources() []string {
	return without(slices.Sorted(slices.Values(r.system.inventory())), r.baseline)
}

// without takes one entry out of all for each of some.
func without(all, some []string) []string {
	all = slices.Clone(all)
	for _, entry := range some {
		if i := slices.Index(all, entry); i >= 0 {
			all = slices.Delete(all, i, i+1)
		}
	}
	return all
}

// checkLeak is called the moment the last object goes, and at the end.
func (r *run) checkLeak() {
	if r.hasEnded() || r.isProbe || r.actors.moveStarted() || r.actors.forced || r.actors.isMistake() {
		return
	}
	if lost := without(r.baseline, r.system.inventory()); len(lost) > 0 {
		r.reportViolation(symptom{problem: DeletedTooMuch, manner: "of what was there before", subjects: cause.Excess(lost, nil)},
			"the cloud has lost %q, which it had before the controller started", lost)
		return
	}
	left := cause.Subtract(r.cloudResources(), r.references.ofGiven)
	if len(left) == 0 {
		return
	}
	leak := symptom{problem: Leak, subjects: cause.Excess(left, nil)}
	if !r.wasGuarded {
		leak.manner = "with no finalizer"
	}
	r.reportViolation(leak, "the objects are gone, and the cloud still has %q", left)
	for _, resource := range left {
		r.finding.leaked = append(r.finding.leaked, r.setup.withoutSiblingNames(resource))
	}
}

// checkDuplicates is called once the controllers have settled. Before, a resource may be on its way to replacing another.
func (r *run) checkDuplicates() {
	all := r.cloudResources()
	distinct := slices.Compact(slices.Clone(all))
	cleanPeak := r.references.peak
	var twice sets.Set[string]
	switch a := &r.actors; {
	case a.forced, a.isMistake(), a.pauseStarted(), a.moveStarted(), a.deleted && a.interfering: // More may be made, or none removed.
		return
	case len(distinct) < len(all):
		twice = cause.Excess(all, distinct)
	case len(cleanPeak) > 0 && len(all) > len(cleanPeak):
		twice = cause.Excess(all, cleanPeak)
	default:
		return
	}
	r.reportViolation(symptom{problem: CreatedTwice, subjects: twice}, "the cloud has %q", all)
}

// checkForeignFinalizerKept is called after each write of a reconciler. After is nil if the object is gone.
func (r *run) checkForeignFinalizerKept(id identity, before, after client.Object) {
	if hasForeignFinalizer(before) && !hasForeignFinalizer(after) {
		r.reportViolation(symptom{problem: LostFinalizer, subjects: sets.New(id.kind.Kind)}, "%s lost %s", id, foreignFinalizer)
	}
}

// checkCloudCall is called after each call that reaches the cloud.
func (r *run) checkCloudCall(c call) {
	r.checkSpared()
	r.checkNothingIsLost()
	if c.deletes {
		r.cloudDeletes++
		r.checkCloudDelete(c.name)
	}
}

// checkCloudDelete lets a stale read excuse a delete during a pause, and
// during a move if the user had deleted something too.
func (r *run) checkCloudDelete(name string) {
	p := r.process.pass
	found := symptom{problem: DeletedWhilePaused, subjects: sets.New(p.id.kind.Kind)}
	excusedDuringMove := p.readStale && r.actors.anyDeleted
	switch {
	case p.beganMoving && !excusedDuringMove:
		found.problem = DeletedDuringMove
	case p.readStale || !r.isPaused(p.id):
		return
	case p.beganPaused:
	case r.actors.pausedBy != PauseOne || !r.setup.judgesPassesUnderWay:
		return
	case !p.deletedSincePause: // No look at the pause can come late enough to stop this one.
		p.deletedSincePause = true
		return
	default:
		found.manner = "by a pass under way"
	}
	r.reportViolation(found, "%s", name)
}
