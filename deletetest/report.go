package deletetest

import (
	"fmt"
	"slices"
	"strings"
)

// Problem is a broken promise.
type Problem string

const (
	// Leak means that the objects are gone and the cloud still holds something.
	Leak Problem = "leak"
	// Stuck means that the faults have stopped and an object does not go.
	Stuck Problem = "stuck"
	// LostFinalizer means that a write removed another controller's finalizer.
	LostFinalizer Problem = "lost finalizer"
	// DeletedWhilePaused means a cloud delete by a pass that began after a pause was visible.
	DeletedWhilePaused Problem = "deleted while paused"
	// DeletedDuringMove is the same for a move.
	DeletedDuringMove Problem = "deleted during a move"
	// CreatedTwice means that the cloud holds two equal entries, or more than
	// it ever did in the clean run.
	CreatedTwice Problem = "created twice"
	// NeverSettles means that reconciles go on without any time passing.
	NeverSettles Problem = "never settles"
	// Panicked means that a reconciler panicked.
	Panicked Problem = "panic"
)

// Report is the result of an exploration.
type Report struct {
	// Schedules is how many runs there were.
	Schedules int
	// Violations has the shortest run that shows each problem found.
	Violations []Violation
}

// Violation is one run that shows a problem.
type Violation struct {
	Problem Problem
	// Detail says which object or resource.
	Detail string
	// Timeline is what happened, up to the problem.
	Timeline []string
	// Replay is the [Config.Replay] that repeats the run.
	Replay string

	faults int
}

// String gives the whole failure, for a person to read.
func (v Violation) String() string {
	return fmt.Sprintf("%s: %s\n\n%s\n\nTo repeat just this run, set Replay: %q", v.Problem, v.Detail, indent(v.Timeline), v.Replay)
}

// indent formats a timeline, without the middle of a long one.
func indent(lines []string) string {
	const start, end = 50, 30
	if len(lines) > start+end {
		lines = slices.Concat(lines[:start], []string{fmt.Sprintf("(%d more lines)", len(lines)-start-end)}, lines[len(lines)-end:])
	}
	return "  " + strings.Join(lines, "\n  ")
}

// add keeps v if it is the first of its problem, or the shortest.
func (r *Report) add(v Violation) {
	for i, known := range r.Violations {
		if known.Problem == v.Problem {
			if v.faults < known.faults || v.faults == known.faults && len(v.Timeline) < len(known.Timeline) {
				r.Violations[i] = v
			}
			return
		}
	}
	r.Violations = append(r.Violations, v)
}
