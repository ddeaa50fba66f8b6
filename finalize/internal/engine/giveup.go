package engine

import (
	"cmp"
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/finalize/internal/telemetry"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

// GiveUpPolicy says how far the subject's cleanup may give up, with what it inherits
// from a related object. It blocks unless someone has meant the resources to go.
func (s *Subject) GiveUpPolicy(ctx context.Context, inherited plan.GiveUpPolicy) (plan.GiveUpPolicy, blocker.List) {
	e := s.Engine
	own, blockers := e.OwnGiveUpPolicy(ctx, s.Obj)
	if blockers != nil {
		return own, blockers
	}
	policies, _ := e.policiesOf(s.Obj)
	return decideIntent(e.IdentityOf(s.Obj), doubts{
		copied:         asCopy(s.Unusable),
		deletedCRD:     cmp.Or(s.Record.Own.DeletedCRD, s.crds.deleted),
		crdsUnknown:    s.crds.failure,
		parentGone:     s.ParentGone,
		leftBehind:     s.Record.Own.ClusterPaused && s.snapshot().pause == pause.ClusterMissing,
		retainVanished: policies.HasVanished(s.Record.Own.Retained),
	}, own.Inherit(inherited))
}

// OwnGiveUpPolicy is what obj's annotations, its own policy field and Config.Deadline say.
func (e *Engine) OwnGiveUpPolicy(ctx context.Context, obj client.Object) (plan.GiveUpPolicy, blocker.List) {
	if err := annotation.CheckKeys(obj); err != nil {
		return plan.GiveUpPolicy{}, blocker.Invalid(blocker.ReasonInvalidValue, err)
	}
	policies, err := e.policiesOf(obj)
	if err != nil {
		return plan.GiveUpPolicy{}, blocker.Invalid(blocker.ReasonInvalidValue, err)
	}
	abandon, err := annotation.ReadAbandon(obj)
	if err != nil {
		return plan.GiveUpPolicy{}, blocker.Invalid(blocker.ReasonInvalidValue, err)
	}

	policy := plan.GiveUpPolicy{NamedSteps: abandon.Steps, Destroy: policies.Has(annotation.Destroy)}
	if policies.Has(annotation.Retain) {
		policy.SkipAllCause = plan.CauseRetain
	}
	if abandon.All {
		policy.AnyStepCause = plan.CauseAbandon
	} else if e.IsPastDeadline(ctx, obj) {
		policy.AnyStepCause = plan.CauseDeadline
	}
	return policy, nil
}

// policiesOf reads the deletion policy from the annotation, and from Config.DeletionPolicy.
func (e *Engine) policiesOf(obj client.Object) (annotation.Policies, error) {
	return annotation.ReadPolicies(obj, e.policyField(obj))
}

func (e *Engine) policyField(obj client.Object) string {
	if e.Spec.DeletionPolicy == nil {
		return ""
	}
	return e.Spec.DeletionPolicy(obj)
}

// IsRetained reports whether obj says so now.
func (e *Engine) IsRetained(obj client.Object) bool {
	policies, _ := e.policiesOf(obj)
	return policies.Has(annotation.Retain)
}

// IsOrWasRetained is also true of a retain that has vanished, and was not withdrawn.
func (e *Engine) IsOrWasRetained(ctx context.Context, obj client.Object) bool {
	record, _ := e.RecordOf(ctx, obj)
	policies, _ := e.policiesOf(obj)
	return policies.Noted(record.Own.Retained) != ""
}

// orders are all that people say to a cleanup, as text.
type orders struct{ policy, policyField, abandon string }

func (e *Engine) ordersOn(obj client.Object) orders {
	annotations := obj.GetAnnotations()
	return orders{policy: annotations[annotation.DeletionPolicyKey], policyField: e.policyField(obj), abandon: annotations[annotation.AbandonKey]}
}

// IsPastDeadline counts from the deletion or, if that has been paused since, from the end of the pause.
func (e *Engine) IsPastDeadline(ctx context.Context, obj client.Object) bool {
	if e.Settings.Deadline == 0 || !object.Deleting(obj) {
		return false
	}
	record, _ := e.RecordOf(ctx, obj)
	since, wasPaused := record.Own.Progress[annotation.OwnPlan].BlockedSince(annotation.AllSteps)
	if !wasPaused {
		since = obj.GetDeletionTimestamp().Time
	}
	return clock.Now(ctx).Sub(since) >= e.Settings.Deadline
}

// restartDeadlines is for the end of a pause, in which no step has had its chance.
func (e *Engine) restartDeadlines(own *annotation.Part, now time.Time) {
	for name, progress := range own.Progress {
		progress.Blocked = nil
		own.SetProgress(name, progress)
	}
	if e.Settings.Deadline != 0 {
		progress := own.Progress[annotation.OwnPlan]
		progress.SetBlocked(annotation.AllSteps, now)
		own.SetProgress(annotation.OwnPlan, progress)
	}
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
