package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
)

// The causes of giving up, as events and metrics name them.
const (
	CauseRetain     = "retain"
	CauseAbandon    = "abandon"
	CauseDeadline   = "deadline"
	CauseBestEffort = "best-effort"
	CauseForced     = "forced"
)

// AbandonedStep is a step that was given up. Its resource may be left behind.
type AbandonedStep struct{ Step, Cause string }

// GiveUpPolicy says how far a cleanup may give up. The zero value says not at all.
type GiveUpPolicy struct {
	// SkipAllCause is the cause for leaving the cloud untouched, if there is one.
	SkipAllCause string
	// AnyStepCause is the cause for going past every step that is not done, if there is one.
	AnyStepCause string
	// Destroy says that the resources are to go even if the deletion may not have been meant.
	Destroy bool
	// NamedSteps are those that an operator has abandoned, by normalized name.
	NamedSteps []string
}

// LeavesCloudUntouched reports whether no step may run, as under retain.
func (p GiveUpPolicy) LeavesCloudUntouched() bool { return p.SkipAllCause != "" }

// CauseForAll returns the cause for giving up on the whole plan, or "" if there is none.
func (p GiveUpPolicy) CauseForAll() string { return cmp.Or(p.SkipAllCause, p.AnyStepCause) }

// Inherit adds the policy of a related object, less its named steps, which
// are about that object's own plan.
func (p GiveUpPolicy) Inherit(other GiveUpPolicy) GiveUpPolicy {
	p.SkipAllCause = cmp.Or(p.SkipAllCause, other.SkipAllCause)
	p.AnyStepCause = cmp.Or(p.AnyStepCause, other.AnyStepCause)
	p.Destroy = p.Destroy || other.Destroy
	return p
}

// WithoutNamedSteps returns what a related object's plan may inherit.
func (p GiveUpPolicy) WithoutNamedSteps() GiveUpPolicy { return GiveUpPolicy{}.Inherit(p) }

// WithNamedStepsOf adds the named steps of an object that this plan also serves.
func (p GiveUpPolicy) WithNamedStepsOf(other GiveUpPolicy) GiveUpPolicy {
	p.NamedSteps = slices.Concat(p.NamedSteps, other.NamedSteps)
	return p
}

// NamedStepsIn returns the plan's steps that the policy names.
func (p GiveUpPolicy) NamedStepsIn(steps []Step) []string {
	if p.NamedSteps == nil {
		return nil
	}
	return slices.DeleteFunc(normalizedNames(steps), func(name string) bool { return !slices.Contains(p.NamedSteps, name) })
}

// CheckNamedSteps returns an error if the policy names a step that the plan lacks, and no other plan has claimed.
func (p GiveUpPolicy) CheckNamedSteps(steps []Step, claimed []string) error {
	known := normalizedNames(steps)
	for _, name := range p.NamedSteps {
		if !slices.Contains(known, name) && !slices.Contains(claimed, name) {
			return fmt.Errorf("the annotation %s names %.80q: want %q or one of %q", annotation.AbandonKey, name, annotation.AllSteps, known)
		}
	}
	return nil
}

// CauseFor returns the cause for going past a step that is not done, or "" if there is none.
func (p GiveUpPolicy) CauseFor(step string) string {
	if slices.Contains(p.NamedSteps, annotation.Normalize(step)) {
		return CauseAbandon
	}
	return p.AnyStepCause
}

// AbandonEach gives up on every step of a plan.
func AbandonEach(steps []Step, cause string) []AbandonedStep {
	var abandoned []AbandonedStep
	for _, s := range Flatten(steps) {
		if !slices.ContainsFunc(abandoned, s.isNamedIn) {
			abandoned = append(abandoned, AbandonedStep{Step: s.Name, Cause: cause})
		}
	}
	return abandoned
}

// AbandonUnknown gives up on a plan whose steps cannot be named.
func AbandonUnknown(cause string) []AbandonedStep {
	return []AbandonedStep{{Step: annotation.AllSteps, Cause: cause}}
}
