package deletetest

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/safedelete/safedelete/deletetest/internal/cause"
	"github.com/safedelete/safedelete/deletetest/internal/timeline"
	"github.com/safedelete/safedelete/internal/report"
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
	// pause was visible or, with [PauseOne] in Also, the second by one that was under way.
	DeletedWhilePaused Problem = "deleted while paused"
	// DeletedDuringMove is the same for a move.
	DeletedDuringMove Problem = "deleted during a move"
	// CreatedTwice means that the controllers have settled, and the cloud holds
	// two equal entries, or more than it ever did in the clean run.
	CreatedTwice Problem = "created twice"
	// DeletedTooMuch means that the cloud has lost a resource that nobody meant to delete: one that was there before,
	// that other objects or the original of a copy need, or whose object was deleted only with its CRD.
	DeletedTooMuch Problem = "deleted too much"
	// NeverSettles means that reconciles go on without any time passing.
	NeverSettles Problem = "never settles"
	// Panicked means that a reconciler panicked.
	Panicked Problem = "panic"
)

// byHarm has first what cannot be repaired, then what costs money.
var byHarm = []Problem{DeletedTooMuch, DeletedDuringMove, DeletedWhilePaused, Leak, CreatedTwice, LostFinalizer, Stuck, Panicked, NeverSettles}

// Report is the result of an exploration.
type Report struct {
	// Schedules is how many runs there were.
	Schedules int
	// Violations has the shortest run for each cause found, the most harmful first.
	Violations []Violation
	// Accepted has those whose cause is in [Config.Accept] instead.
	Accepted []Violation
	// NotSeen are the entries of [Config.Accept] that no run has shown.
	NotSeen []string
	// NotTried are the faults that had no place in this Config, as Vanish has none without Config.Vanish.
	NotTried []Fault
}

// Summary is a table of the Violations. Those with the same problem for the
// same resources share a line, since they are most likely one mistake.
func (r Report) Summary() string {
	var mistakes []string
	after := map[string][]string{}
	for _, v := range r.Violations {
		mistake := v.cause.Symptom + "\t" + strings.Join(sets.List(v.cause.Subjects), ", ")
		if after[mistake] == nil {
			mistakes = append(mistakes, mistake)
		}
		after[mistake] = append(after[mistake], cmp.Or(strings.Join(sets.List(v.cause.Triggers), " and "), "no fault"))
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "PROBLEM\tWITH\tAFTER")
	for _, mistake := range mistakes {
		_, _ = fmt.Fprintf(table, "%s\t%s\n", mistake, report.JoinFirst(after[mistake], "; "))
	}
	_ = table.Flush() // A Builder does not fail.
	return strings.TrimSpace(text.String())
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

	cause   cause.Cause
	prelude int // How many lines of the Timeline come before any fault or deletion.
}

// String gives the whole failure, for a person to read.
func (v Violation) String() string {
	return fmt.Sprintf("%s: %s\n\n%s\n\nTo repeat just this run, set Replay: %q\nTo live with it, add to Accept: %q",
		v.Problem, v.Detail, timeline.Format(v.Timeline, v.prelude), v.Replay, v.Cause)
}
