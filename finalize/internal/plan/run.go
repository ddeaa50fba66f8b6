package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/errtree"
)

// Run runs valid steps in order, from the first, up to one that is blocked.
func Run(ctx context.Context, steps []Step, opts Options) Result {
	r := &runner{opts: opts, memory: opts.Memory.clone()}
	r.isStale = r.memory.expire(clock.Now(ctx))
	if blockers := r.pollDeleting(ctx, steps); blockers != nil {
		return Result{Blockers: blockers, Memory: r.memory, SawResource: true}
	}

	blockers := r.runChain(ctx, steps)
	if blockers == nil {
		blockers = r.lookAtSkipped(ctx)
	}
	if blockers.HasWait() { // A resource may come back meanwhile.
		r.memory.VoidLastLook()
	}
	r.memory.deleting = nil
	if len(r.deleting) == len(blockers) {
		r.memory.deleting = r.deleting
	}

	r.result.Blockers, r.result.Memory, r.result.Passed = blockers, r.memory, r.passedCount
	r.result.Unfinished = []string{}
	for _, s := range Flatten(steps) {
		r.result.AsksKubernetes = r.result.AsksKubernetes || s.Kubernetes != nil
		if !slices.Contains(r.done, s.Name) {
			r.result.Unfinished = append(r.result.Unfinished, s.Name)
		}
	}
	return r.result
}

// runner is the state of one Run.
type runner struct {
	opts   Options
	memory Memory
	// isStale says that the cleanup has stood still, so that no ID is skipped.
	isStale bool

	// done has the names of steps, and passedCount counts IDs too.
	done        []string
	passedCount int
	skipped     []skippedIDs
	// deleting has the steps and IDs whose resources are on their way out.
	deleting    []stepID
	interrupted bool
	// inVain is the time that has gone on the last tries of steps that are given up.
	inVain time.Duration
	result Result
}

func (r *runner) runChain(ctx context.Context, steps []Step) blocker.List {
	for _, s := range steps {
		if blockers := r.runStep(ctx, s); blockers != nil {
			return blockers
		}
	}
	return nil
}

// runGroup gives every chain its turn, whatever blocks the others.
func (r *runner) runGroup(ctx context.Context, chains [][]Step) blocker.List {
	var all blocker.List
	for _, chain := range chains {
		blockers := r.runChain(ctx, chain)
		if r.interrupted {
			return blockers
		}
		all = append(all, blockers...)
	}
	return all
}

// runStep returns nil if the step is done or given up.
func (r *runner) runStep(ctx context.Context, s Step) blocker.List {
	if r.opts.Plain {
		s.BestEffort, s.Deadline, s.Once = false, 0, false
	}
	switch {
	case s.isGroup():
		return r.runGroup(ctx, s.Chains)
	case s.Once && r.opts.Stored.IsDone(s.Name), r.opts.KubernetesOnly && s.Kubernetes == nil:
		r.done = append(r.done, s.Name)
		return nil
	case s.Declared && slices.ContainsFunc(r.result.Abandoned, s.isNamedIn): // The author's own step for it was given up.
		return nil
	}
	sawEarlier, givenUp := r.result.SawResource, len(r.result.Abandoned)
	var blockers blocker.List
	if s.List != nil {
		blockers = r.runList(ctx, s)
	} else {
		blockers = r.conclude(ctx, s, r.try(ctx, s))
	}
	if len(r.result.Abandoned) > givenUp { // What is left behind is seen in every run, and has not come back.
		r.result.SawResource = sawEarlier
	}
	return blockers
}

// try makes one attempt at a step or an ID.
func (r *runner) try(ctx context.Context, s Step) blocker.List {
	if blockers := r.opts.Host.BeforeLook(ctx); blockers != nil {
		r.interrupted = true
		return blockers
	}
	isLastTry, began := r.standingCause(ctx, s) != "", time.Now()
	err := r.attemptWatched(ctx, s, isLastTry)
	if err == nil {
		r.passedCount++
		return nil
	}
	if isLastTry {
		r.inVain += time.Since(began)
	}
	if interruption, found := errtree.Find[*Interruption](err); found {
		r.interrupted = true
		return interruption.Blockers
	}
	if errors.Is(err, errDeleting) {
		r.deleting = append(r.deleting, idOf(s))
	}
	return r.blockedBy(s, err)
}

func (r *runner) attemptWatched(ctx context.Context, s Step, isLastTry bool) error {
	if isLastTry && r.hasTriedInVain() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, briefTry)
		defer cancel()
	}
	ended := r.opts.Host.StepStarted(ctx, s.Name)
	defer ended()
	return r.attempt(ctx, s)
}

// briefTry bounds the last try of a step, once such tries have taken a whole Timeout in vain.
const briefTry = 30 * time.Second

func (r *runner) hasTriedInVain() bool { return r.inVain >= r.opts.Timeout }

func (r *runner) blockedBy(s Step, err error) blocker.List {
	during := DescribeStep(s.Name)
	if s.item.Label != "" {
		during += ": " + s.item.Label
	}
	blockers := blocker.FromError(r.opts.Classifier, blocker.ReasonStepFailed, during, err)
	blockers[0].Step = s.Name
	if blockers[0].IsWaiting() {
		blockers[0].IsOver = s.IsOver
	}
	return blockers
}

// conclude notes that a step is done, or else holds for it or gives up on it.
func (r *runner) conclude(ctx context.Context, s Step, blockers blocker.List) blocker.List {
	if r.interrupted {
		return blockers
	}
	if blockers != nil {
		return r.holdOrGiveUp(ctx, s, blockers)
	}
	log.FromContext(ctx).V(1).Info("Cleanup step is done", "step", s.Name)
	r.done = append(r.done, s.Name)
	if s.Once { // Before the next step, which may make this one impossible.
		return r.opts.Host.StoreDone(ctx, s.Name)
	}
	return r.stopDeadline(ctx, s)
}

// holdOrGiveUp returns nil if it gives up on a blocked step. Only a list of IDs has more than one blocker.
func (r *runner) holdOrGiveUp(ctx context.Context, s Step, blockers blocker.List) blocker.List {
	r.done = slices.DeleteFunc(r.done, func(name string) bool { return name == s.Name }) // After a last look.
	// A shutdown is no reason to give up, and every ID must have one.
	givesUp, cause := ctx.Err() == nil, ""
	for i, b := range blockers {
		blockers[i].Step = s.Name
		if b.IsWaitingForQuota() { // It has not been tried.
			givesUp = false
			continue
		}
		if !b.IsWaiting() {
			r.result.Failures = append(r.result.Failures, Failure{Step: s.Name, Class: r.opts.Classifier.Of(b.Err)})
		}
		cause = r.causeToGiveUp(ctx, s, b)
		givesUp = givesUp && cause != ""
	}
	if givesUp {
		log.FromContext(ctx).Info("Going past a step that is not done", "step", s.Name, "cause", cause, "error", blockers.Err().Error())
		r.result.Abandoned = append(r.result.Abandoned, AbandonedStep{Step: s.Name, Cause: cause})
		return nil
	}

	failed := r.startDeadline(ctx, s, blockers)
	if failed.IsGone() {
		r.interrupted = true
		return failed
	}
	return append(blockers, failed...)
}

// DescribeStep names a step in a message.
func DescribeStep(name string) string { return fmt.Sprintf("step %q", name) }
