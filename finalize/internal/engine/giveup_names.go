package engine

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
)

// A name in the abandon annotation that a plan lacks is a typing mistake, or a
// step of another Finalizer on the same object. So each Finalizer stores the
// names that are its own, and the last one holds the object for any other.

// CheckNamedSteps blocks if an operator has abandoned a step that no plan has.
func (c *Cleanup) CheckNamedSteps(steps []plan.Step) blocker.List {
	err := c.unknownName(steps)
	if err == nil || c.hasOtherFinalizers() {
		return nil
	}
	return blocker.Invalid(blocker.ReasonInvalidValue, err)
}

// claimNamedSteps stores which names are this plan's, for the finalizers that may outlast it.
func (c *Cleanup) claimNamedSteps(ctx context.Context, steps []plan.Step, stored annotation.Progress) blocker.List {
	own := c.GiveUp.NamedStepsIn(steps)
	if len(own) == 0 || slices.Equal(own, stored.Abandoned) || !c.hasOtherFinalizers() {
		return nil
	}
	return c.editProgress(ctx, func(p *annotation.Progress) { p.Abandoned = own })
}

// mentionUnknownName tells an operator, while a step holds the object, of a name that may have been meant for it.
func (c *Cleanup) mentionUnknownName(steps []plan.Step, blockers blocker.List) blocker.List {
	if blockers == nil || blockers[0].Step == "" {
		return blockers
	}
	if err := c.unknownName(steps); err != nil {
		blockers = slices.Clone(blockers)
		blockers[0].Message += "; unless it means a step of another finalizer, " + err.Error()
	}
	return blockers
}

func (c *Cleanup) unknownName(steps []plan.Step) error {
	if c.Spec.AcceptAnyNames || c.GiveUp.NamedSteps == nil {
		return nil
	}
	return c.GiveUp.CheckNamedSteps(steps, c.Spec.Subject.Record.AbandonedSteps())
}

// hasOtherFinalizers leaves out those of the garbage collector.
func (c *Cleanup) hasOtherFinalizers() bool {
	others := c.Engine.Spec.Finalizer.RemovedFrom(c.Spec.Subject.Obj)
	return slices.ContainsFunc(others, func(name string) bool {
		return name != metav1.FinalizerDeleteDependents && name != metav1.FinalizerOrphanDependents
	})
}
