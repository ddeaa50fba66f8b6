package deletetest

import (
	"fmt"

	"github.com/safedelete/safedelete/deletetest/internal/timeline"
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
	// DeletedWhilePaused means a cloud delete by a pass that began after a
	// pause was visible or, under [PauseOne], the second by one that was under way.
	DeletedWhilePaused Problem = "deleted while paused"
	// DeletedDuringMove is the same for a move.
	DeletedDuringMove Problem = "deleted during a move"
	// CreatedTwice means that the cloud holds two equal entries, or more than
	// it ever did in the clean run.
	CreatedTwice Problem = "created twice"
	// DeletedTooMuch means that the deletion of one object took a resource that others need.
	DeletedTooMuch Problem = "deleted too much"
	// NeverSettles means that reconciles go on without any time passing.
	NeverSettles Problem = "never settles"
	// Panicked means that a reconciler panicked.
	Panicked Problem = "panic"
)

// Report is the result of an exploration.
type Report struct {
	// Schedules is how many runs there were.
	Schedules int
	// Violations has the shortest run for each cause found.
	Violations []Violation
	// Accepted has those whose cause is in [Config.Accept] instead.
	Accepted []Violation
	// NotTried are the faults of [Config.AllFaults] that had no place in this Config.
	NotTried []Fault
}

// Violation is one run that shows a problem.
type Violation struct {
	Problem Problem
	// Detail says which object or resource.
	Detail string
	// Cause names the problem, what it concerns and the faults that it takes,
	// for [Config.Accept]. It has no IDs, counts or line numbers.
	Cause string
	// Timeline is what happened, up to the problem.
	Timeline []string
	// Replay is the [Config.Replay] that repeats the run.
	Replay string

	prelude int // How many lines of the Timeline come before any fault or deletion.
}

// String gives the whole failure, for a person to read.
func (v Violation) String() string {
	return fmt.Sprintf("%s: %s\n\n%s\n\nTo repeat just this run, set Replay: %q\nTo live with it, add to Accept: %q",
		v.Problem, v.Detail, timeline.Format(v.Timeline, v.prelude), v.Replay, v.Cause)
}
