package finalize

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

// ReconcileMember is the body of the members' Reconcile, after the member is read:
//
//	return r.siblings.ReconcileMember(ctx, member, r.provision).Result()
//
// It calls provision once both finalizers are stored and a live read shows
// that the parent is not deleting. Teardown cannot start during that call, so
// provision must also save what it made. Members of one parent may be in
// provision at the same time. Its error goes through retry.Result.
//
// A member that is deleted alone is cleaned up here, and the last one also
// cleans the shared resources and lets go of the parent. So is a member whose
// parent is gone. While the parent is torn down, a member only waits.
//
// The outcome never proceeds: all that could be done has been.
func (s *Siblings[P, M]) ReconcileMember(ctx context.Context, member M, provision func(ctx context.Context, parent P, member M) (reconcile.Result, error)) Outcome {
	k := s.f.members
	switch {
	case object.IsNil(member):
		return k.held(ctx, refused(reasonAPIError, errNilObject))
	case object.Deleting(member):
		return k.observe(ctx, member, s.f.leave(ctx, member))
	case provision == nil:
		return k.held(ctx, refused(reasonInvalidPlan, errors.New("the provision function is nil")))
	}
	out, orphaned := s.f.join(ctx, member, func(parent client.Object) Outcome {
		result, err := provision(ctx, parent.(P), member)
		if err != nil {
			return k.held(ctx, k.blocked(reasonStepFailed, "provisioning", err))
		}
		return Outcome{result: result}
	})
	if orphaned {
		return s.f.leave(ctx, member)
	}
	return out
}

// join calls provision if it is safe to, or reports that member is an orphan.
func (f *family) join(ctx context.Context, member client.Object, provision func(parent client.Object) Outcome) (out Outcome, orphaned bool) {
	k := f.members
	if _, out := k.admit(ctx, member); !out.proceed {
		return out, false
	}
	ref, err := f.parentOf(member)
	switch {
	case err != nil:
		return k.held(ctx, refused(reasonNoParent, err)), false
	case ref.Name == "":
		return k.held(ctx, refused(reasonNoParent, fmt.Errorf("the object names no %s: it needs an owner reference, or what Label or ParentOf looks for", f.parents.kind.Kind))), false
	case f.seemsTornDown(ctx, ref): // Stay out of the lock, so that teardown gets it.
		return k.held(ctx, f.awaitTeardown(ref)), false
	}
	unlock, ok := f.locks.share(ref.ObjectKey)
	if !ok {
		return k.again(ctx, "a teardown is running"), false
	}
	defer unlock()

	parent, err := f.liveParent(ctx, ref)
	switch {
	case errors.Is(err, errGone):
		log.FromContext(ctx).Info("The parent does not exist", "parent", f.describe(ref))
		return k.held(ctx, pending(reasonNoParent, f.describe(ref)+" does not exist")), k.on(member)
	case err != nil:
		return k.failed(ctx, "reading "+f.describe(ref), err), false
	case object.Deleting(parent):
		return k.held(ctx, f.awaitTeardown(ref)), k.on(member) && !f.parents.on(parent)
	}
	if out := f.enrol(ctx, parent, member, ref); !out.proceed {
		return out, false
	}
	return provision(parent), false
}

// enrol stores the parent's finalizer, then the member's.
func (f *family) enrol(ctx context.Context, parent, member client.Object, ref parentRef) Outcome {
	k := f.members
	switch state, err := f.parents.pause.Check(ctx, parent); {
	case err != nil:
		return k.failed(ctx, "checking "+f.describe(ref)+" for a pause", err)
	case !state.CanProvision():
		return k.held(ctx, pausedBy(state).of(f.describe(ref)))
	}
	// The cache may not show yet that the member was released, or was given to another parent.
	switch live, err := k.live(ctx, member); {
	case err != nil:
		return k.failed(ctx, "reading the object", err)
	case object.Deleting(live), k.on(live) != k.on(member), !f.belongs(live, ref), k.pause.Of(live, nil) != pause.Active:
		return k.again(ctx, "the cache is behind")
	}
	if !f.parents.upToDate(parent) {
		_, _, err := f.parents.add(ctx, parent)
		if errors.Is(err, errGone) {
			err = errChanged
		}
		if err != nil {
			return k.failed(ctx, "adding the finalizer to "+f.describe(ref), err)
		}
	}
	return k.protect(ctx, member)
}

// seemsTornDown asks the cache, so that waiting members make no requests.
func (f *family) seemsTornDown(ctx context.Context, ref parentRef) bool {
	parent := f.parents.kind.blank()
	return f.parents.client.Get(ctx, ref.ObjectKey, parent) == nil &&
		ref.matches(refOf(parent)) && object.Deleting(parent) && f.parents.on(parent)
}

func (f *family) awaitTeardown(ref parentRef) blocker {
	return pending(reasonWaitingForParent, f.describe(ref)+" is being deleted: waiting for its teardown, which must be running for this object to go")
}
