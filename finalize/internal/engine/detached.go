package engine

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/retry"
)

// RunDetached runs steps that belong to no object, for an author's unit test. It never gives up on one.
func RunDetached(ctx context.Context, policy retry.Policy, authored StepsFor) (reconcile.Result, error) {
	steps := authored(Target{})
	if err := plan.Validate(steps); err != nil {
		return reconcile.Result{}, err
	}
	blockers := plan.Run(ctx, steps, plan.Options{Host: noHost{}, Classifier: policy.Classifier, Timeout: time.Hour, Plain: true}).Blockers
	if blockers == nil {
		return reconcile.Result{}, nil
	}
	next := blockers.Requeue(policy)
	if next.After > 0 {
		return reconcile.Result{RequeueAfter: next.After}, nil
	}
	return reconcile.Result{}, next.Failures
}

// noHost has no object that could be paused, or store anything.
type noHost struct{}

func (noHost) BeforeLook(context.Context) blocker.List             { return nil }
func (noHost) BeforeDelete(context.Context) blocker.List           { return nil }
func (noHost) StepStarted(context.Context, string) (ended func())  { return func() {} }
func (noHost) StoreDone(context.Context, string) blocker.List      { return nil }
func (noHost) StoreBlocked(context.Context, string) blocker.List   { return nil }
func (noHost) StoreUnblocked(context.Context, string) blocker.List { return nil }
