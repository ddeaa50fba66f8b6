package finalize

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/plan"
)

// bindPlan adapts a plan of the author's to the engine. Nil stays nil.
func bindPlan[T client.Object](fn func(context.Context, T) ([]Step, error)) engine.PlanFunc {
	if fn == nil {
		return nil
	}
	return func(ctx context.Context, obj client.Object) (engine.StepsFor, error) {
		return bindResult(fn(ctx, obj.(T)))
	}
}

func bindResult(steps []Step, err error) (engine.StepsFor, error) { return bindLater(steps), err }

func bindLater(steps []Step) engine.StepsFor {
	return func(target engine.Target) []plan.Step { return bindSteps(steps, target) }
}

// bindSteps turns the author's steps into those that package plan runs.
func bindSteps(steps []Step, target engine.Target) []plan.Step {
	bound := make([]plan.Step, len(steps))
	for i, s := range steps {
		bound[i] = bindStep(s, target)
	}
	return bound
}

func bindStep(s Step, target engine.Target) plan.Step {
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
		bound.List = func(context.Context) []plan.Item { return s.each }
	}
	if s.declared != nil {
		declared := s.declared(target)
		bound.Name, bound.List, bound.Declared, bound.Invalid = declared.Name, declared.List, true, cmp.Or(bound.Invalid, declared.Invalid)
	}
	if s.readyMade != nil {
		bound.Kubernetes = func(ctx context.Context) error { return s.readyMade.Run(ctx, target) }
		bound.IsOver = func(ctx context.Context) bool { return s.readyMade.IsOver(ctx, target) }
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
func validateStep(s Step, target engine.Target) error {
	if (s.readyMade != nil || s.each != nil || s.declared != nil) && (s.Delete != nil || s.Observe != nil) {
		return fmt.Errorf("step %q is ready-made, so its Delete and Observe would never be called", s.Name)
	}
	if s.readyMade == nil {
		return nil
	}
	if err := s.readyMade.Validate(target); err != nil {
		return fmt.Errorf("step %q: %w", s.Name, err)
	}
	return nil
}
