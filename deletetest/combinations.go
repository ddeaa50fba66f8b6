package deletetest

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
)

// runPairs runs the combinations of two faults that are too telling to leave to chance.
func (e *explorer) runPairs(ctx context.Context) error {
	for _, base := range slices.Clone(e.played) {
		for _, second := range slices.Concat(base.tellingSeconds(), base.failuresOfFallbacks(e.clean)) {
			if err := e.runSchedule(ctx, base.schedule.with(second.injection)); err != nil {
				return err
			}
		}
	}
	return nil
}

// tellingSeconds returns what is to follow the run's only fault.
func (p playedRun) tellingSeconds() []candidate {
	first := p.schedule[0]
	interleaves := func(c candidate) bool { return c.fault == Interleave && c.call == first.call }
	switch first.fault {
	case Fail, LoseReply, CrashBefore, CrashAfter, StaleRestart, Edit: // The user deletes before the next pass.
		return p.firstCandidates(1, func(c candidate) bool { return c.fault == DeleteEarly && c.startsPass })
	case DeleteEarly: // The cache has yet to show what was saved, or another worker sees the deletion first.
		return append(p.firstCandidates(2, func(c candidate) bool { return c.fault == Stale }), p.firstCandidates(1, interleaves)...)
	case ArriveLate:
		return p.firstCandidates(1, interleaves)
	case DeleteOne: // The others' resources are spared only if a look for other users works.
		return p.firstCandidates(20, func(c candidate) bool { return c.fault == Fail || c.fault == Stale })
	default:
		return nil
	}
}

// failuresOfFallbacks are at the cloud calls that only the run's failure has led to, which no single fault reaches.
func (p playedRun) failuresOfFallbacks(clean runResult) []candidate {
	if p.schedule[0].fault != Fail {
		return nil
	}
	return p.firstCandidates(2, func(c candidate) bool {
		return c.fault == Fail && strings.HasPrefix(c.call, cloudPrefix) && clean.callCounts[callName(c.call)] == 0
	})
}

func (p playedRun) firstCandidates(n int, match func(candidate) bool) (found []candidate) {
	for _, c := range p.candidates {
		if len(found) < n && match(c) {
			found = append(found, c)
		}
	}
	return found
}

// runRandomCombinations adds one more fault to runs that passed, so some get three or more.
func (e *explorer) runRandomCombinations(ctx context.Context, budget int, rng *rand.Rand) error {
	if len(e.played) == 0 {
		return nil
	}
	maxDraws := 10 * budget // Some draws give nothing new.
	for draws := 0; draws < maxDraws && budget > 0; draws++ {
		base := e.played[rng.IntN(len(e.played))]
		if base.failed || len(base.candidates) == 0 {
			continue
		}
		// Faults that are close together are the likeliest to interact, so favour early candidates.
		window := 1 + rng.IntN(len(base.candidates))
		s := base.schedule.with(base.candidates[rng.IntN(window)].injection)
		if e.tried.Has(s.String()) {
			continue
		}
		budget--
		if err := e.runSchedule(ctx, s); err != nil {
			return err
		}
	}
	return nil
}
