package engine

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/object"
)

// planning names the call of the author's plan in messages.
const planning = "planning the cleanup"

// Target is the object that a plan is for, with all that a ready-made step may use.
type Target struct {
	Obj       client.Object
	Engine    *Engine
	Record    Record
	Kind      apistore.Kind
	Finalizer apistore.FinalizerNames
	Store     *apistore.Store
	// BeforeDelete blocks if the object has been paused meanwhile.
	BeforeDelete func(context.Context) blocker.List
	// RemainingFor returns what a Dependents step remembers between passes.
	RemainingFor func(step string) *RemainingDependents
}

// StepsFor binds the author's steps to a target.
type StepsFor func(Target) []plan.Step

// RemainingDependents is what the last full list showed.
type RemainingDependents struct {
	step  string
	First []client.ObjectKey // As many as a message names.
	More  int
}

// PlanSteps calls the author's plan, and validates what it returns.
func (c *Cleanup) PlanSteps(ctx context.Context) ([]plan.Step, blocker.List) {
	authored, blockers := c.callPlan(ctx)
	if blockers != nil {
		return nil, blockers
	}
	return c.bind(authored)
}

func (c *Cleanup) callPlan(ctx context.Context) (StepsFor, blocker.List) {
	if c.Spec.Steps.Plan == nil {
		return nil, nil
	}
	e, obj := c.Engine, c.Spec.Subject.newestWithSameInput()
	ended := c.Spec.Slow.watch(ctx, c.Spec.MemberName, "")
	defer ended()
	var authored StepsFor
	err := c.patience.DoMaybeFree(ctx, func() (err error) {
		authored, err = plan.CallValue(ctx, e.Settings.Timeout, func(ctx context.Context) (StepsFor, error) {
			return c.Spec.Steps.Plan(ctx, object.Copy(obj))
		})
		return err
	})
	if err != nil {
		return nil, e.BlockedBy(blocker.ReasonPlanFailed, planning, err)
	}
	return authored, nil
}

// bind turns the author's steps into valid ones for package plan.
func (c *Cleanup) bind(authored StepsFor) ([]plan.Step, blocker.List) {
	e := c.Engine
	target := Target{
		Engine:       e,
		Record:       c.Spec.Subject.Record,
		Obj:          c.Spec.Subject.newestWithSameInput(),
		Kind:         e.Spec.Kind,
		Finalizer:    e.Spec.Finalizer,
		Store:        e.Settings.Store,
		BeforeDelete: stepHost{cleanup: c}.BeforeDelete,
		RemainingFor: c.Spec.Memory.remainingFor,
	}
	var steps []plan.Step
	if authored != nil {
		steps = authored(target)
	}
	if err := plan.Validate(steps); err != nil {
		return nil, blocker.Invalid(blocker.ReasonInvalidPlan, err)
	}
	rest := c.stepsForTheRest(steps, target)
	for _, step := range rest {
		if step.Invalid != nil {
			return nil, blocker.Invalid(blocker.ReasonInvalidPlan, step.Invalid)
		}
	}
	return append(steps, rest...), nil
}
