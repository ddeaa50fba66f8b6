package plan

import (
	"context"
	"time"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/internal/throttle"
)

// Options are the conditions under which a plan runs.
type Options struct {
	Host       Host
	Classifier errclass.Classifier
	// Patience waits out throttles and blips. It may be nil.
	Patience *throttle.Patience
	// Timeout bounds each call of a step.
	Timeout time.Duration
	GiveUp  GiveUpPolicy
	// Memory is from earlier passes, and Stored from the object.
	Memory Memory
	Stored annotation.Progress
	// Plain makes steps count as if they had no BestEffort, Deadline or Once.
	Plain bool
	// KubernetesOnly leaves out the cloud's steps, for a member that has had its last look.
	KubernetesOnly bool
}

// Host does for a run all that takes a client or shared state.
type Host interface {
	// BeforeLook blocks if the object has been paused, or given an order, meanwhile. It makes no request in most calls.
	BeforeLook(ctx context.Context) blocker.List
	// BeforeDelete is the same, and always asks the cache.
	BeforeDelete(ctx context.Context) blocker.List
	// StepStarted is told of each attempt, so that a slow one can be shown.
	StepStarted(ctx context.Context, step string) (ended func())
	// StoreDone stores that a Once step is done.
	StoreDone(ctx context.Context, step string) blocker.List
	// StoreBlocked stores that a step's deadline runs from now.
	StoreBlocked(ctx context.Context, step string) blocker.List
	// StoreUnblocked stores that it runs no longer.
	StoreUnblocked(ctx context.Context, step string) blocker.List
}

// Result is how far a plan got. It is done if it has no blockers.
type Result struct {
	Blockers  blocker.List
	Abandoned []AbandonedStep
	// Failures has the attempts that failed, whether or not they were then given up.
	Failures []Failure
	// Memory is that of the options, with what this run found. If Learned is set,
	// it is not to be believed until the account has been checked again.
	Memory  Memory
	Learned bool
	// SawResource says that a resource was seen to exist, even if it is gone now. That of a step which is given up does not count.
	SawResource bool
	// TrustsEarlierLook says that an earlier run has made the last look at some ID.
	TrustsEarlierLook bool
	// Passed counts the steps and IDs that the run got past.
	Passed int
	// Unfinished names the steps that are not done. It is nil after a mere poll.
	Unfinished []string
	// AsksKubernetes says that a step is about Kubernetes objects.
	AsksKubernetes bool
}

// Failure is one failed attempt at a step.
type Failure struct {
	Step  string
	Class errclass.Class
}

// Interruption is the error of a step that Host.BeforeDelete has stopped. It
// ends the whole run, and no policy gives up on it.
type Interruption struct{ Blockers blocker.List }

func (i *Interruption) Error() string { return i.Blockers.Message() }

// Interrupt returns an Interruption, or nil if there are no blockers.
func Interrupt(blockers blocker.List) error {
	if blockers == nil {
		return nil
	}
	return &Interruption{Blockers: blockers}
}

func isInterruption(err error) bool {
	_, found := errtree.Find[*Interruption](err)
	return found
}
