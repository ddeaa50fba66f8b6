package annotation

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// OwnPlan is the name under which an object keeps the progress of its own plan.
const OwnPlan = "own"

// maxHeld bounds the size of the annotation. Beyond it, a record holds every dependency.
const (
	maxHeld         = 100
	everyDependency = "*"
)

// Progress is what must outlive a restart of one plan's cleanup.
type Progress struct {
	// Done has the Once steps that are done, by normalized name.
	Done []string `json:"done,omitempty"`
	// Blocked has since when each step with a deadline has been blocked.
	Blocked map[string]time.Time `json:"blocked,omitempty"`
	// Holds has, on a parent, the dependencies that its released members used:
	// "namespace/name", by the finalizer of the Hold.
	Holds map[string][]string `json:"holds,omitempty"`
	// Abandoned has the names in the abandon annotation that are this finalizer's steps.
	Abandoned []string `json:"abandoned,omitempty"`
}

// IsZero reports whether there is nothing to store.
func (p Progress) IsZero() bool { return len(p.Done)+len(p.Blocked)+len(p.Holds)+len(p.Abandoned) == 0 }

// IsDone reports whether a Once step is done.
func (p Progress) IsDone(step string) bool { return slices.Contains(p.Done, Normalize(step)) }

// SetDone notes that a Once step is done.
func (p *Progress) SetDone(step string) {
	if !p.IsDone(step) {
		p.Done = append(p.Done, Normalize(step))
	}
}

// BlockedSince returns when a step was first blocked, if it has been.
func (p Progress) BlockedSince(step string) (time.Time, bool) {
	since, found := p.Blocked[Normalize(step)]
	return since, found
}

// SetBlocked notes when a step was first blocked, unless that is known.
func (p *Progress) SetBlocked(step string, now time.Time) {
	if _, found := p.BlockedSince(step); found {
		return
	}
	if p.Blocked == nil {
		p.Blocked = map[string]time.Time{}
	}
	p.Blocked[Normalize(step)] = now.UTC()
}

// SetUnblocked notes that a step is no longer blocked.
func (p *Progress) SetUnblocked(step string) { delete(p.Blocked, Normalize(step)) }

// IsHeld reports whether the record holds a dependency.
func (p Progress) IsHeld(hold string, dependency types.NamespacedName) bool {
	return slices.Contains(p.Holds[hold], dependency.String()) || slices.Contains(p.Holds[hold], everyDependency)
}

// SetHeld makes the record hold a dependency.
func (p *Progress) SetHeld(hold string, dependency types.NamespacedName) {
	if p.IsHeld(hold, dependency) {
		return
	}
	if p.Holds == nil {
		p.Holds = map[string][]string{}
	}
	p.Holds[hold] = append(p.Holds[hold], dependency.String())
	if len(p.Holds[hold]) > maxHeld {
		p.Holds[hold] = []string{everyDependency}
	}
}

func (p Progress) clone() Progress {
	holds := maps.Clone(p.Holds)
	for hold, dependencies := range holds {
		holds[hold] = slices.Clone(dependencies)
	}
	return Progress{Done: slices.Clone(p.Done), Blocked: maps.Clone(p.Blocked), Holds: holds, Abandoned: slices.Clone(p.Abandoned)}
}

func (p Progress) validate() error {
	for step, since := range p.Blocked {
		if since.IsZero() { // Every deadline would have passed.
			return fmt.Errorf("the step %.80q is blocked since no time", step)
		}
	}
	return nil
}
