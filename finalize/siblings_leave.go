package finalize

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

// leave cleans up a member that is deleting, or whose parent is gone.
func (f *family) leave(ctx context.Context, view client.Object) Outcome {
	k := f.members
	if ref, err := f.parentOf(view); err == nil && ref.Name != "" && k.on(view) && f.seemsTornDown(ctx, ref) {
		return k.finish(ctx, view, pause.Unknown, blockedBy(f.awaitTeardown(ref)))
	}
	member, state, out := k.refresh(ctx, view)
	if !out.proceed {
		return out
	}
	ref, err := f.parentOf(member)
	switch {
	case err != nil:
		return k.finish(ctx, member, state, blockedBy(refused(reasonNoParent, err)))
	case ref.Name == "" && object.Deleting(member):
		return k.finish(ctx, member, state, k.cleanUp(ctx, member, orders{}))
	case ref.Name == "":
		return k.again(ctx, "the cache is behind")
	}

	var inherited orders
	parent, blockers := f.inspect(ctx, ref)
	switch {
	case blockers != nil:
		return k.finish(ctx, member, state, blockedBy(blockers...))
	case parent.alive() && !object.Deleting(member):
		return k.again(ctx, "the parent is back")
	case parent.obj == nil && f.releaseOrphans:
		return k.finish(ctx, member, state, k.cleanUp(ctx, member, orders{skip: causeOrphan}))
	case parent.obj != nil: // Deleting or not: a namespace's deletion may reach the member first.
		if inherited, err = f.parents.ordersOf(ctx, parent.obj); err != nil {
			return k.finish(ctx, member, state, blockedBy(refused(reasonInvalidValue, err).of(f.describe(ref))))
		}
	}
	// This needs no lock: a teardown that starts meanwhile repeats idempotent steps.
	own := k.cleanUp(ctx, member, inherited)
	if own.blockers != nil {
		return k.finish(ctx, member, state, own)
	}
	return f.depart(ctx, member, state, own, ref, parent.alive())
}

// depart releases a clean member, after the shared resources if it is their last user.
func (f *family) depart(ctx context.Context, member client.Object, state pause.State, own cleanup, ref parentRef, parentAlive bool) Outcome {
	k := f.members
	// Two members that leave at once must not each count on the other. But
	// where a peer stays, sharing the lock is enough, and busy peers cannot
	// keep this member waiting.
	unlock, alone := f.locks.alone(ref.ObjectKey)
	if ok := alone; !ok {
		if unlock, ok = f.locks.share(ref.ObjectKey); !ok {
			return k.again(ctx, "a sibling is leaving")
		}
	}
	defer unlock()

	var used bool
	var idle []blocker
	err := f.eachMember(ctx, ref, func(peer client.Object) bool {
		switch {
		case client.ObjectKeyFromObject(peer) == client.ObjectKeyFromObject(member), !f.uses(peer):
		case !parentAlive && !k.on(peer): // It is paused, and will never clean up what it may be using.
			idle = []blocker{pausedBy(k.pause.Of(peer, nil)).of(nameFrom(member, peer))}
		default:
			used = alone || parentAlive && !object.Deleting(peer)
		}
		return !used
	})
	switch {
	case err != nil:
		return k.finish(ctx, member, state, blockedBy(k.blocked(reasonAPIError, "listing the siblings", err)))
	case used:
		return k.finish(ctx, member, state, own)
	case idle != nil:
		return k.finish(ctx, member, state, blockedBy(idle...))
	case !alone:
		return k.again(ctx, "a sibling is busy")
	}

	parent, blockers := f.inspect(ctx, ref)
	shared := blockedBy(blockers...)
	given, _ := k.ordersOf(ctx, member) // Its own cleanup has validated them.
	switch inherited := (orders{}).under(given); {
	case blockers != nil:
	case parent.obj != nil:
		shared = f.parents.cleanUp(ctx, parent.obj, inherited)
	case !parent.replaced: // Resources that go by the parent's name would now be its successor's.
		shared = (&run{keeper: f.orphans, obj: member, orders: inherited}).execute(ctx)
	}
	out := k.finish(ctx, member, state, cleanup{shared.blockers, append(own.left, shared.left...)})
	if out.released && parent.obj != nil && f.parents.on(parent.obj) {
		// If this fails the finalizer is merely idle, until teardown removes it.
		for _, b := range f.parents.letGo(ctx, parent.obj, parent.state, nil) {
			log.FromContext(ctx).Info("The parent keeps its finalizer", "cause", b.err.Error())
		}
	}
	return out
}

// uses reports whether member may depend on shared resources. One without the
// finalizer has nothing, unless a pause kept it from getting the finalizer.
func (f *family) uses(member client.Object) bool {
	state := f.members.pause.Of(member, nil)
	return f.members.on(member) || state == pause.Paused || state == pause.Moving
}

// parentView is a parent as a leaving member finds it.
type parentView struct {
	obj      client.Object // Nil if it is gone.
	state    pause.State
	replaced bool
}

func (p parentView) alive() bool { return p.obj != nil && !object.Deleting(p.obj) }

// inspect reads the parent live, and returns what keeps a member from leaving by itself.
func (f *family) inspect(ctx context.Context, ref parentRef) (parentView, []blocker) {
	parent, err := f.liveParent(ctx, ref)
	switch {
	case errors.Is(err, errGone):
		return parentView{replaced: errors.Is(err, errReplaced)}, nil
	case err != nil:
		return parentView{}, []blocker{f.members.blocked(reasonAPIError, "reading "+f.describe(ref), err)}
	case object.Deleting(parent) && f.parents.on(parent):
		return parentView{}, []blocker{f.awaitTeardown(ref)}
	}
	state, blockers := f.parents.mayCleanUp(ctx, parent)
	if blockers != nil {
		return parentView{}, []blocker{blockers[0].of(f.describe(ref))}
	}
	return parentView{obj: parent, state: state}, nil
}
