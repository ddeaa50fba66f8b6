// Package cause tells the failing runs of one bug from those of another. It is pure.
package cause

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/safedelete/safedelete/internal/report"
)

// Cause is what a failing run showed, and what it took.
type Cause struct {
	// Symptom is the problem, and how it came about: "leak with no finalizer".
	Symptom string
	// Subjects are the resources or kinds concerned. There is at least one.
	Subjects sets.Set[string]
	// Triggers stand for the run's faults, but not for where exactly they fell.
	Triggers sets.Set[string]
	// Implied are the simpler triggers that those include: a recreate is also a delete.
	Implied sets.Set[string]
}

// String is the name under which a user accepts c.
func (c Cause) String() string {
	name := c.Symptom + ": " + strings.Join(sets.List(c.Subjects), ", ")
	if len(c.Triggers) == 0 {
		return name
	}
	return name + "; after " + strings.Join(sets.List(c.Triggers), " and ")
}

// Another begins a subject of which the clean run leaves one too.
const Another = "another "

// IsCoveredBy reports whether c is the cause of that name, or a part of it, or takes further faults. With
// anyFaults, the name's faults do not count. It ignores letter case and stray spaces.
func (c Cause) IsCoveredBy(name string, anyFaults bool) bool {
	normal := func(text string) string { return strings.ToLower(report.OneLine(text)) }
	rest, ok := strings.CutPrefix(normal(name), normal(c.Symptom)+": ")
	subjects, triggers, _ := strings.Cut(rest, "; after ")
	subjects = ", " + subjects + ", " // A subject may have a comma of its own.
	for subject := range c.Subjects {
		ok = ok && (strings.Contains(subjects, ", "+normal(subject)+", ") || strings.Contains(subjects, ", "+Another+normal(subject)+", "))
	}
	ours := " and " + normal(strings.Join(sets.List(c.Triggers.Union(c.Implied)), " and ")) + " and "
	for trigger := range strings.SplitSeq(triggers, " and ") {
		ok = ok && (anyFaults || trigger == "" || strings.Contains(ours, " and "+trigger+" and "))
	}
	return ok
}

// Beyond returns c without the subjects of the same symptom in known.
func (c Cause) Beyond(known Cause) Cause {
	if c.Symptom == known.Symptom {
		c.Subjects = c.Subjects.Difference(known.Subjects)
	}
	return c
}

// IsExplainedBy reports whether c adds nothing to others: fewer faults show all
// of its subjects, or the same faults are already blamed for those and more.
func (c Cause) IsExplainedBy(others []Cause) bool {
	showsMore := func(other Cause) bool {
		sameFaults := other.Symptom == c.Symptom && other.Triggers.Equal(c.Triggers)
		return sameFaults && len(other.Subjects) > len(c.Subjects) && other.Subjects.IsSuperset(c.Subjects) && !other.needsFewerFaults(others)
	}
	return c.needsFewerFaults(others) || slices.ContainsFunc(others, showsMore)
}

func (c Cause) needsFewerFaults(others []Cause) bool {
	ours := c.Triggers.Union(c.Implied)
	unexplained := c
	for _, other := range others {
		theirs := other.Triggers.Union(other.Implied)
		if ours.IsSuperset(theirs) && (len(theirs) < len(ours) || len(other.Triggers) < len(c.Triggers)) {
			unexplained = unexplained.Beyond(other)
		}
	}
	return len(unexplained.Subjects) == 0
}

var uuidOrWordWithDigit = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[a-z]*[0-9][a-z0-9]*`)

// WithoutIDs puts a star for whatever may differ between runs: a UUID, a number,
// or a long word with a digit in it. Short words such as "v2" and "ec2" stay.
func WithoutIDs(text string) string {
	const shortestID = 6
	return uuidOrWordWithDigit.ReplaceAllStringFunc(text, func(word string) string {
		if len(word) >= shortestID || strings.Trim(word, "0123456789") == "" {
			return "*"
		}
		return word
	})
}

// Subtract returns the entries that a has beyond those of b, IDs aside.
func Subtract(a, b []string) (rest []string) {
	counts := map[string]int{}
	for _, entry := range b {
		counts[WithoutIDs(entry)]++
	}
	for _, entry := range a {
		if key := WithoutIDs(entry); counts[key] > 0 {
			counts[key]--
		} else {
			rest = append(rest, entry)
		}
	}
	return rest
}

// Excess is Subtract as a set, without the IDs.
func Excess(a, b []string) sets.Set[string] {
	excess := sets.New[string]()
	for _, entry := range Subtract(a, b) {
		excess.Insert(WithoutIDs(entry))
	}
	return excess
}
