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

// HasName ignores letter case and stray spaces.
func (c Cause) HasName(name string) bool {
	return strings.EqualFold(report.OneLine(name), report.OneLine(c.String()))
}

// Beyond returns c without the subjects of the same symptom in known.
func (c Cause) Beyond(known Cause) Cause {
	if c.Symptom == known.Symptom {
		c.Subjects = c.Subjects.Difference(known.Subjects)
	}
	return c
}

// IsExplainedBy reports whether c adds nothing to others: fewer faults show all
// of its subjects, or the same faults are already blamed for a part of them.
func (c Cause) IsExplainedBy(others []Cause) bool {
	showsAPart := func(other Cause) bool {
		sameFaults := other.Symptom == c.Symptom && other.Triggers.Equal(c.Triggers)
		return sameFaults && len(other.Subjects) < len(c.Subjects) && c.Subjects.IsSuperset(other.Subjects) && !other.needsFewerFaults(others)
	}
	return c.needsFewerFaults(others) || slices.ContainsFunc(others, showsAPart)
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

// Excess returns the entries of which a has more than b, IDs aside.
func Excess(a, b []string) sets.Set[string] {
	counts := map[string]int{}
	for _, entry := range a {
		counts[WithoutIDs(entry)]++
	}
	for _, entry := range b {
		counts[WithoutIDs(entry)]--
	}
	excess := sets.New[string]()
	for entry, count := range counts {
		if count > 0 {
			excess.Insert(entry)
		}
	}
	return excess
}
