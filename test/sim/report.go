package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/safedelete/safedelete/test/sim/internal/oracle"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// Report is what many lifecycles have shown.
type Report struct {
	Lifecycles int
	// Chosen counts the lifecycles that had each trait, and Exercised those in which it took effect.
	Chosen, Exercised map[trait.Trait]int
	// Limits counts the resources that each of the README's limits has excused.
	Limits map[oracle.Limit]int
	// Failures counts the lifecycles that broke a rule. Explained has some of them, by their symptom and shrunk traits.
	Failures  int
	Explained map[string]string
}

// NewReport returns an empty Report.
func NewReport() *Report {
	return &Report{
		Chosen: map[trait.Trait]int{}, Exercised: map[trait.Trait]int{},
		Limits: map[oracle.Limit]int{}, Explained: map[string]string{},
	}
}

// Run adds the lifecycle of a seed.
func (r *Report) Run(t *testing.T, seed uint64) {
	const mostShrunk = 50 // Each takes about fifty runs.
	l := Generate(seed)
	out := l.Run(t)
	r.Lifecycles++
	for chosen := range l.Traits {
		r.Chosen[chosen]++
	}
	for exercised := range out.Exercised {
		r.Exercised[exercised]++
	}
	for _, limit := range out.Leftovers.Limits {
		r.Limits[limit]++
	}
	if out.Violation == nil {
		return
	}
	r.Failures++
	if r.Failures <= mostShrunk {
		shrunk := l.Shrink(t, out.Symptom())
		r.Explained[fmt.Sprint(out.Symptom(), " ", shrunk.Traits)] = shrunk.Explain(t)
	}
}

// Add takes in another Report.
func (r *Report) Add(other *Report) {
	r.Lifecycles += other.Lifecycles
	r.Failures += other.Failures
	addCounts(r.Chosen, other.Chosen)
	addCounts(r.Exercised, other.Exercised)
	addCounts(r.Limits, other.Limits)
	maps.Copy(r.Explained, other.Explained)
}

func addCounts[K comparable](to, from map[K]int) {
	for key, count := range from {
		to[key] += count
	}
}

func (r *Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d lifecycles\n\n%9s %9s  trait\n", r.Lifecycles, "chosen", "exercised")
	for _, t := range trait.All() {
		fmt.Fprintf(&text, "%9d %9d  %s\n", r.Chosen[t], r.Exercised[t], t)
	}
	fmt.Fprintf(&text, "\nResources that were left within the README's limits:\n")
	for _, limit := range slices.Sorted(maps.Keys(r.Limits)) {
		fmt.Fprintf(&text, "%9d  %s\n", r.Limits[limit], limit)
	}
	fmt.Fprintf(&text, "\n%9d  failures\n", r.Failures)
	return text.String()
}
