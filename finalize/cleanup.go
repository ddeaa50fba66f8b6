package finalize

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/throttle"
)

// stepSource gives the steps of a cleanup, by one of its two functions. The zero value gives none.
type stepSource struct {
	plan   planFunc
	around aroundFunc
}

// cleanupSpec says which plan to run, and in which setting. Only subject and memory are required.
type cleanupSpec struct {
	subject *subject
	memory  *cleanupMemory
	steps   stepSource
	// progressNames is where the subject stores this plan's progress. Default: under the finalizer.
	progressNames []string
	// inherited is the give-up policy of a related object.
	inherited plan.GiveUpPolicy
	// ignoreNamedSteps says that the subject's abandon annotation is about another plan.
	ignoreNamedSteps bool
	// acceptAnyNames says that it may be about this plan or another, as may that of alsoNamedBy.
	acceptAnyNames bool
	alsoNamedBy    plan.GiveUpPolicy
	// rollback makes a cleanup that never gives up and stores nothing.
	rollback bool
	// kubernetesOnly is that of the plan.Options.
	kubernetesOnly bool

	// parent is the subject's, if it has one. Its pause stops the cleanup too.
	parent *subject
	// users are members whose pause and account count for these, their shared, steps.
	users []*subject
	// beforeDelete is one more look before each Delete. It may be nil.
	beforeDelete func(context.Context) blocker.List
	// quota overrides the subject's own.
	quota string

	slow *slowCalls
	// memberName is the subject's name in a teardown.
	memberName string
}

// cleanup is one pass's work on one plan for one object.
type cleanup struct {
	engine *engine
	spec   cleanupSpec
	giveUp plan.GiveUpPolicy
	// patience is set while the steps run.
	patience *throttle.Patience

	// notesUnfinished says that this is the own plan of a deleting object, whose finalizer someone may remove.
	notesUnfinished bool
	// working is the object of the author's function, in the around form.
	working client.Object

	// complete says that a run has left nothing to do before the release.
	complete  bool
	abandoned []plan.AbandonedStep
	// sawResource and asksKubernetes are those of the plan.Result.
	sawResource, asksKubernetes bool
}

// newCleanup blocks if the subject's give-up policy cannot be used.
func newCleanup(ctx context.Context, spec cleanupSpec) (*cleanup, blocker.List) {
	e := spec.subject.engine
	own, blockers := e.giveUpPolicyOf(ctx, spec.subject.obj)
	if blockers != nil {
		return nil, blockers
	}
	if spec.ignoreNamedSteps {
		own = own.WithoutNamedSteps()
	}
	notesUnfinished := spec.progressNames == nil && object.Deleting(spec.subject.obj)
	if spec.progressNames == nil {
		spec.progressNames = e.spec.finalizer.All()
	}
	inputs := cleanupInputs{object: e.spec.input.Digest(spec.subject.obj), generation: spec.subject.obj.GetGeneration()}
	if spec.parent != nil {
		inputs.parentSpec = spec.parent.engine.spec.input.SpecDigest(spec.parent.obj)
	}
	spec.memory.startPass(clock.Now(ctx), inputs)

	giveUp := own.Inherit(spec.inherited)
	if spec.acceptAnyNames {
		giveUp = giveUp.WithNamedStepsOf(spec.alsoNamedBy)
	}
	if spec.rollback && giveUp.SkipAllCause != "" {
		return nil, blocker.Waiting(blocker.ReasonWaiting, "the deletion policy is retain, so nothing is rolled back")
	}
	if spec.rollback {
		giveUp = plan.GiveUpPolicy{}
	}
	return &cleanup{engine: e, spec: spec, giveUp: giveUp, notesUnfinished: notesUnfinished}, nil
}

// run asks for the steps and runs them.
func (c *cleanup) run(ctx context.Context) blocker.List {
	if blockers := c.waitOutChurn(ctx); blockers != nil {
		return blockers
	}
	c.correctPausedCondition(ctx)
	if c.giveUp.SkipAllCause != "" {
		c.abandonWithoutRunning(ctx)
		return nil
	}
	opts, blockers := c.runOptions(ctx)
	if blockers != nil {
		return blockers
	}
	blockers = c.checkAccounts(ctx)
	if blockers != nil {
		return c.holdOrAbandonAll(ctx, blockers)
	}
	if c.spec.steps.around != nil {
		return c.runAround(ctx, opts)
	}
	authored, blockers := c.callPlan(ctx)
	if blockers != nil {
		return c.holdOrAbandonAll(ctx, blockers)
	}
	return c.bindAndRun(ctx, authored, opts)
}

func (c *cleanup) bindAndRun(ctx context.Context, authored []Step, opts plan.Options) blocker.List {
	steps, blockers := c.bind(authored)
	if blockers != nil {
		return c.holdOrAbandonAll(ctx, blockers)
	}
	if blockers := c.checkNamedSteps(steps); blockers != nil {
		return blockers
	}
	if blockers := c.claimNamedSteps(ctx, steps, opts.Stored); blockers != nil {
		return blockers
	}
	blockers = c.runSteps(ctx, steps, opts)
	return c.mentionUnknownName(steps, blockers)
}

func (c *cleanup) runOptions(ctx context.Context) (plan.Options, blocker.List) {
	obj := c.spec.subject.snapshot().obj
	window, blockers := c.engine.createWindowOf(ctx, obj)
	if blockers != nil {
		return plan.Options{}, blockers
	}
	stored, err := annotation.ReadProgress(obj, c.spec.progressNames)
	if err != nil {
		return plan.Options{}, blocker.Invalid(blocker.ReasonInvalidValue, err)
	}
	return plan.Options{
		Host:           stepHost{cleanup: c},
		Classifier:     c.engine.settings.policy.Classifier,
		Timeout:        c.engine.settings.timeout,
		CreateWindow:   window,
		GiveUp:         c.giveUp,
		Stored:         stored,
		Plain:          c.spec.rollback,
		KubernetesOnly: c.spec.kubernetesOnly,
	}, nil
}

// runSteps believes what the steps found only if the account is still the right
// one afterwards, since the credentials may have changed before they were made.
func (c *cleanup) runSteps(ctx context.Context, steps []plan.Step, opts plan.Options) blocker.List {
	remembered := c.spec.memory
	if c.spec.subject.obj.GetUID() != "" { // A unit test on the fake client should not sleep.
		c.patience = c.engine.settings.waits.Begin(&remembered.refusals, c.quota(ctx), opts.Classifier)
	}
	opts.Memory, opts.Patience = remembered.steps, c.patience
	result := plan.Run(ctx, steps, opts)
	defer c.patience.End(result.Passed)
	c.sawResource, c.asksKubernetes = result.SawResource, result.AsksKubernetes
	for _, failure := range result.Failures {
		c.engine.reporter.StepFailed(failure.Step, failure.Class.String())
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

	blockers, unplanned := opts.CreateWindow.CheckUnplanned(steps, c.giveUp)
	c.abandoned = slices.Concat(result.Abandoned, unplanned)
	c.complete = blockers == nil
	return blockers
}

// noteUnfinished names all if every step is done, since whatever still holds the object may be a resource.
func (c *cleanup) noteUnfinished(ctx context.Context, steps []string) {
	if len(steps) == 0 {
		steps = []string{annotation.AllSteps}
	}
	c.engine.reporter.NoteUnfinished(ctx, c.spec.subject.obj, steps)
}

// correctPausedCondition comes before the first step, which may take minutes,
// and before the plan, which thus gets a version that it can save.
func (c *cleanup) correctPausedCondition(ctx context.Context) {
	if c.engine.conditionIsTrue(c.spec.subject.snapshot().obj, capi.PausedCondition) {
		c.spec.subject.saveRunningCondition(ctx, "the cleanup is running")
	}
}

// abandonWithoutRunning asks for the plan only to name what is left behind.
func (c *cleanup) abandonWithoutRunning(ctx context.Context) {
	steps, blockers := c.planSteps(ctx)
	c.abandoned = plan.AbandonEach(steps, c.giveUp.SkipAllCause)
	if blockers != nil || c.spec.steps.around != nil { // That function might do more than name steps.
		c.abandoned = plan.AbandonUnknown(c.giveUp.SkipAllCause)
	}
	c.complete = true
}

// holdOrAbandonAll is for blockers that concern the whole plan. A policy that
// gives up on any step goes past them, unless they are a shutdown or a typing mistake.
func (c *cleanup) holdOrAbandonAll(ctx context.Context, blockers blocker.List) blocker.List {
	if c.giveUp.AnyStepCause == "" || ctx.Err() != nil || blockers[0].Reason == blocker.ReasonInvalidValue {
		return blockers
	}
	c.abandoned = plan.AbandonUnknown(c.giveUp.AnyStepCause)
	c.complete = true
	return nil
}
