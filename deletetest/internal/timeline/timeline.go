// Package timeline records what happens in a run, and writes it out for a person.
package timeline

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/safedelete/safedelete/deletetest/internal/cause"
	"github.com/safedelete/safedelete/internal/report"
)

// Timeline is the record. The zero value is empty.
type Timeline struct {
	lines []line
	// marked says that the first fault or deletion has happened, at lines[mark].
	marked bool
	mark   int
}

type line struct {
	text string
	// key is equal for lines that differ only in a time or an ID.
	key        string
	startsPass bool
	stack      Stack
}

// Add records a line.
func (t *Timeline) Add(text string) { t.lines = append(t.lines, line{text: text, key: text}) }

// AddPass records the start of a pass.
func (t *Timeline) AddPass(text string, at time.Duration) {
	t.lines = append(t.lines, line{text: text + ", at " + at.String(), key: text, startsPass: true})
}

// AddResult records a call or the end of a pass, with its error, if any, and then a note.
func (t *Timeline) AddResult(text string, err error, note string, stack Stack) {
	const maxError = 200
	if err != nil {
		text += ": " + report.Cut(report.OneLine(err.Error()), maxError)
	}
	l := line{text: "  " + text + note, stack: stack}
	l.key = l.text
	if err != nil {
		l.key = cause.WithoutIDs(l.text)
	}
	t.lines = append(t.lines, l)
}

// Mark says that what follows must not be cut. Only the first call counts.
func (t *Timeline) Mark() {
	if !t.marked {
		t.marked, t.mark = true, len(t.lines)
	}
}

// Len returns the number of lines so far.
func (t *Timeline) Len() int { return len(t.lines) }

// KeySince is equal for two stretches that say the same.
func (t *Timeline) KeySince(start int) string { return keyOf(t.lines[start:]) }

func keyOf(lines []line) string {
	var key strings.Builder
	for _, l := range lines {
		key.WriteString(l.key)
		key.WriteByte('\n')
	}
	return key.String()
}

// Lines returns the text, with repeated passes folded, and how many of its
// first lines come before the pass that has the mark.
func (t *Timeline) Lines() (lines []string, prelude int) {
	passes := splitIntoPasses(t.lines)
	keys := make([]string, len(passes))
	for i, pass := range passes {
		keys[i] = keyOf(pass)
	}
	position := 0 // In t.lines.
	for i := 0; i < len(passes); {
		if !t.marked || position <= t.mark {
			prelude = len(lines)
		}
		period, repeats := findRepeats(keys[i:])
		cycle := slices.Concat(passes[i : i+period]...)
		for _, l := range cycle {
			lines = append(lines, l.text+l.stack.suffix())
		}
		if repeats > 0 {
			lines = append(lines, describeRepeats(period, repeats))
		}
		i += period * (1 + repeats)
		position += len(cycle) * (1 + repeats)
	}
	return lines, prelude
}

// splitIntoPasses leaves what happens between two passes with the first.
func splitIntoPasses(lines []line) (passes [][]line) {
	for _, l := range lines {
		if l.startsPass || len(passes) == 0 {
			passes = append(passes, nil)
		}
		passes[len(passes)-1] = append(passes[len(passes)-1], l)
	}
	return passes
}

// findRepeats finds the shortest cycle at the start of keys, and how often it comes again.
func findRepeats(keys []string) (period, repeats int) {
	const longestCycle = 8
	for period = 1; period <= min(longestCycle, len(keys)); period++ {
		for next := range slices.Chunk(keys[period:], period) {
			if !slices.Equal(next, keys[:period]) {
				break
			}
			repeats++
		}
		if repeats > 0 {
			return period, repeats
		}
	}
	return 1, 0
}

func describeRepeats(period, repeats int) string {
	what, times := "that reconcile", "once more"
	if period > 1 {
		what = fmt.Sprintf("those %d reconciles", period)
	}
	if repeats > 1 {
		times = fmt.Sprintf("%d more times", repeats)
	}
	return "(" + what + ", " + times + ")"
}

// Format indents lines, and leaves out the middle of a long prelude.
func Format(lines []string, prelude int) string {
	const head, tail = 30, 10
	if omitted := min(prelude, len(lines)) - head - tail; omitted > 1 {
		gap := fmt.Sprintf("(%d more lines)", omitted)
		lines = slices.Concat(lines[:head], []string{gap}, lines[head+omitted:])
	}
	return "  " + strings.Join(lines, "\n  ")
}
