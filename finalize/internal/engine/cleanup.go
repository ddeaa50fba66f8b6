package engine

import (
	"cmp"
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/throttle"
)

// StepSource gives the steps of a cleanup, by one of its two functions. The zero value gives none.
type StepSource struct {
	Plan   PlanFunc
	Around aroundFunc
}

// CleanupSpec says which plan to run, and in which setting. Only Subject and Memory are required.
type CleanupSpec struct {
	Subject *Subject
	Memory  *CleanupMemory
	Steps   StepSource
	// ProgressName is where the subject's record has this plan's progress. Default: annotation.OwnPlan.
	ProgressName string
	// Inherited is the give-up policy of a related object.
	Inherited plan.GiveUpPolicy
	// IgnoreNamedSteps says that the subject's abandon annotation is about another plan.
	IgnoreNamedSteps bool
	// AcceptAnyNames says that the subject's abandon annotation may name steps of other plans, as may AlsoNamedBy.
	AcceptAnyNames bool
	AlsoNamedBy    plan.GiveUpPolicy
	// Plain makes a cleanup that stores nothing, and that no release follows.
	Plain bool
	// KubernetesOnly is that of the plan.Options.
	KubernetesOnly bool

	// Parent is the subject's, if it has one. Its pause stops the cleanup too.
	Parent *Subject
	// Users are members whose pause and account count for these, their shared, steps.
	Users []*Subject
	// BeforeDelete is one more look before each Delete. It may be nil.
	BeforeDelete func(context.Context) blocker.List
	// FollowsAnother says that the cloud has served another plan in this pass, which may have used up the burst.
	FollowsAnother bool
	// Quota overrides the subject's own.
	Quota string

	Slow *SlowCalls
	// MemberName is the subject's name in a teardown.
	MemberName string
}

// Cleanup is one pass's work on one plan for one object.
type Cleanup struct {
	Engine *Engine
	Spec   CleanupSpec
	GiveUp plan.GiveUpPolicy
	// patience is set while the plan and the steps run.
	patience *throttle.Patience
	// passed counts the steps and IDs that the run got past, and gotFurther says that those are more than ever.
	passed     int
	gotFurther bool
	// lookedAtIDs says that the run has found IDs of a list to be gone, which the next can skip.
	lookedAtIDs bool

	// notesUnfinished says that this is the own plan of a deleting object, whose finalizer someone may remove.
	notesUnfinished bool
	// tooEarly is set if the plan began so soon after a create with no entry that it may have missed the resource.
	tooEarly blocker.List
	// working is the object of the author's function, in the around form.
	working client.Object

	// Complete says that a run has left nothing to do before the release.
	Complete  bool
	Abandoned []plan.AbandonedStep
	// These are those of the plan.Result.
	SawResource, AsksKubernetes, TrustsEarlierLook bool
}

// NewCleanup blocks if the subject's give-up policy cannot be used, or nobody has meant its resources to go.
func NewCleanup(ctx context.Context, spec CleanupSpec) (*Cleanup, blocker.List) {
	e := spec.Subject.Engine
	giveUp, blockers := spec.Subject.GiveUpPolicy(ctx, spec.Inherited)
	if blockers != nil {
		return nil, blockers
	}
	if spec.IgnoreNamedSteps {
		giveUp = giveUp.WithoutNamedSteps()
	}
	spec.ProgressName = cmp.Or(spec.ProgressName, annotation.OwnPlan)
	notesUnfinished := spec.ProgressName == annotation.OwnPlan && object.Deleting(spec.Subject.Obj)
	inputs := cleanupInputs{Object: e.Spec.Input.Digest(spec.Subject.Obj), generation: spec.Subject.Obj.GetGeneration()}
	if spec.Parent != nil {
		inputs.parentSpec = spec.Parent.Engine.Spec.Input.SpecDigest(spec.Parent.Obj)
	}
	spec.Memory.startPass(clock.Now(ctx), inputs)

	if spec.AcceptAnyNames {
		giveUp = giveUp.WithNamedStepsOf(spec.AlsoNamedBy)
	}
	return &Cleanup{Engine: e, Spec: spec, GiveUp: giveUp, notesUnfinished: notesUnfinished}, nil
}

// Run asks for the steps and runs them.
func (c *Cleanup) Run(ctx context.Context) blocker.List {
	if blockers := c.WaitOutChurn(ctx); blockers != nil {
		return blockers
	}
	noteRun(ctx)
	c.CorrectPausedCondition(ctx)
	if c.GiveUp.LeavesCloudUntouched() {
		c.abandonWithoutRunning(ctx)
		return nil
	}
	if c.Spec.Subject.Unusable != nil {
		return c.Spec.Subject.Unusable
	}
	if blockers := c.takeTurn(ctx); blockers != nil {
		return blockers
	}
	blockers := c.planAndRun(ctx)
	return c.endTurn(ctx, blockers)
}

func (c *Cleanup) planAndRun(ctx context.Context) blocker.List {
	opts := c.runOptions(ctx)
	blockers := c.checkAccounts(ctx)
	if blockers != nil && c.hasNothingToDelete(ctx) {
		c.Complete = true
		return nil
	}
	if blockers != nil {
		return c.holdOrAbandonAll(ctx, blockers)
	}
	if c.Spec.Subject.Obj.GetUID() != "" { // A unit test on the fake client should not sleep.
		c.patience = c.Engine.Settings.Waits.Begin(&c.Spec.Memory.refusals, c.quota(ctx), opts.Classifier)
		c.patience.ServedEarlier = c.Spec.FollowsAnother
		defer func() { c.gotFurther = c.patience.End(c.passed) }()
	}
	if c.Spec.Steps.Around != nil {
		return c.runAround(ctx, opts)
	}
	authored, blockers := c.callPlan(ctx)
	if blockers != nil {
		return c.holdOrAbandonAll(ctx, blockers)
	}
	return c.bindAndRun(ctx, authored, opts)
}

func (c *Cleanup) bindAndRun(ctx context.Context, authored StepsFor, opts plan.Options) blocker.List {
	steps, blockers := c.bind(authored)
	if blockers != nil {
		return c.holdOrAbandonAll(ctx, blockers)
	}
	if blockers := c.CheckNamedSteps(steps); blockers != nil {
		return blockers
	}
	if blockers := c.claimNamedSteps(ctx, steps, opts.Stored); blockers != nil {
		return blockers
	}
	blockers = c.runSteps(ctx, steps, opts)
	return c.mentionUnknownName(steps, blockers)
}

func (c *Cleanup) runOptions(ctx context.Context) plan.Options {
	s := c.Spec.Subject
	record := s.Record
	if latest := s.snapshot().Obj; latest != s.Obj { // An earlier plan of this pass may have stored progress.
		record, _ = c.Engine.RecordOf(ctx, latest)
	}
	c.Engine.Records.BeginWindows(ctx, record)
	c.tooEarly = c.Engine.Records.CheckUnlisted(ctx, clock.Now(ctx), s.Record)
	return plan.Options{
		Host:           stepHost{cleanup: c},
		Classifier:     c.Engine.Settings.Policy.Classifier,
		Timeout:        c.Engine.Settings.Timeout,
		GiveUp:         c.GiveUp,
		Stored:         record.Own.Progress[c.Spec.ProgressName],
		Plain:          c.Spec.Plain,
		KubernetesOnly: c.Spec.KubernetesOnly,
	}
}

// runSteps believes what the steps found only if the account is still the right
// one afterwards, since the credentials may have changed before they were made.
func (c *Cleanup) runSteps(ctx context.Context, steps []plan.Step, opts plan.Options) blocker.List {
	remembered := c.Spec.Memory
	opts.Memory, opts.Patience = remembered.steps, c.patience
	result := plan.Run(ctx, steps, opts)
	c.passed, c.lookedAtIDs = result.Passed, result.Learned
	c.SawResource, c.AsksKubernetes, c.TrustsEarlierLook = result.SawResource, result.AsksKubernetes, result.TrustsEarlierLook
	for _, failure := range result.Failures {
		c.Engine.Reporter.StepFailed(failure.Step, failure.Class.String())
	}

	if c.notesUnfinished && result.Unfinished != nil {
		c.noteUnfinished(ctx, result.Unfinished)
	}

	var wrongAccount blocker.List
	if result.Blockers == nil || result.Learned {
		wrongAccount = c.checkAccounts(ctx)
	}
	if wrongAccount == nil {
		remembered.steps = result.Memory
	} else {
		remembered.steps.VoidLastLook()
	}
	if result.Blockers != nil {
		return result.Blockers
	}
	if wrongAccount != nil {
		return c.holdOrAbandonAll(ctx, wrongAccount)
	}

	if c.tooEarly != nil {
		remembered.steps.VoidLastLook()
		return c.holdOrAbandonAll(ctx, c.tooEarly)
	}
	c.Abandoned, c.Complete = result.Abandoned, true
	return nil
}

// noteUnfinished names all if every step is done, since whatever still holds the object may be a resource.
func (c *Cleanup) noteUnfinished(ctx context.Context, steps []string) {
	if len(steps) == 0 {
		steps = []string{annotation.AllSteps}
	}
	c.Engine.Reporter.NoteUnfinished(ctx, c.Spec.Subject.Obj, steps)
}

// CorrectPausedCondition comes before the first step, which may take minutes,
// and before the plan, which thus gets a version that it can save.
func (c *Cleanup) CorrectPausedCondition(ctx context.Context) {
	if c.Engine.Conditions.IsTrue(c.Spec.Subject.snapshot().Obj, capi.PausedCondition) {
		c.Spec.Subject.saveRunningCondition(ctx, "the cleanup is running")
	}
}

// abandonWithoutRunning asks for the plan only to name what is left behind.
func (c *Cleanup) abandonWithoutRunning(ctx context.Context) {
	steps, blockers := c.PlanSteps(ctx)
	c.Abandoned = plan.AbandonEach(steps, c.GiveUp.SkipAllCause)
	if blockers != nil || c.Spec.Steps.Around != nil { // That function might do more than name steps.
		c.Abandoned = plan.AbandonUnknown(c.GiveUp.SkipAllCause)
	}
	c.Complete = true
}

// holdOrAbandonAll is for blockers that concern the whole plan. A policy that
// gives up on any step goes past them, unless they are a shutdown or a typing mistake.
func (c *Cleanup) holdOrAbandonAll(ctx context.Context, blockers blocker.List) blocker.List {
	if c.GiveUp.AnyStepCause == "" || ctx.Err() != nil || blockers[0].Reason == blocker.ReasonInvalidValue {
		return blockers
	}
	c.Abandoned = plan.AbandonUnknown(c.GiveUp.AnyStepCause)
	c.Complete = true
	return nil
}
