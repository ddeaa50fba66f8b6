package deletetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/safedelete/safedelete/deletetest/internal/cause"
	"github.com/safedelete/safedelete/deletetest/internal/timeline"
	"github.com/safedelete/safedelete/internal/report"
)

// explorer chooses the schedules to run, and collects what they show.
type explorer struct {
	setup *setup

	// known is what holds for every run. clean and grown are runs to compare with, the latter by their schedule.
	known references
	clean runResult
	grown map[string]runResult

	schedules   int
	tried       sets.Set[string] // By the schedule's text.
	triedFaults sets.Set[Fault]
	swept       bool
	byChance    bool // The random combinations have begun.
	played      []playedRun
	findings    findings
	// until is Config.Until, and hasMatch says that it has accepted a violation.
	until    func(Violation) bool
	hasMatch bool
}

// playedRun is a run with faults, to build on.
type playedRun struct {
	schedule   schedule
	candidates []candidate // The faults that could follow its last one.
	// failed says that it showed more than the clean run does.
	failed bool
}

func newExplorer(s *setup, until func(Violation) bool) *explorer {
	return &explorer{
		setup: s, until: until, known: references{without: map[identity][]string{}}, grown: map[string]runResult{},
		tried: sets.New[string](), triedFaults: sets.New[Fault](),
	}
}

// explore does the clean run, then one for each single fault, then the pairs and the combinations.
func (e *explorer) explore(ctx context.Context, combinations int, seed uint64) error {
	if err := e.probe(ctx); err != nil {
		return fmt.Errorf("with Replay %q: %w", cleanRun, err)
	}
	e.schedules++
	e.tried.Insert(cleanRun)
	e.clean = e.play(ctx, nil, true)
	if e.clean.err != nil {
		return fmt.Errorf("with Replay %q: %w", cleanRun, e.clean.err)
	}
	if e.clean.finding != nil {
		e.findings.add(e.clean.finding)
		e.lookForMatch()
	}
	if teachesMore, err := e.judgeCleanRun(); !teachesMore {
		return err
	}
	for _, c := range e.clean.candidates {
		if err := e.runSchedule(ctx, schedule{c.injection}); err != nil {
			return err
		}
	}
	e.swept = !e.hasMatch
	if combinations < 0 {
		return nil
	}
	if err := e.runPairs(ctx); err != nil {
		return err
	}
	e.byChance = true
	return e.runRandomCombinations(ctx, combinations, rand.New(rand.NewPCG(seed, 0)))
}

// judgeCleanRun refuses a harness whose runs would pass and prove nothing.
func (e *explorer) judgeCleanRun() (teachesMore bool, _ error) {
	provisioned, found := e.clean.provisioning, e.clean.finding
	unfinished := e.unacceptedFailure(provisioned)
	switch {
	case provisioned == nil && e.setup.accepts(found):
		return false, fmt.Errorf("Accept: %q ends every run before the deletion, so nothing can be tested", found.cause)
	case provisioned == nil:
		return false, nil // Faults would only show the same problem at greater length.
	case unfinished != nil:
		return false, fmt.Errorf("the clean run never finished provisioning: %s\n%s\nIf it is meant to, add to Accept: %q",
			unfinished.detail, timeline.Format(provisioned.timeline.Lines()), unfinished.cause)
	case len(e.clean.peak) == 0:
		return false, errors.New("the clean run created nothing in the cloud, so there is nothing to test:\n" + timeline.Format(provisioned.timeline.Lines()))
	case e.clean.cloudDeletes == 0 && found == nil:
		return false, errors.New("the cloud emptied with no call of Hook.Delete, so its faults and checks would be skipped: wrap the fake cloud's calls")
	}
	return true, nil
}

// unacceptedFailure returns a failure to provision, unless all are meant. It adds those to the findings.
func (e *explorer) unacceptedFailure(provisioned *provisioning) *finding {
	if provisioned == nil {
		return nil
	}
	for _, last := range provisioned.failed {
		f := &finding{
			detail:   fmt.Sprintf("the reconcile of %s kept failing with %q", last.id, report.OneLine(last.err.Error())),
			cause:    cause.Cause{Symptom: "provisioning fails", Subjects: sets.New(last.id.kind.Kind)},
			timeline: provisioned.timeline,
		}
		if !e.setup.accepts(f) {
			return f
		}
		e.findings.add(f)
	}
	return nil
}

// runSchedule runs a schedule, unless it has been tried. If that shows a
// problem, it also runs those with one fault less.
func (e *explorer) runSchedule(ctx context.Context, s schedule) error {
	if e.hasMatch || e.tried.Has(s.String()) {
		return nil
	}
	e.tried.Insert(s.String())
	e.triedFaults.Insert(s[len(s)-1].fault)
	e.schedules++
	result := e.play(ctx, s, false)
	if result.err != nil {
		return fmt.Errorf("with Replay %q: %w", s, result.err)
	}
	// Later, a single fault is what is left of several, and its call may come only after the others.
	if !e.swept && result.neverMadeCloudCall(s[0].call) {
		return fmt.Errorf("a second run did not make the call %q, so no fault can reach it: the names of cloud calls must be the same from run to run", callName(s[0].call))
	}
	failed := result.finding != nil && e.subtractCleanRun(result.finding)
	if !result.abandoned {
		e.played = append(e.played, playedRun{schedule: s, candidates: result.candidates, failed: failed})
	}
	if !failed {
		return nil
	}
	result.finding.byChance = e.byChance
	if e.findings.add(result.finding) { // It may be shown, so its calls need their lines.
		if again := e.play(ctx, s, true).finding; again != nil && again.problem == result.finding.problem {
			result.finding.timeline, result.finding.detail = again.timeline, again.detail
		}
	}
	for i := range s {
		if err := e.runSchedule(ctx, s.without(i)); err != nil {
			return err
		}
	}
	e.lookForMatch()
	return nil
}

func (e *explorer) lookForMatch() {
	e.hasMatch = e.until != nil && slices.ContainsFunc(e.report().Violations, e.until)
}

// subtractCleanRun takes out of a finding's cause what needs no fault, and reports whether anything is left.
func (e *explorer) subtractCleanRun(f *finding) bool {
	if e.clean.finding == nil {
		return true
	}
	clean := e.clean.finding
	beyond := f.cause.Beyond(clean.cause)
	for resource := range cause.Excess(f.leaked, clean.leaked).Difference(beyond.Subjects) {
		beyond.Subjects.Insert(cause.Another + resource)
	}
	if len(beyond.Subjects) == 0 {
		f.cause = clean.cause
		return false
	}
	f.cause = beyond
	return true
}

// replay runs one schedule, after a clean run to compare it with.
func (e *explorer) replay(ctx context.Context, text string) error {
	s, err := parseSchedule(text)
	if err != nil {
		return err
	}
	if err := e.probe(ctx); err != nil {
		return err
	}
	e.clean = e.play(ctx, nil, true)
	result := e.play(ctx, s, true)
	e.schedules = 1
	switch {
	case result.finding != nil:
		e.subtractCleanRun(result.finding)
		e.findings.add(result.finding)
	case result.abandoned:
		return errors.New("Replay: the second worker waits for the first, so the two cannot interleave there")
	case result.err == nil && len(result.pending) > 0 && !result.moved: // A move stops the calls that would have followed.
		return fmt.Errorf("Replay: the run never got to %q", result.pending)
	}
	return cmp.Or(e.clean.err, result.err)
}

func (e *explorer) play(ctx context.Context, s schedule, keepsStacks bool) runResult {
	known, err := e.referencesFor(ctx, s)
	if err != nil {
		return runResult{err: err}
	}
	r := newRun(ctx, e.setup, s, known)
	r.keepsStacks = keepsStacks
	return r.play()
}

func (e *explorer) report() Report {
	r := Report{Schedules: e.schedules}
	for _, f := range e.findings.distinct() {
		if e.setup.accepts(f) {
			r.Accepted = append(r.Accepted, f.violation())
		} else {
			r.Violations = append(r.Violations, f.violation())
		}
	}
	slices.SortStableFunc(r.Violations, func(a, b Violation) int { return slices.Index(byHarm, a.Problem) - slices.Index(byHarm, b.Problem) })
	for _, name := range e.setup.accepted {
		if !slices.ContainsFunc(e.findings, func(f *finding) bool { return f.isCoveredBy(name) }) {
			r.NotSeen = append(r.NotSeen, name)
		}
	}
	for _, fault := range e.setup.faults {
		if e.swept && fault.needsItsMoment() && !e.triedFaults.Has(fault) {
			r.NotTried = append(r.NotTried, fault)
		}
	}
	return r
}
