package finalize

import (
	"cmp"
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/throttle"
	"github.com/safedelete/safedelete/internal/waiting"
)

// stepHost is the plan.Host of a cleanup.
type stepHost struct{ cleanup *cleanup }

func (h stepHost) BeforeDelete(ctx context.Context) blocker.List {
	if blockers := h.cleanup.spec.subject.checkStillActive(ctx); blockers != nil {
		return blockers
	}
	blockers := h.cleanup.checkRelatedStillActive(ctx)
	if blockers != nil || h.cleanup.spec.beforeDelete == nil {
		return blockers
	}
	return h.cleanup.spec.beforeDelete(ctx)
}

func (h stepHost) WithinQuota(ctx context.Context, attempt func(context.Context) error) error {
	c := h.cleanup
	return c.engine.settings.throttle.Do(ctx, c.throttledCall(c.quota(ctx)), attempt)
}

func (h stepHost) StepStarted(ctx context.Context, step string) (ended func()) {
	return h.cleanup.spec.slow.watch(ctx, h.cleanup.spec.memberName, step)
}

func (h stepHost) StoreDone(ctx context.Context, step string) blocker.List {
	c := h.cleanup
	if blockers := c.checkAccounts(ctx); blockers != nil {
		return blockers
	}
	return c.editProgress(ctx, func(p *annotation.Progress) { p.SetDone(step) })
}

func (h stepHost) StoreBlocked(ctx context.Context, step string) blocker.List {
	c, now := h.cleanup, clock.Now(ctx)
	return c.editProgress(ctx, func(p *annotation.Progress) { p.SetBlocked(step, now) })
}

func (h stepHost) StoreUnblocked(ctx context.Context, step string) blocker.List {
	return h.cleanup.editProgress(ctx, func(p *annotation.Progress) { p.SetUnblocked(step) })
}

func (c *cleanup) editProgress(ctx context.Context, change func(*annotation.Progress)) blocker.List {
	write, blockers := c.spec.subject.editProgress(ctx, c.spec.progressNames, change)
	if blockers == nil && c.working != nil {
		c.engine.shareRecords(write, c.working)
	}
	return blockers
}

// checkRelatedStillActive looks at a member's parent, or at the users of shared steps.
func (c *cleanup) checkRelatedStillActive(ctx context.Context) blocker.List {
	related := c.spec.users
	if c.spec.parent != nil {
		related = []*subject{c.spec.parent}
	}
	for _, other := range related {
		name := other.engine.spec.kind.Name() + " " + other.obj.GetName()
		blockers := other.checkStillActive(ctx)
		if blockers.IsGone() {
			return blocker.Again(name + " is gone, or has lost its finalizer")
		}
		if blockers != nil {
			return blockers.About(name)
		}
	}
	return nil
}

// checkAccounts blocks if the credentials of the subject, or of a user of its
// shared steps, lead to another account than the one recorded.
func (c *cleanup) checkAccounts(ctx context.Context) blocker.List {
	for _, s := range append([]*subject{c.spec.subject}, c.spec.users...) {
		if !s.engine.checksAccountOf(s.obj) {
			continue
		}
		recorded := s.obj.GetAnnotations()[annotation.AccountKey]
		account, blockers := s.engine.verifiedAccount(ctx, s.obj, func(ctx context.Context, ask func(context.Context) error) error {
			if c.patience.IsServed() {
				return c.patience.Do(ctx, func() error { return ask(ctx) })
			}
			return c.withinQuotaUnlessGivingUp(ctx, "checks of "+recorded, ask)
		})
		if blockers != nil {
			return blockers
		}
		if s == c.spec.subject {
			c.spec.memory.quota = account
		}
	}
	return nil
}

// quota returns what the cloud counts the subject's calls by: its account, or else its namespace.
func (c *cleanup) quota(ctx context.Context) string {
	remembered, obj := c.spec.memory, c.spec.subject.obj
	if c.spec.quota != "" {
		return c.spec.quota
	}
	if remembered.quota == "" && c.engine.spec.account != nil && c.giveUp.SkipAllCause == "" {
		remembered.quota, _ = c.engine.askForAccount(ctx, obj) // With no account recorded, a failure blocks nothing.
	}
	if remembered.quota == "" {
		remembered.quota = obj.GetNamespace()
	}
	return remembered.quota
}

func (c *cleanup) throttledCall(quota string) throttle.Call {
	return c.engine.throttledCall(quota, client.ObjectKeyFromObject(c.spec.subject.obj))
}

// withinQuotaUnlessGivingUp is for calls about the whole plan, whose wait would otherwise be given up on.
func (c *cleanup) withinQuotaUnlessGivingUp(ctx context.Context, quota string, call func(context.Context) error) error {
	if c.giveUp.CauseForAll() != "" {
		return call(ctx)
	}
	return c.engine.settings.throttle.Do(ctx, c.throttledCall(quota), call)
}

func (e *engine) throttledCall(quota string, caller client.ObjectKey) throttle.Call {
	policy := e.settings.policy
	return throttle.Call{
		Quota:      quota,
		Caller:     e.spec.kind.Name() + " " + caller.String(),
		Classifier: policy.Classifier,
		FirstDelay: cmp.Or(policy.Poll, waiting.DefaultPoll),
	}
}
