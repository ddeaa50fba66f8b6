package sim

import (
	"fmt"
	"math/rand"
	"testing"
	"testing/synctest"
	"time"

	"github.com/safedelete/safedelete/test/sim/internal/oracle"
	"github.com/safedelete/safedelete/test/sim/internal/provider"
	"github.com/safedelete/safedelete/test/sim/internal/stage"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
	"github.com/safedelete/safedelete/test/sim/internal/world"
)

// Lifecycle is one case. The traits say what happens, and the seed when and to which object.
type Lifecycle struct {
	Seed   uint64
	Traits trait.Set
}

// Generate returns the lifecycle of a seed.
func Generate(seed uint64) Lifecycle {
	return Lifecycle{Seed: seed, Traits: trait.Draw(func(label string) float64 { return stage.Roll(seed, "trait "+label, 0) })}
}

// Command repeats the lifecycle.
func (l Lifecycle) Command() string {
	return fmt.Sprintf("make sim SEED=%d TRAITS=%s", l.Seed, l.Traits)
}

// Outcome is what a lifecycle has shown.
type Outcome struct {
	world.Result
	Exercised trait.Set
	timeline  *stage.Timeline
}

// Symptom is empty if the promise has held.
func (o Outcome) Symptom() oracle.Symptom {
	if o.Violation == nil {
		return ""
	}
	return o.Violation.Symptom
}

// Timeline tells what has happened.
func (o Outcome) Timeline() []string { return o.timeline.Lines() }

// Run plays the lifecycle with the library. Only one may run in a process at a
// time, since the library's jitter and metrics are global.
func (l Lifecycle) Run(t *testing.T) Outcome {
	out := l.play(t, provider.WithLibrary, 0)
	if out.Violation == nil && out.Leftovers.Unordered && l.isWorseThanByHand(t) {
		out.Violation = &oracle.Violation{Symptom: oracle.WorseThanByHand, Detail: "a limit excuses a leak that a plain loop does not have"}
	}
	return out
}

// RunByHand plays the lifecycle with a plain loop in place of the library.
func (l Lifecycle) RunByHand(t *testing.T) Outcome { return l.play(t, provider.Handwritten, 0) }

// isWorseThanByHand is rule 6, for the leaks that rule 1 excuses. Either
// controller may win a race by luck, so they are compared under many timings.
func (l Lifecycle) isWorseThanByHand(t *testing.T) bool {
	for variant := range uint64(60) {
		byHand := l.play(t, provider.Handwritten, variant)
		if byHand.Leftovers.Unordered || byHand.Violation != nil || !l.play(t, provider.WithLibrary, variant).Leftovers.Unordered {
			return false
		}
	}
	return true
}

// latest is when the last lifecycle ended. The next begins an hour later, so
// that what the library keeps for its metrics has expired, as in a new process.
var latest time.Time

func (l Lifecycle) play(t *testing.T, program provider.Program, variant uint64) (out Outcome) {
	rand.Seed(int64(l.Seed)) //nolint:staticcheck // Kubernetes' jitter uses the global source.
	synctest.Test(t, func(*testing.T) {
		time.Sleep(time.Until(latest.Truncate(time.Hour).Add(2 * time.Hour)))
		s := stage.New(l.Seed, variant, l.Traits)
		out = Outcome{Result: world.Play(s, program), Exercised: s.Exercised(), timeline: &s.Timeline}
		time.Sleep(time.Minute) // For a goroutine of the library's that is asleep.
		latest = time.Now()
	})
	return out
}
