package finalize

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/finalize/internal/siblings"
	"github.com/safedelete/safedelete/internal/object"
)

// Siblings guards members that share one finalizer on their parent, and
// perhaps cloud resources. When the parent is deleted, all its members are
// cleaned up before it is released, whether or not they are deleting too.
//
// It needs both halves running: [Siblings.ReconcileMember] or [Siblings.Around] in the
// members' reconciler, and [Siblings.SetupWithManager] or [Siblings.TeardownFirst] for the parents. Both
// must use the same Siblings value, which holds the locks between them.
type Siblings[P, M client.Object] struct{ group *siblings.Group }

// NewSiblings returns a Siblings whose members are cleaned up as the given
// Finalizer says. Call it at set-up. That Finalizer's Guard refuses from then on,
// since it knows nothing of the parent.
func NewSiblings[P, M client.Object](members *Finalizer[M], cfg SiblingsConfig[P, M]) (*Siblings[P, M], error) {
	if members == nil {
		return nil, errors.New("finalize: the members' Finalizer is nil")
	}
	if members.family != nil {
		return nil, errors.New("finalize: NewSiblings was called twice on one Finalizer: a member has one parent, so share the first Siblings")
	}
	group, err := cfg.newGroup(members.engine)
	if err != nil {
		return nil, fmt.Errorf("finalize: siblings: %w", err)
	}
	members.family = group
	return &Siblings[P, M]{group: group}, nil
}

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
// cleans the shared resources and lets go of the parent. A member whose parent
// is gone keeps its resources until it is deleted. While the parent is torn down, a member only waits.
//
// The outcome never proceeds: all that could be done has been.
func (s *Siblings[P, M]) ReconcileMember(ctx context.Context, member M, provision func(ctx context.Context, parent P, member M) (reconcile.Result, error)) Outcome {
	g := s.group
	switch {
	case object.IsNil(member):
		return nilObject(ctx, g.Members)
	case g.Authored.MemberAround != nil:
		return misuse(ctx, g.Members, "SiblingsConfig.Reconcile is set: call Around in place of ReconcileMember")
	case provision == nil && !object.Deleting(member):
		return misuse(ctx, g.Members, "the provision function is nil")
	}
	return Outcome{g.ReconcileMember(ctx, member, func(parent client.Object) (reconcile.Result, error) {
		return provision(ctx, parent.(P), member)
	})}
}

// Around is [Siblings.ReconcileMember] for members that are written in the form
// of [Finalizer.Around]. It calls [SiblingsConfig.Reconcile], both to provision
// and to clean up. [Pass.EnsureFinalizer] stores the parent's finalizer too.
func (s *Siblings[P, M]) Around(ctx context.Context, member M) Outcome {
	g := s.group
	switch {
	case object.IsNil(member):
		return nilObject(ctx, g.Members)
	case g.Authored.MemberAround == nil:
		return misuse(ctx, g.Members, "Around needs SiblingsConfig.Reconcile; with a Plan, call ReconcileMember")
	}
	return Outcome{g.Around(ctx, member)}
}

// TeardownFirst is the parents' half, for callers that have a parent controller
// of their own. Call it at the top of that Reconcile:
//
//	if out := r.siblings.TeardownFirst(ctx, parent); !out.Proceed() {
//		return out.Result()
//	}
//
// For a deleting parent it cleans every member, then the shared resources, and
// only then releases the members and, last, the parent. It proceeds if the parent
// is not deleting, or no longer shows the members' finalizer. So the controller's
// own cleanup, if it has one, comes after theirs.
func (s *Siblings[P, M]) TeardownFirst(ctx context.Context, parent P) Outcome {
	if object.IsNil(parent) {
		return nilObject(ctx, s.group.Parents)
	}
	return Outcome{s.group.TeardownFirst(ctx, parent)}
}

// Reconcile is a whole reconciler of parents, which tears down
// those that [SiblingsConfig.Filter] accepts.
func (s *Siblings[P, M]) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	return s.group.Reconcile(ctx, req)
}

// SetupWithManager runs [Siblings.Reconcile] in a controller of its own. The
// default rate limiter is that of package retry.
func (s *Siblings[P, M]) SetupWithManager(mgr manager.Manager, opts controller.Options) error {
	return s.group.SetupWithManager(mgr, opts)
}

// Watch returns a source for the members' controller. It does what
// [Finalizer.Watch] does, and also wakes members when their parent appears,
// is unpaused, changes its spec, loses their finalizer or goes.
func (s *Siblings[P, M]) Watch(informers cache.Cache) source.Source { return s.group.Watch(informers) }
