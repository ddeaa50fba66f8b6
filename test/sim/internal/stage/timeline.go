package stage

import (
	"fmt"
	"regexp"
	"slices"
	"time"
)

// Timeline is what has happened, for a person to read.
type Timeline struct {
	began   time.Time
	entries []entry
}

type entry struct {
	at   time.Duration
	text string
}

// varying matches the dates and the tokens, which differ from one run of a seed to the next.
var varying = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// Note adds a line.
func (t *Timeline) Note(text string) {
	t.entries = append(t.entries, entry{at: time.Since(t.began), text: text})
}

// Lines returns the timeline, with one line for each run of those that it has just shown.
func (t *Timeline) Lines() []string {
	const recent = 12
	var lines, shown []string
	for i := 0; i < len(t.entries); {
		repeats := 0
		for i+repeats < len(t.entries) && slices.Contains(shown[max(0, len(shown)-recent):], t.entries[i+repeats].text) {
			repeats++
		}
		if repeats > 3 {
			lines = append(lines, fmt.Sprintf("%12s  ... %d lines like those above", "", repeats-1))
			i += repeats - 1
		}
		e := t.entries[i]
		lines = append(lines, fmt.Sprintf("%12v  %s", e.at.Round(time.Millisecond), varying.ReplaceAllString(e.text, "...")))
		shown = append(shown, e.text)
		i++
	}
	return lines
}
