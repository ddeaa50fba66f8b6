// Package plan runs the steps of a cleanup, and says how far they got. It has
// no Kubernetes client and counts no metric.
package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
)

// Presence is finalize.Presence.
type Presence int

// The values of Presence, in the order of finalize's.
const (
	Present Presence = iota
	Deleting
	Absent
	NotOurs
)

// Step is a finalize.Step that is bound to one object. It is one of four
// things: a cloud step, a list of IDs, a Kubernetes step or a group.
type Step struct {
	Name       string
	BestEffort bool
	Deadline   time.Duration
	Once       bool

	// Delete and Observe make a cloud step.
	Delete  func(context.Context) error
	Observe func(context.Context) (Presence, error)

	// Immediate makes a nil from Delete mean that the resource is gone.
	Immediate bool
	// OnlySuccess makes a NotFound from Delete an error like any other.
	OnlySuccess bool

	// List makes a step of several resources. It may be called more than once in a run.
	List func(context.Context) []Item
	item Item // Of the one that Delete deletes.

	// Declared says that the list is that of the declared resource of this name.
	Declared bool

	// Kubernetes is the whole of a step about Kubernetes objects. Only nil finishes it.
	Kubernetes func(context.Context) error
	// IsOver goes with Kubernetes. It reports, by reads alone, whether the last attempt no longer needs to wait.
	IsOver func(context.Context) bool

	// Chains make a group. They do not depend on each other.
	Chains [][]Step

	// Invalid is what was found wrong with the step when it was bound, if anything.
	Invalid error
}

// Item is one resource of a list. Either function may be nil.
type Item struct {
	// ID means the same resource in every run. Label names it in messages, and may be empty.
	ID, Label string
	Delete    func(context.Context) error
	Observe   func(context.Context) (Presence, error)
}

func (s Step) isGroup() bool { return s.Chains != nil }

func (s Step) isNamedIn(abandoned AbandonedStep) bool {
	return annotation.Normalize(s.Name) == annotation.Normalize(abandoned.Step)
}

// Flatten lists the steps of a plan with its groups opened.
func Flatten(steps []Step) []Step {
	var flat []Step
	for _, s := range steps {
		if s.isGroup() {
			flat = append(flat, Flatten(slices.Concat(s.Chains...))...)
		} else {
			flat = append(flat, s)
		}
	}
	return flat
}

// normalizedNames lists the names of a plan's steps, in order.
func normalizedNames(steps []Step) []string {
	var names []string
	for _, s := range Flatten(steps) {
		if name := annotation.Normalize(s.Name); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// ValidateStepName returns an error if name cannot appear in annotations and metrics.
func ValidateStepName(name string) error {
	const maxName = 63
	switch {
	case len(name) > maxName:
		return fmt.Errorf("step name %.63q... is longer than %d bytes", name, maxName)
	case annotation.Normalize(name) == "":
		return fmt.Errorf("step name %q is empty", name)
	case annotation.Normalize(name) == annotation.AllSteps:
		return fmt.Errorf("step name %q is reserved", name)
	case strings.Contains(name, ","), !utf8.ValidString(name):
		return fmt.Errorf("step name %q has a comma or is not UTF-8", name)
	}
	return nil
}

// Validate returns the first thing that is wrong with a plan.
func Validate(steps []Step) error {
	if err := validateGroups(steps); err != nil {
		return err
	}
	seen := map[string]bool{}
	for i, s := range Flatten(steps) {
		name := annotation.Normalize(s.Name)
		if name == "" {
			return fmt.Errorf("step %d has no name", i+1)
		}
		if err := ValidateStepName(s.Name); err != nil {
			return err
		}
		switch {
		case seen[name]:
			return fmt.Errorf("two steps are named %q", s.Name)
		case s.Deadline != 0 && s.Deadline < time.Millisecond:
			return fmt.Errorf("step %q has the Deadline %v: it must not be negative, and needs a unit, as in 10*time.Minute", s.Name, s.Deadline)
		case s.Invalid != nil:
			return s.Invalid
		case s.Delete == nil && s.Observe == nil && s.Kubernetes == nil && s.List == nil:
			return fmt.Errorf("step %q has neither Delete nor Observe", s.Name)
		}
		seen[name] = true
	}
	return nil
}

func validateGroups(steps []Step) error {
	for _, s := range steps {
		if s.isGroup() && s.Invalid != nil {
			return s.Invalid
		}
		if err := validateGroups(slices.Concat(s.Chains...)); err != nil {
			return err
		}
	}
	return nil
}
