package engine

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/finalize/internal/telemetry"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
)

// GiveUpPolicyOf says how far obj's annotations, its own policy field and
// Config.Deadline let its cleanup give up.
func (e *Engine) GiveUpPolicyOf(ctx context.Context, obj client.Object) (plan.GiveUpPolicy, blocker.List) {
	if err := annotation.CheckKeys(obj); err != nil {
		return plan.GiveUpPolicy{}, blocker.Invalid(blocker.ReasonInvalidValue, err)
	}
	retain, err := e.isRetained(obj)
	if err != nil {
		return plan.GiveUpPolicy{}, blocker.Invalid(blocker.ReasonInvalidValue, err)
	}
	abandon, err := annotation.ReadAbandon(obj)
	if err != nil {
		return plan.GiveUpPolicy{}, blocker.Invalid(blocker.ReasonInvalidValue, err)
	}

	policy := plan.GiveUpPolicy{NamedSteps: abandon.Steps}
	if retain {
		policy.SkipAllCause = plan.CauseRetain
	}
	if abandon.All {
		policy.AnyStepCause = plan.CauseAbandon
	} else if e.isPastDeadline(ctx, obj) {
		policy.AnyStepCause = plan.CauseDeadline
	}
	return policy, nil
}

// isRetained reports whether the annotation or Config.DeletionPolicy says retain.
func (e *Engine) isRetained(obj client.Object) (bool, error) {
	byAnnotation, err := annotation.ReadRetain(obj)
	if err != nil || e.Spec.DeletionPolicy == nil {
		return byAnnotation, err
	}
	byField, err := annotation.ParseRetain(e.Spec.DeletionPolicy(obj))
	return byAnnotation || byField, err
}

func (e *Engine) isPastDeadline(ctx context.Context, obj client.Object) bool {
	if e.Settings.Deadline == 0 || !object.Deleting(obj) {
		return false
	}
	return clock.Now(ctx).Sub(obj.GetDeletionTimestamp().Time) >= e.Settings.Deadline
}

// reportAbandoned tells people what the release of obj leaves behind, if anything.
func (e *Engine) reportAbandoned(ctx context.Context, obj client.Object, abandoned []plan.AbandonedStep) {
	if len(abandoned) == 0 {
		return
	}
	steps := make([]telemetry.AbandonedStep, len(abandoned))
	for i, step := range abandoned {
		steps[i] = telemetry.AbandonedStep(step)
	}
	var token string
	// A corrupt record has no token to name, and a copy's is not its own.
	if record, _ := e.RecordOf(ctx, obj); len(e.declared) > 0 || len(record.Unlisted) > 0 {
		token = record.Token
	}
	e.Reporter.Abandoned(ctx, obj, steps, token)
}
