package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
)

// No entry of the record is passed over, whatever the author's plan has.

// declaredResource is a sort of resource that the author has declared.
type declaredResource interface {
	// Name is normalized.
	Name() string
	// Await returns a step that deletes nothing, and waits until the target has no resource of the sort.
	Await(target Target) plan.Step
}

// Declare adds a sort of resource, at set-up.
func (e *Engine) Declare(resource declaredResource) error {
	if slices.Contains(e.declaredNames, resource.Name()) {
		return fmt.Errorf("the name %q is declared already", resource.Name())
	}
	e.declared, e.declaredNames = append(e.declared, resource), append(e.declaredNames, resource.Name())
	return nil
}

// stepsForTheRest returns the steps that follow the subject's own plan, for what that was not handed.
func (c *Cleanup) stepsForTheRest(planned []plan.Step, target Target) []plan.Step {
	if c.Spec.ProgressName != annotation.OwnPlan || c.Spec.Plain {
		return nil
	}
	stepNamed := map[string]plan.Step{}
	for _, step := range plan.Flatten(planned) {
		stepNamed[annotation.Normalize(step.Name)] = step
	}
	var rest []plan.Step
	for _, resource := range c.Engine.declared {
		if !stepNamed[resource.Name()].Declared {
			rest = append(rest, resource.Await(target))
		}
	}
	for _, entry := range target.Record.Own.Entries {
		_, hasStep := stepNamed[entry.Name]
		isCovered := hasStep && entry.Key == "" && entry.Locator == "" || entry.State == annotation.Refused
		isNamed := slices.ContainsFunc(rest, func(step plan.Step) bool { return step.Name == entry.Name })
		if !isCovered && !isNamed && !slices.Contains(c.Engine.declaredNames, entry.Name) {
			rest = append(rest, undeclaredStep(entry, target))
		}
	}
	return rest
}

// undeclaredStep holds for an entry that an earlier version of the controller has made.
func undeclaredStep(entry annotation.Entry, target Target) plan.Step {
	message := "the record has this resource, and the controller no longer declares its sort; delete it by hand, and run: " +
		annotation.Command(target.Record.Object, annotation.AbandonKey, entry.Name)
	observe := func(context.Context) (plan.Presence, error) {
		return plan.Present, blocker.Invalid(blocker.ReasonInvalidPlan, errors.New(message)).ErrWithMessage()
	}
	return plan.Step{Name: entry.Name, List: func(context.Context) []plan.Item { return []plan.Item{{Label: entry.Label(), Observe: observe}} }}
}

// hasNothingToDelete reports whether the plan is only of declared resources, none of which was ever made.
// Credentials that do not work, or are for another account, then hold nothing.
func (c *Cleanup) hasNothingToDelete(ctx context.Context) bool {
	if c.Spec.Steps.Plan == nil || c.Spec.ProgressName != annotation.OwnPlan || !c.Spec.Subject.Record.Own.ProvesNothingMade(c.Engine.declaredNames) {
		return false
	}
	steps, blockers := c.PlanSteps(ctx)
	return blockers == nil && !slices.ContainsFunc(plan.Flatten(steps), func(step plan.Step) bool { return !step.Declared })
}
