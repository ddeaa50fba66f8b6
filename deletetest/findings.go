package deletetest

import (
	"slices"

	"github.com/safedelete/safedelete/deletetest/internal/cause"
	"github.com/safedelete/safedelete/deletetest/internal/timeline"
)

// finding is a problem that one run has shown.
type finding struct {
	problem  Problem
	detail   string
	cause    cause.Cause
	leaked   []string // For a leak: the whole inventory, without the names of siblings.
	schedule schedule
	timeline timeline.Timeline
	// byChance says that only a random combination has shown the cause.
	byChance bool
}

// isCoveredBy reports whether an entry of Config.Accept is about f. Which faults meet by chance depends on the seed.
func (f *finding) isCoveredBy(name string) bool { return f.cause.IsCoveredBy(name, f.byChance) }

// shorterThan compares the number of faults, and then the timelines.
func (f *finding) shorterThan(other *finding) bool {
	if len(f.schedule) != len(other.schedule) {
		return len(f.schedule) < len(other.schedule)
	}
	return f.timeline.Len() < other.timeline.Len()
}

func (f *finding) violation() Violation {
	lines, prelude := f.timeline.Lines()
	return Violation{Problem: f.problem, Detail: f.detail, Cause: f.cause.String(), Timeline: lines, Replay: f.schedule.String(), prelude: prelude, cause: f.cause}
}

// findings has the shortest run for each cause, in the order in which they were found.
type findings []*finding

// add reports whether f is kept.
func (all *findings) add(f *finding) bool {
	name := f.cause.String()
	i := slices.IndexFunc(*all, func(known *finding) bool { return known.cause.String() == name })
	switch {
	case i < 0:
		*all = append(*all, f)
	case f.shorterThan((*all)[i]):
		f.byChance = (*all)[i].byChance
		(*all)[i] = f
	default:
		return false
	}
	return true
}

// distinct leaves out what a simpler finding explains.
func (all findings) distinct() findings {
	causes := make([]cause.Cause, len(all))
	for i, f := range all {
		causes[i] = f.cause
	}
	return slices.DeleteFunc(slices.Clone(all), func(f *finding) bool {
		// Faults that meet by chance are contrived, and mostly reach a known mistake by a longer way.
		repeats := func(plainer *finding) bool { return !plainer.byChance && f.isCoveredBy(plainer.cause.String()) }
		return f.cause.IsExplainedBy(causes) || f.byChance && slices.ContainsFunc(all, repeats)
	})
}
