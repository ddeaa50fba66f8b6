package related

import (
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/census"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/finalize/internal/memory"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/pause"
)

// Reconcile is the reconciler of dependencies. It holds those that have users,
// which covers existing objects and users that switch, and releases the rest.
func (h *Hold) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	policy := h.dependencies.Settings.Policy
	dependency, err := h.link.GetLiveParent(ctx, link.ParentRef{Key: req.NamespacedName})
	switch {
	case errors.Is(err, apistore.ErrGone):
		return reconcile.Result{}, nil
	case err != nil:
		return policy.Result(err)
	}
	h.dependencies.Begin(ctx, dependency) // A dependency belongs to no instance.
	switch {
	case h.dependencies.HasFinalizer(dependency):
		return h.releaseIfUnused(ctx, dependency)
	case object.Deleting(dependency):
		return reconcile.Result{}, nil
	}
	return h.holdIfUsed(ctx, dependency)
}

// holdIfUsed holds a dependency that the cache shows an active user of, or a paused one that has its finalizer.
func (h *Hold) holdIfUsed(ctx context.Context, dependency client.Object) (reconcile.Result, error) {
	policy := h.dependencies.Settings.Policy
	users, err := h.link.ListCachedMembers(ctx, link.RefTo(dependency))
	if err != nil {
		return policy.Result(err)
	}
	users = slices.DeleteFunc(users, func(user client.Object) bool { return !h.isNeededBy(user) || !h.users.Accepts(user) })
	active, paused, err := pause.Split(ctx, h.users.Pauses.Checker, users)
	switch {
	case err != nil:
		return policy.Result(err)
	case len(active) > 0, slices.ContainsFunc(paused, h.willCleanUp):
		err := h.ensureHeld(ctx, dependency)
		return policy.Result(err)
	case len(paused) > 0:
		return reconcile.Result{RequeueAfter: blocker.PausedPoll}, nil
	}
	return policy.Result(h.holdIfUsedByParent(ctx, dependency))
}

// willCleanUp is true of a user that a move or a restore has brought here, paused.
func (h *Hold) willCleanUp(user client.Object) bool {
	state := h.users.Pauses.Annotated(user)
	return h.users.HasFinalizer(user) && state != pause.Moving && state != pause.External
}

// releaseIfUnused releases a dependency if live lists show no user. The cache is enough to keep it.
func (h *Hold) releaseIfUnused(ctx context.Context, dependency client.Object) (reconcile.Result, error) {
	asked := census.Question{After: h.deletionOf(ctx, dependency)}
	if users := h.listCachedUsers(ctx, dependency); len(users) > 0 {
		return h.keep(ctx, dependency, h.users, users)
	}
	doubtful, err := h.listUnknownUsers(ctx, dependency)
	if err != nil {
		return h.endPass(ctx, dependency, h.dependencies.APIError("listing the users", err))
	}
	if len(doubtful) > 0 { // No event of theirs names this dependency, so it polls.
		slices.Sort(doubtful)
		message := "perhaps in use by " + h.users.Spec.Kind.Name() + " " + report.JoinFirst(doubtful, ", ")
		return h.endPass(ctx, dependency, blocker.Waiting(blocker.ReasonWaiting, message))
	}
	unlock, ok := h.locks.TryLock(client.ObjectKeyFromObject(dependency))
	if !ok {
		return h.endPass(ctx, dependency, blocker.Again("a user is arriving"))
	}
	defer unlock()

	users, err := h.listLiveUsers(ctx, dependency, asked)
	if err != nil {
		return h.endPass(ctx, dependency, h.dependencies.APIError("listing the users", err))
	}
	if len(users) > 0 {
		return h.keep(ctx, dependency, h.users, users)
	}
	parents, err := h.listParentsThatUse(ctx, dependency)
	if err != nil {
		return h.endPass(ctx, dependency, h.dependencies.APIError("listing the users' parents", err))
	}
	if len(parents) > 0 {
		return h.keep(ctx, dependency, h.users.Parents, parents)
	}

	live, blockers := h.dependencies.CheckMayCleanUp(ctx, dependency, clock.Now(ctx))
	if blockers == nil {
		_, blockers = live.Release(ctx, nil)
	}
	return h.endPass(ctx, dependency, blockers)
}

// deletionOf is zero for a dependency that stays, which is simply held again if a user turns up.
func (h *Hold) deletionOf(ctx context.Context, dependency client.Object) census.Moment {
	if !object.Deleting(dependency) {
		return 0
	}
	return firstMoment(ctx, h.deletedAt, dependency, h.link.Now)
}

// firstMoment returns the dependency's entry, which is now if it has none.
func firstMoment(ctx context.Context, table *memory.Table[census.Moment], dependency client.Object, now func() census.Moment) census.Moment {
	moment, found := table.Renew(clock.Now(ctx), dependency.GetUID())
	if !found {
		moment = now()
		table.Put(clock.Now(ctx), dependency.GetUID(), &moment)
	}
	return moment
}

// keep ends the pass of a dependency that objects of the given engine still use.
func (h *Hold) keep(ctx context.Context, dependency client.Object, by *engine.Engine, names []string) (reconcile.Result, error) {
	h.unusedAt.Forget(dependency.GetUID())
	switch {
	case object.Deleting(dependency):
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		message := "in use by " + by.Spec.Kind.Name() + " " + report.JoinFirst(names, ", ")
		return h.endPass(ctx, dependency, blocker.Waiting(blocker.ReasonWaiting, message))
	case by != h.users: // A parent may hold more dependencies than its record names.
		return reconcile.Result{RequeueAfter: blocker.PausedPoll}, nil
	}
	return reconcile.Result{}, nil
}

func (h *Hold) endPass(ctx context.Context, dependency client.Object, blockers blocker.List) (reconcile.Result, error) {
	return h.dependencies.EndDeletionPass(ctx, dependency, blockers).Requeue()
}

// listCachedUsers names the users that the cache shows. If that fails, the live list decides.
func (h *Hold) listCachedUsers(ctx context.Context, dependency client.Object) []string {
	users, _ := h.link.ListCachedMembers(ctx, link.RefTo(dependency))
	var names []string
	for _, user := range users {
		if h.isNeededBy(user) {
			names = append(names, link.RelativeName(client.ObjectKeyFromObject(user), dependency))
		}
	}
	return names
}

// listLiveUsers names the users of a dependency. Unless that is
// being deleted, nobody reads the names, and the first is enough.
func (h *Hold) listLiveUsers(ctx context.Context, dependency client.Object, asked census.Question) ([]string, error) {
	var users []string
	err := h.link.VisitLiveMembers(ctx, link.RefTo(dependency), asked, func(user client.Object) bool {
		if h.isNeededBy(user) {
			users = append(users, link.RelativeName(client.ObjectKeyFromObject(user), dependency))
		}
		return len(users) == 0 || object.Deleting(dependency)
	})
	return users, err
}

// SetupWithManager runs Reconcile in a controller of its own. It
// watches only the metadata of dependencies.
func (h *Hold) SetupWithManager(mgr manager.Manager, opts controller.Options) error {
	h.link.IndexMembers(mgr)
	metadata := h.dependencies.Spec.Kind.BlankMetadata()
	useChanged := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		switched := h.link.NamedParent(e.ObjectOld) != h.link.NamedParent(e.ObjectNew)
		return switched || h.users.Accepts(e.ObjectOld) != h.users.Accepts(e.ObjectNew) || h.isNeededBy(e.ObjectOld) != h.isNeededBy(e.ObjectNew)
	}}
	b := h.dependencies.NewController(mgr, "hold", opts)
	if parents := h.users.Parents; parents != nil && parents.Spec.Plan != nil {
		h.parentsIndex = apistore.NewIndex(mgr, parents.Spec.Kind, h.indexValuesOf)
		finalizerChanged := predicate.Funcs{
			CreateFunc: func(e event.CreateEvent) bool { return parents.HasFinalizer(e.Object) && parents.Accepts(e.Object) },
			UpdateFunc: func(e event.UpdateEvent) bool {
				return parents.HasFinalizer(e.ObjectOld) != parents.HasFinalizer(e.ObjectNew)
			},
		}
		b = b.Watches(parents.Spec.Kind.Blank(), handler.EnqueueRequestsFromMapFunc(h.requestDependenciesOfParent), builder.WithPredicates(finalizerChanged))
	}
	return b.
		Watches(metadata, handler.EnqueueRequestsFromMapFunc(h.requestIfHeldOrUsed)).
		Watches(h.users.Spec.Kind.Blank(), handler.EnqueueRequestsFromMapFunc(h.requestDependency), builder.WithPredicates(useChanged)).
		WatchesRawSource(h.dependencies.Watches.Rewrites(mgr.GetCache(), metadata)).
		WatchesRawSource(h.findUnwatched(mgr)).
		Complete(h)
}

// requestIfHeldOrUsed leaves out most Secrets, which are nobody's dependency and
// must cost no request, and those that only another instance's users name.
func (h *Hold) requestIfHeldOrUsed(ctx context.Context, dependency client.Object) []reconcile.Request {
	users, err := h.link.ListCachedMembers(ctx, link.RefTo(dependency))
	unused := len(users) == 0 && h.dependencies.HasFinalizer(dependency)
	if err != nil || unused || slices.ContainsFunc(users, h.users.Accepts) {
		return []reconcile.Request{{NamespacedName: client.ObjectKeyFromObject(dependency)}}
	}
	return nil
}

func (h *Hold) requestDependency(ctx context.Context, user client.Object) []reconcile.Request {
	if !h.users.Accepts(user) || h.link.NamedParent(user).Key.Name == unknown {
		return nil
	}
	if h.find != nil && annotation.HasRecord(user) && !object.Deleting(user) { // This may be the last version before a replace.
		h.users.Records.Remember(ctx, object.Copy(user))
	}
	return h.link.RequestParent(ctx, user)
}
