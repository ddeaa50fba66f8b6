package finalize

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
)

// stepTarget is the object that a plan is for, with all that a ready-made step may use.
type stepTarget struct {
	obj         client.Object
	kind        apistore.Kind
	finalizer   apistore.FinalizerNames
	store       *apistore.Store
	hasRecorder bool
	// beforeDelete blocks if the object has been paused meanwhile.
	beforeDelete func(context.Context) blocker.List
	// remainingFor returns what a Dependents step remembers between passes.
	remainingFor func(step string) *remainingDependents
}

// readyMadeStep is a step of the library's own, about Kubernetes objects.
type readyMadeStep interface {
	validate(target stepTarget) error
	// run returns nil once the step is done.
	run(ctx context.Context, target stepTarget) error
}

// bindSteps turns the author's steps into those that package plan runs.
func bindSteps(steps []Step, target stepTarget) []plan.Step {
	bound := make([]plan.Step, len(steps))
	for i, s := range steps {
		bound[i] = bindStep(s, target)
	}
	return bound
}

func bindStep(s Step, target stepTarget) plan.Step {
	if s.chains != nil {
		chains := make([][]plan.Step, len(s.chains))
		for i, chain := range s.chains {
			chains[i] = bindSteps(chain, target)
		}
		return plan.Step{Chains: chains, Invalid: validateGroup(s)}
	}

	bound := plan.Step{
		Name:        s.Name,
		BestEffort:  s.BestEffort,
		Deadline:    s.Deadline,
		Once:        s.Once,
		Delete:      s.Delete,
		Immediate:   s.Immediate,
		OnlySuccess: s.onlySuccess,
		Invalid:     validateStep(s, target),
	}
	if s.Observe != nil {
		bound.Observe = func(ctx context.Context) (plan.Presence, error) {
			presence, err := s.Observe(ctx)
			return plan.Presence(presence), err
		}
	}
	if s.each != nil {
		bound.IDs, bound.DeleteID, bound.ObserveID = s.each.ids, s.each.deleteOne, s.each.observeOne
	}
	if s.readyMade != nil {
		bound.Kubernetes = func(ctx context.Context) error { return s.readyMade.run(ctx, target) }
	}
	return bound
}

func validateGroup(s Step) error {
	if s.Name != "" || s.Delete != nil || s.Observe != nil || s.Immediate || s.BestEffort || s.Once || s.Deadline != 0 {
		return errors.New("a field is set on Independent, where it has no effect: set it on the steps within")
	}
	return nil
}

// validateStep finds the mistakes that depend on the target.
func validateStep(s Step, target stepTarget) error {
	if (s.readyMade != nil || s.each != nil) && (s.Delete != nil || s.Observe != nil) {
		return fmt.Errorf("step %q is ready-made, so its Delete and Observe would never be called", s.Name)
	}
	if s.BestEffort && !target.hasRecorder {
		return fmt.Errorf("step %q is BestEffort: %w", s.Name, errNoRecorder)
	}
	if s.Deadline != 0 && !target.hasRecorder {
		return fmt.Errorf("step %q has a Deadline: %w", s.Name, errNoRecorder)
	}
	if s.readyMade == nil {
		return nil
	}
	if err := s.readyMade.validate(target); err != nil {
		return fmt.Errorf("step %q: %w", s.Name, err)
	}
	return nil
}
