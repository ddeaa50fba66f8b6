package stage

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"time"
)

// Roll returns a number in [0, 1) that depends on its arguments alone.
func Roll(seed uint64, label string, turn uint64) float64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(label)) // A hash never fails.
	var source rand.PCG
	source.Seed(seed*0x9e3779b97f4a7c15+turn, hash.Sum64())
	source.Uint64()
	return float64(source.Uint64()>>11) / (1 << 53)
}

// roll draws the next number for a label. Each label has a sequence of its own,
// so taking a trait out of a lifecycle changes as little else as it can.
func (s *Stage) roll(label string) float64 {
	s.turns[label]++
	return Roll(s.seed, label, s.turns[label])
}

// Chance is true with the given odds.
func (s *Stage) Chance(label string, odds float64) bool { return s.roll(label) < odds }

// Number returns one from low to high, both included.
func (s *Stage) Number(label string, low, high int) int {
	return low + int(s.roll(label)*float64(high-low+1))
}

// Duration returns one between the bounds, in which each order of magnitude is as likely as the next.
func (s *Stage) Duration(label string, low, high time.Duration) time.Duration {
	scale := math.Pow(float64(high)/float64(low), s.roll(label))
	if s.variant > 0 {
		scale *= math.Pow(3, 2*Roll(s.seed+s.variant, label, s.turns[label])-1)
	}
	return min(max(time.Duration(float64(low)*scale), low), high)
}

// Pick returns one of the choices.
func Pick[T any](s *Stage, label string, choices ...T) T {
	return choices[s.Number(label, 0, len(choices)-1)]
}
