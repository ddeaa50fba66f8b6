package finalize

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Step removes one resource. It runs again on each pass until the whole plan
// is done, so it must be idempotent.
//
// An error of class NotFound from either function means that this step's
// resource is gone. A NotFound from the Kubernetes API does not, since it is
// usually about a Secret; for a step about an object, see [Dependents]. Return
// retry.Wait to wait with a reason of your own. Every other error, and a panic,
// holds the object.
type Step struct {
	// Name appears in conditions, events and metric labels, so it should hold
	// no ID. It is unique in its plan, whatever the letter case, and has at
	// most 63 bytes and no comma. "all" is reserved.
	Name string
	// Delete asks for the resource to be removed. Without Observe, nil means
	// that it is gone.
	Delete func(ctx context.Context) error
	// Observe looks at the resource, before Delete and after it. With Observe,
	// only Absent or NotOurs finishes the step. A step with Observe alone waits
	// for someone else to remove the resource.
	Observe func(ctx context.Context) (Presence, error)
	// BestEffort gives up on the step if it fails, with a Warning event, and
	// goes on. A delete that is under way is still waited for.
	BestEffort bool

	chains [][]Step // Of Independent.
	// ready is the whole of a ready-made step. Check validates it.
	ready func(ctx context.Context, r *run) error
	check func(r *run) error
}

// Presence is what [Step.Observe] sees.
type Presence int

const (
	// Present means that the resource exists, so Delete is called.
	Present Presence = iota
	// Deleting means that it is on its way out, so Delete is not repeated.
	Deleting
	// Absent means that it is gone.
	Absent
	// NotOurs means that it belongs to someone else, and is left alone.
	NotOurs
)

// Independent groups chains of steps that do not depend on each other. Each
// chain runs in order, and one that is blocked does not hold up the others.
// The steps after the group wait for all of it.
func Independent(chains ...[]Step) Step {
	return Step{chains: append([][]Step{}, chains...)}
}

// flatten lists the steps of a plan with its groups opened.
func flatten(steps []Step) (flat []Step) {
	for _, s := range steps {
		if s.chains == nil {
			flat = append(flat, s)
		}
		flat = append(flat, flatten(slices.Concat(s.chains...))...)
	}
	return flat
}

// fold gives the form in which names are compared.
func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func validateStepName(name string) error {
	const maxName = 63
	switch {
	case len(name) > maxName:
		return fmt.Errorf("step name %.63q... is longer than %d bytes", name, maxName)
	case fold(name) == "":
		return fmt.Errorf("step name %q is empty", name)
	case fold(name) == allSteps:
		return fmt.Errorf("step name %q is reserved", name)
	case strings.Contains(name, ","), !utf8.ValidString(name):
		return fmt.Errorf("step name %q has a comma or is not UTF-8", name)
	}
	return nil
}

func (r *run) validate(steps []Step) error {
	seen := map[string]bool{}
	for i, s := range flatten(steps) {
		if fold(s.Name) == "" {
			return fmt.Errorf("step %d has no name", i+1)
		}
		switch err := validateStepName(s.Name); {
		case err != nil:
			return err
		case seen[fold(s.Name)]:
			return fmt.Errorf("two steps are named %q", s.Name)
		case s.BestEffort && !r.recorder.IsSet():
			return fmt.Errorf("step %q is BestEffort: %w", s.Name, errNoRecorder)
		case s.ready != nil:
			if err := s.check(r); err != nil {
				return fmt.Errorf("step %q: %w", s.Name, err)
			}
		case s.Delete == nil && s.Observe == nil:
			return fmt.Errorf("step %q has neither Delete nor Observe", s.Name)
		}
		seen[fold(s.Name)] = true
	}
	return nil
}
