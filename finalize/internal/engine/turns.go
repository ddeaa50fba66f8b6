package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/clock"
)

// A cleanup that the cloud has refused stands in line with the others of its quota. A turn is a whole run.

// refusal is how a cleanup came to stand in line.
type refusal struct {
	at   time.Time
	said blocker.Blocker
}

// RefusedAt is zero unless the cleanup stands in line.
func (m *CleanupMemory) RefusedAt() time.Time {
	if m.refusal == nil {
		return time.Time{}
	}
	return m.refusal.at
}

// WaitForTurn blocks if a run would only be told to wait, which spares its caller the reads before one.
func (m *CleanupMemory) WaitForTurn(ctx context.Context) blocker.List {
	if m.refusal == nil {
		return nil
	}
	return m.refusal.repeat(m.place.Wait(clock.Now(ctx)))
}

// repeat says the same as the refusal did, so that waiting causes no write.
func (r *refusal) repeat(wait time.Duration) blocker.List {
	if wait == 0 {
		return nil
	}
	return r.said.Repeat(wait)
}

// takeTurn lets an order to give up go first.
func (c *Cleanup) takeTurn(ctx context.Context) blocker.List {
	refused := c.Spec.Memory.refusal
	if refused == nil || c.GiveUp.CauseForAll() != "" || c.GiveUp.NamedSteps != nil {
		return nil
	}
	wait := c.Spec.Memory.place.TakeTurn(clock.Now(ctx))
	if c.Spec.FollowsAnother { // The pass has waited for a turn already, and the other plan may have taken that.
		return nil
	}
	return refused.repeat(wait)
}

// endTurn takes in how a run has ended. To a refusal it adds the delay of the line.
func (c *Cleanup) endTurn(ctx context.Context, blockers blocker.List) blocker.List {
	remembered, obj, now := c.Spec.Memory, c.Spec.Subject.Obj, clock.Now(ctx)
	remembered.refusal = nil
	i := slices.IndexFunc(blockers, blocker.Blocker.IsRefusedByCloud)
	if i < 0 || obj.GetUID() == "" || c.Spec.Plain {
		if remembered.place != nil && c.wasServed(blockers) {
			remembered.place.Served(now)
			remembered.place = nil
		}
		return blockers
	}
	name := c.Engine.Spec.kindName + " " + client.ObjectKeyFromObject(obj).String() + " " + c.Spec.ProgressName
	caller := c.Engine.Settings.Throttle.Caller(cmp.Or(c.Spec.Quota, remembered.Quota, obj.GetNamespace()), name)
	hint, _ := c.Engine.Settings.Policy.Classifier.RetryAfter(blockers[i].Err)
	blockers[i].StandInLine(caller, caller.Refused(now, hint, c.gotFurther))
	remembered.refusal, remembered.place = &refusal{at: now, said: blockers.Summary()}, &caller
	return blockers
}

// wasServed is false of a mere failure. If that ended a place in line, refusals and failures by turns would never back off.
func (c *Cleanup) wasServed(blockers blocker.List) bool {
	return blockers == nil || blockers.IsGone() || blockers.HasWait() || c.gotFurther
}

// quota returns what the cloud counts the subject's calls by: its account, or else its namespace.
func (c *Cleanup) quota(ctx context.Context) string {
	remembered, obj := c.Spec.Memory, c.Spec.Subject.Obj
	if c.Spec.Quota != "" {
		return c.Spec.Quota
	}
	if remembered.Quota == "" && c.Engine.Spec.Account != nil && c.GiveUp.SkipAllCause == "" {
		remembered.Quota, _ = c.Engine.askForAccount(ctx, obj) // With no account recorded, a failure blocks nothing.
	}
	if remembered.Quota == "" {
		remembered.Quota = obj.GetNamespace()
	}
	return remembered.Quota
}
