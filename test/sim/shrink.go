package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/safedelete/safedelete/test/sim/internal/oracle"
)

// Shrink returns a lifecycle with the same symptom, from which no trait can be taken.
func (l Lifecycle) Shrink(t *testing.T, symptom oracle.Symptom) Lifecycle {
	for {
		before := len(l.Traits)
		for _, dropped := range slices.Backward(l.Traits.List()) {
			if !l.Traits[dropped] {
				continue
			}
			smaller := Lifecycle{Seed: l.Seed, Traits: l.Traits.Without(dropped)}
			if smaller.Run(t).Symptom() == symptom {
				l = smaller
			}
		}
		if len(l.Traits) == before {
			return l
		}
	}
}

// Explain gives a failure as a person wants it: what went wrong, a short timeline, and how to repeat it.
func (l Lifecycle) Explain(t *testing.T) string {
	const first, last = 12, 36
	out := l.Run(t)
	if out.Violation == nil {
		return "it did not fail again: " + l.Command()
	}
	lines := out.Timeline()
	if cut := len(lines) - first - last; cut > 1 {
		lines = slices.Concat(lines[:first], []string{fmt.Sprintf("%12s  ... %d lines, which the command shows", "", cut)}, lines[len(lines)-last:])
	}
	text := fmt.Sprintf("%s: %s\n\n%s\n\n", out.Symptom(), out.Violation.Detail, strings.Join(lines, "\n"))
	if out.Symptom() == oracle.Leak && out.Leftovers.Unordered {
		if byHand := l.RunByHand(t); byHand.Violation == nil && !byHand.Leftovers.Unordered {
			text += "A plain hand-written loop over the same steps leaves nothing.\n"
		}
	}
	return text + "To repeat it: " + l.Command()
}
