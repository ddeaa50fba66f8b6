package finalize

import (
	"context"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
)

// cleanup is how far a plan got. It is done if it has no blockers.
type cleanup struct {
	blockers []blocker
	left     []leftover
}

func blockedBy(blockers ...blocker) cleanup { return cleanup{blockers: blockers} }

// run is one attempt at the plan of one object.
type run struct {
	*keeper
	obj    client.Object // As read live. Plans get a copy.
	orders orders
	// strict makes best-effort steps count like any other.
	strict bool
	intent intentRecord
	began  time.Time // Before any lookup, so a create's window must have ended by then.
	left   []leftover
}

// cleanUp runs the plan of a live object, under its own orders and inherited ones.
func (k *keeper) cleanUp(ctx context.Context, live client.Object, inherited orders) cleanup {
	own, err := k.ordersOf(ctx, live)
	if err != nil {
		return blockedBy(refused(reasonInvalidValue, err))
	}
	return (&run{keeper: k, obj: live, orders: own.under(inherited)}).execute(ctx)
}

func (r *run) execute(ctx context.Context) cleanup {
	r.began = clock.Now(ctx)
	if r.orders.skip != "" {
		steps, blockers := r.steps(ctx) // Only to name what is left.
		return leaving(steps, blockers != nil, r.orders.skip)
	}
	var err error
	if r.intent, err = readIntent(r.obj); err != nil {
		return blockedBy(refused(reasonInvalidValue, err))
	}

	// The account is checked on both sides of the steps, since the credentials
	// may change between the check and the plan.
	var steps []Step
	_, blockers := r.checkAccount(ctx, r.obj, false)
	if blockers == nil {
		steps, blockers = r.steps(ctx)
	}
	if blockers == nil {
		if err := r.orders.check(steps); err != nil {
			return blockedBy(refused(reasonInvalidValue, err))
		}
		if blockers := r.chain(ctx, steps); blockers != nil {
			return blockedBy(blockers...)
		}
		_, blockers = r.checkAccount(ctx, r.obj, false)
	}
	switch {
	case blockers == nil:
		blockers = r.unplanned(steps)
		return cleanup{blockers, r.left}
	case r.orders.all != "" && ctx.Err() == nil && blockers[0].reason != reasonInvalidValue:
		return leaving(nil, true, r.orders.all)
	}
	return blockedBy(blockers...)
}

// steps asks for the plan, and validates it.
func (r *run) steps(ctx context.Context) (steps []Step, _ []blocker) {
	err := r.call(ctx, func(ctx context.Context) (err error) {
		steps, err = r.plan(ctx, object.Copy(r.obj))
		return err
	})
	if err != nil {
		return nil, []blocker{r.blocked(reasonPlanFailed, "planning the cleanup", err)}
	}
	if err := r.validate(steps); err != nil {
		return nil, []blocker{refused(reasonInvalidPlan, err)}
	}
	return steps, nil
}

// unplanned holds for a recent create that no step is named for, as when a plan
// leaves out what its lookup cannot see yet.
func (r *run) unplanned(steps []Step) (blockers []blocker) {
	for _, resource := range slices.Sorted(maps.Keys(r.intent.Resources)) {
		b, open := r.unsettled(r.intent, resource, r.began)
		switch {
		case !open, slices.ContainsFunc(flatten(steps), func(s Step) bool { return fold(s.Name) == resource }):
		case r.orders.all != "":
			r.left = append(r.left, leftover{resource, r.orders.all})
		default:
			blockers = append(blockers, b)
		}
	}
	return blockers
}

// leaving gives up on a whole plan, which may be unknown.
func leaving(steps []Step, unknown bool, cause string) (c cleanup) {
	if unknown {
		return cleanup{left: []leftover{{allSteps, cause}}}
	}
	for _, s := range flatten(steps) {
		c.left = append(c.left, leftover{s.Name, cause})
	}
	return c
}
