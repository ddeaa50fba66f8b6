package finalize

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/pause"
	"github.com/safedelete/safedelete/retry"
)

// keeper keeps one finalizer on one kind of object. Its methods are the stages
// of a pass, which the exported types put together.
type keeper struct {
	store
	kind        kind
	plan        func(context.Context, client.Object) ([]Step, error)
	conditions  func(client.Object) *[]metav1.Condition // May be nil.
	pause       *pause.Checker
	policy      retry.Policy
	timeout     time.Duration
	hasSiblings bool
	samePass    bool
	recorder    report.Recorder
	holds       []*Hold

	createWindow, deadline time.Duration
	account                func(context.Context, client.Object) (string, error) // May be nil.
	deletionPolicy         func(client.Object) string                           // May be nil.
}

// admit proceeds if obj, which is not deleting, is not paused.
func (k *keeper) admit(ctx context.Context, obj client.Object) (pause.State, Outcome) {
	state, err := k.pause.Check(ctx, obj)
	switch {
	case err != nil:
		return state, k.failed(ctx, "checking for a pause", err)
	case !state.CanProvision():
		return state, k.publish(ctx, obj, state, k.held(ctx, pausedBy(state)))
	case k.says(obj, capi.PausedCondition):
		// A patch helper made after Guard would not notice a change in memory.
		if err := k.saveConditions(ctx, obj, state, Outcome{}); err != nil {
			return state, k.failed(ctx, "saving the Paused condition", err)
		}
		return state, k.again(ctx, "no longer paused")
	}
	return state, Outcome{proceed: true}
}

// protect proceeds if the finalizer is stored and obj is fit to work from.
func (k *keeper) protect(ctx context.Context, obj client.Object) Outcome {
	// The dependency comes first: without it, an object with the finalizer could not be cleaned up.
	if !k.on(obj) {
		if err := k.acquireHolds(ctx, obj); err != nil {
			out := k.failed(ctx, "holding a dependency", err)
			log.FromContext(ctx).Info("Not provisioning yet", "message", out.message)
			return out
		}
	}
	if !k.upToDate(obj) {
		before, after, err := k.add(ctx, obj)
		if err != nil {
			return k.failed(ctx, "adding the finalizer", err)
		}
		// Handing a newer resourceVersion to a stale object would let the
		// caller's Update erase what it has not seen.
		if after == nil || !k.samePass || k.useUpdate && before.GetResourceVersion() != obj.GetResourceVersion() {
			return k.again(ctx, "the finalizer was added")
		}
		if k.useUpdate {
			obj.SetResourceVersion(after.GetResourceVersion())
			obj.SetFinalizers(k.with(obj))
		}
	}
	pause.Active.SetCondition(obj, k.conditionsOf(obj))
	return Outcome{proceed: true}
}

// refresh proceeds, with the live version of view, if that has the finalizer
// and may be cleaned up.
func (k *keeper) refresh(ctx context.Context, view client.Object) (client.Object, pause.State, Outcome) {
	if !k.on(view) {
		return nil, pause.Unknown, released()
	}
	live, err := k.live(ctx, view)
	if err != nil {
		return nil, pause.Unknown, k.failed(ctx, "reading the object", err)
	}
	// The second test is for the fake client, where a replacement has the same, empty, UID.
	if !k.on(live) || view.GetDeletionTimestamp() != nil && live.GetDeletionTimestamp() == nil {
		return nil, pause.Unknown, released()
	}
	state, blockers := k.mayCleanUp(ctx, live)
	if blockers != nil {
		return nil, state, k.publish(ctx, live, state, k.held(ctx, blockers...))
	}
	return live, state, Outcome{proceed: true}
}

func (k *keeper) mayCleanUp(ctx context.Context, live client.Object) (pause.State, []blocker) {
	state, err := k.pause.CheckLive(ctx, live)
	switch {
	case err != nil:
		return state, []blocker{k.blocked(reasonAPIError, "checking for a pause", err)}
	case !state.CanCleanUp():
		return state, []blocker{pausedBy(state)}
	}
	return state, nil
}

// finish releases live, if its cleanup is done.
func (k *keeper) finish(ctx context.Context, live client.Object, state pause.State, c cleanup) Outcome {
	blockers := c.blockers
	if len(blockers) == 0 {
		blockers = k.letGo(ctx, live, state, c.left)
	}
	if len(blockers) == 0 {
		return released()
	}
	return k.publish(ctx, live, state, k.held(ctx, blockers...))
}

// letGo removes the finalizer from an object whose cleanup is done.
func (k *keeper) letGo(ctx context.Context, live client.Object, state pause.State, left []leftover) []blocker {
	var stored client.Object
	err := ctx.Err()
	if err == nil {
		k.announce(ctx, live, left)
		stored, err = k.release(ctx, live)
	}
	if err != nil {
		return []blocker{k.blocked(reasonAPIError, "removing the finalizer", err)}
	}
	log.FromContext(ctx).Info("Removed the finalizer", "finalizer", k.current, "from", live.GetName())
	deletions.forget(k, live)
	if object.Deleting(live) {
		duration.WithLabelValues(k.kind.Kind).Observe(max(0, clock.Now(ctx).Sub(live.GetDeletionTimestamp().Time).Seconds()))
	}
	k.publish(ctx, stored, state, released())
	return nil
}
