package deletetest

import (
	"context"
	"strings"
)

// references are what runs without faults have shown, for a run to be compared with.
type references struct {
	// peak is the inventory at its largest, or empty if that is not known.
	peak []string
	// without has, for each of the Objects, what the others are given when it is not there.
	without map[identity][]string
}

// referencesFor plays the further runs that a schedule needs, each only once.
func (e *explorer) referencesFor(ctx context.Context, s schedule) (references, error) {
	known := references{peak: e.clean.peak, without: e.without}
	for _, in := range s {
		var err error
		switch in.fault {
		case ArriveLate:
			known.peak, err = e.peakWithLate(ctx)
		case DeleteOne:
			err = e.provisionWithout(ctx, in.target)
		}
		if err != nil {
			return references{}, err
		}
	}
	return known, nil
}

// peakWithLate is that of a whole run in which they arrive at the quietest moment.
func (e *explorer) peakWithLate(ctx context.Context) ([]string, error) {
	if e.withLate == nil {
		result := newRun(ctx, e.setup, schedule{{fault: ArriveLate, call: "rest #1"}}, references{}).play()
		e.withLate = &result
	}
	return e.withLate.peak, e.withLate.err
}

func (e *explorer) provisionWithout(ctx context.Context, label string) error {
	for _, id := range e.setup.objectIDs {
		if _, done := e.without[id]; done || !strings.EqualFold(e.setup.label(id), label) {
			continue
		}
		r := newRun(ctx, e.setup, nil, references{})
		r.only = e.setup.allObjectsWithout(id)
		result := r.play()
		if result.err != nil {
			return result.err
		}
		e.without[id] = nil
		if result.provisioning != nil {
			e.without[id] = result.provisioning.resources
		}
	}
	return nil
}
