package deletetest

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/safedelete/safedelete/deletetest/internal/cause"
)

// references are what runs without faults have shown, for a run to be compared with.
type references struct {
	kinds map[int]schema.GroupVersionKind
	// ofGiven are the resources that belong to the Given, and so are no leak.
	ofGiven []string
	// peak is the inventory at its largest, or empty if that is not known.
	peak []string
	// without has, for each of the Objects, what the others are given when it is not there.
	without map[identity][]string
}

// probe finds out what even the clean run must know. What goes wrong here shows again in that one.
func (e *explorer) probe(ctx context.Context) error {
	given := e.setup.allObjectsWithout(e.setup.objectIDs...)
	if e.setup.sharedManager == nil && len(given) == 0 {
		return nil
	}
	whole := newRun(ctx, e.setup, nil, references{})
	whole.isProbe = true
	result := whole.play()
	e.known.kinds, e.known.ofGiven = result.kinds, result.goneWithGiven
	if result.err != nil || len(given) == 0 {
		return result.err
	}
	alone := newRun(ctx, e.setup, nil, e.known)
	alone.only = given
	result = alone.play()
	if result.provisioning != nil {
		e.known.ofGiven = slices.Concat(e.known.ofGiven, cause.Subtract(result.provisioning.resources, e.known.ofGiven))
	}
	return result.err
}

// referencesFor plays the further runs that a schedule needs, each only once.
func (e *explorer) referencesFor(ctx context.Context, s schedule) (references, error) {
	known := e.known
	known.peak = e.clean.peak
	var growth schedule
	for _, in := range s {
		switch in.fault {
		case ArriveLate, Edit:
			growth = append(growth, injection{fault: in.fault, target: in.target, call: "rest #1"})
		case DeleteOne:
			if err := e.provisionWithout(ctx, in.target); err != nil {
				return references{}, err
			}
		}
	}
	if growth == nil {
		return known, nil
	}
	// The peak is that of a whole run in which they happen at the quietest moment.
	grown, isKnown := e.grown[growth.String()]
	if !isKnown {
		grown = newRun(ctx, e.setup, growth, e.known).play()
		e.grown[growth.String()] = grown
	}
	known.peak = grown.peak
	return known, grown.err
}

func (e *explorer) provisionWithout(ctx context.Context, label string) error {
	for _, id := range e.setup.objectIDs {
		if _, done := e.known.without[id]; done || !strings.EqualFold(e.setup.label(id), label) {
			continue
		}
		r := newRun(ctx, e.setup, nil, e.known)
		r.only = e.setup.allObjectsWithout(id)
		result := r.play()
		if result.err != nil {
			return result.err
		}
		e.known.without[id] = nil
		if result.provisioning != nil {
			e.known.without[id] = result.provisioning.resources
		}
	}
	return nil
}
