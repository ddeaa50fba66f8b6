package engine

import (
	"cmp"
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/internal/waiting"
)

const (
	// lossesBeforeChurn is how many complete cleanups must lose to a change before the object says so.
	lossesBeforeChurn = 3
	maxChurnDelay     = time.Minute
)

// churn is the record of an object that changes faster than its cleanup runs.
type churn struct {
	losses    int
	message   string
	notBefore time.Time
	// wasRetried says that the last loss was followed by a pass at once.
	wasRetried bool
}

// WaitOutChurn keeps the watch events of the other writer from starting one cleanup after another.
func (c *Cleanup) WaitOutChurn(ctx context.Context) blocker.List {
	record := c.Spec.Memory.churn
	if record == nil || c.GiveUp.CauseForAll() != "" {
		return nil
	}
	remaining := record.notBefore.Sub(clock.Now(ctx))
	if remaining <= 0 {
		return nil
	}
	return blocker.WaitingFor(remaining, blocker.ReasonObjectChanging, record.message)
}

// CountLoss notes that work has been lost to another writer. The first few
// losses merely requeue, and later ones say so. It returns nil if the change
// is to be passed over, because the object gives up on everything.
func (c *Cleanup) CountLoss(ctx context.Context, newer client.Object, requeue blocker.List) blocker.List {
	e, remembered := c.Engine, c.Spec.Memory
	if !e.Pauses.IsActive(newer) { // The next pass reports that.
		return requeue
	}
	if remembered.churn == nil {
		remembered.churn = &churn{}
	}
	record := remembered.churn
	record.losses++
	if record.losses < lossesBeforeChurn {
		return requeue
	}
	if c.GiveUp.CauseForAll() != "" {
		return nil
	}
	// A wait voids the last look at the IDs, which may take longer than the other writer rests. A pass without it may win.
	record.wasRetried = c.lookedAtIDs && !record.wasRetried
	if record.wasRetried {
		return requeue
	}

	delay := cmp.Or(e.Settings.Policy.Poll, waiting.DefaultPoll)
	for range record.losses - lossesBeforeChurn {
		delay = min(2*delay, maxChurnDelay)
	}
	record.message = churnMessage(e.Spec.Input.ChangedPaths(c.Spec.Subject.Obj, newer))
	record.notBefore = clock.Now(ctx).Add(delay)
	return blocker.WaitingFor(delay, blocker.ReasonObjectChanging, record.message)
}

func churnMessage(paths []string) string {
	const maxPaths = 256
	if len(paths) == 0 {
		return "the cleanup is complete, but the object is written so often that the finalizer cannot be removed"
	}
	return "the cleanup is complete, but must run again because the object keeps changing: " + report.Cut(report.JoinFirst(paths, ", "), maxPaths)
}

// pinnedAnnotations are those that even releaseDespiteChanges gives way to.
var pinnedAnnotations = []string{
	capi.PausedAnnotation, capi.MoveAnnotation, capi.ManagedByAnnotation, annotation.DeletionPolicyKey, annotation.AbandonKey,
}

// releaseDespiteChanges leaves behind whatever the newer versions name.
func (c *Cleanup) releaseDespiteChanges(ctx context.Context, abandoned []plan.AbandonedStep) blocker.List {
	e, s := c.Engine, c.Spec.Subject
	if len(abandoned) == 0 {
		e.reportAbandoned(ctx, s.Obj, plan.AbandonUnknown(c.GiveUp.CauseForAll()))
	}
	ended := e.Watches.expectRelease(ctx, s.Obj)
	stored, err := e.Settings.Store.ForceRemoveFinalizer(ctx, s.Obj, e.Spec.Finalizer, pinnedAnnotations, e.releasedRecord(ctx, true), func(live client.Object) bool {
		own, blockers := e.OwnGiveUpPolicy(ctx, live)
		stillGivesUp := blockers == nil && own.Inherit(c.Spec.Inherited).CauseForAll() != ""
		return stillGivesUp && e.Pauses.IsActive(live)
	})
	ended(err)
	if err != nil {
		return e.APIError(removingFinalizer, err)
	}
	return s.endRelease(ctx, stored, true)
}
