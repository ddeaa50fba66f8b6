package finalize

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/pause"
	"github.com/safedelete/safedelete/retry"
)

// HoldConfig configures a [Hold] for users of type U. The first three fields are required.
type HoldConfig[U client.Object] struct {
	// Name is the finalizer on the dependency. Give each kind of user its own.
	Name string
	// Kind is an empty object of the dependency's kind, such as &corev1.Secret{}.
	Kind client.Object
	// Uses names a user's dependency. An empty name means none, and an empty
	// namespace the user's own.
	Uses func(user U) client.ObjectKey
	// AllNamespaces lets Uses name another namespace. Users are then listed in all.
	AllNamespaces bool
	// Pause decides whether a dependency is paused. Default: a Checker with no options.
	Pause *pause.Checker
}

// Hold keeps a dependency, such as a credentials Secret, until its last user
// is gone. It is one finalizer however many users there are, removed when a
// live list shows none. Run it with [Hold.SetupWithManager].
type Hold struct {
	link  // The users are its members, and the dependency their parent.
	locks locks
}

// NewHold returns a Hold for the objects that the given Finalizer guards. Call
// it at set-up, before that Finalizer is used. From then on, Guard takes the
// hold before it adds its own finalizer, and Create before it calls the cloud;
// both wait while the dependency is missing or deleting.
func NewHold[U client.Object](users *Finalizer[U], cfg HoldConfig[U]) (*Hold, error) {
	switch {
	case users == nil:
		return nil, errors.New("finalize: the users' Finalizer is nil")
	case cfg.Uses == nil:
		return nil, errors.New("finalize: hold: Uses is required")
	}
	dependencies, err := derive(users.k, cfg.Name, cfg.Kind, cfg.Pause)
	if err != nil {
		return nil, fmt.Errorf("finalize: hold: %w", err)
	}
	h := &Hold{link: link{members: users.k, parents: dependencies, keyOf: typed(cfg.Uses), allNamespaces: cfg.AllNamespaces}}
	users.k.holds = append(users.k.holds, h)
	return h, nil
}

func (k *keeper) acquireHolds(ctx context.Context, user client.Object) error {
	for _, h := range k.holds {
		if err := h.acquire(ctx, user); err != nil {
			return err
		}
	}
	return nil
}

// acquire makes sure that user's dependency is held. A release that follows
// lists user, and one that came first is undone here.
func (h *Hold) acquire(ctx context.Context, user client.Object) error {
	ref, err := h.parentOf(user)
	if err != nil || ref.Name == "" {
		return err
	}
	unlock, ok := h.locks.share(ref.ObjectKey)
	if !ok {
		return retry.Wait(soon, h.describe(ref)+" is being released")
	}
	defer unlock()
	dependency, err := h.liveParent(ctx, ref)
	switch {
	case errors.Is(err, errGone):
		return retry.Wait(0, h.describe(ref)+" does not exist")
	case err != nil:
		return err
	case object.Deleting(dependency):
		return retry.Wait(0, h.describe(ref)+" is being deleted")
	}
	return h.take(ctx, dependency)
}

func (h *Hold) take(ctx context.Context, dependency client.Object) error {
	if h.parents.on(dependency) {
		return nil
	}
	state, err := h.parents.pause.Check(ctx, dependency)
	if err != nil {
		return err
	}
	if !state.CanCleanUp() { // A missing Cluster is no reason to leave it unprotected.
		return pausedBy(state).of(h.describe(refOf(dependency))).err
	}
	if _, _, err = h.parents.add(ctx, dependency); errors.Is(err, errGone) {
		return errChanged
	}
	return err
}

// needs reports whether user still needs its dependency. One that only others'
// finalizers keep does not, and may itself be waiting for the dependency to go.
func (h *Hold) needs(user client.Object) bool { return !object.Deleting(user) || h.members.on(user) }

// Reconcile is the reconciler of dependencies. It holds those that have users,
// which covers existing objects and users that switch, and releases the rest.
func (h *Hold) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	k, ref := h.parents, parentRef{ObjectKey: req.NamespacedName}
	dependency, err := h.liveParent(ctx, ref)
	switch {
	case errors.Is(err, errGone):
		return reconcile.Result{}, nil
	case err != nil:
		return k.policy.Result(err)
	case k.on(dependency):
		return k.observe(ctx, dependency, h.releaseIfUnused(ctx, dependency)).Result()
	case object.Deleting(dependency):
		return reconcile.Result{}, nil
	}
	users, err := h.cachedMembers(ctx, ref)
	if err != nil {
		return k.policy.Result(err)
	}
	switch active, paused, err := pause.Split(ctx, h.members.pause, slices.DeleteFunc(users, func(u client.Object) bool { return !h.needs(u) })); {
	case err != nil:
		return k.policy.Result(err)
	case len(active) > 0:
		return k.policy.Result(h.take(ctx, dependency))
	case len(paused) > 0:
		return reconcile.Result{RequeueAfter: pausedPoll}, nil
	}
	return reconcile.Result{}, nil
}

func (h *Hold) releaseIfUnused(ctx context.Context, dependency client.Object) Outcome {
	k, ref := h.parents, refOf(dependency)
	unlock, ok := h.locks.alone(ref.ObjectKey)
	if !ok {
		return k.again(ctx, "a user is arriving")
	}
	defer unlock()
	var users []string
	err := h.eachMember(ctx, ref, func(user client.Object) bool {
		if h.needs(user) {
			users = append(users, nameFrom(dependency, user))
		}
		return len(users) == 0 || object.Deleting(dependency) // Names are only for a held deletion.
	})
	switch {
	case err != nil:
		return k.failed(ctx, "listing the users", err)
	case len(users) > 0 && !object.Deleting(dependency):
		return Outcome{}
	case len(users) > 0:
		slices.Sort(users)
		return k.held(ctx, pending(reasonWaiting, "in use by "+h.members.kind.Kind+" "+report.Some(users, ", ")))
	}
	state, blockers := k.mayCleanUp(ctx, dependency)
	return k.finish(ctx, dependency, state, blockedBy(blockers...))
}

// SetupWithManager runs [Hold.Reconcile] in a controller of its own. It
// watches only the metadata of dependencies.
func (h *Hold) SetupWithManager(mgr manager.Manager, opts controller.Options) error {
	metadata := &metav1.PartialObjectMetadata{}
	metadata.SetGroupVersionKind(h.parents.kind.GroupVersionKind)
	// Most Secrets are nobody's dependency, and must cost no request.
	ifRelevant := func(ctx context.Context, dependency client.Object) []reconcile.Request {
		if !h.parents.on(dependency) {
			if users, err := h.cachedMembers(ctx, refOf(dependency)); err == nil && len(users) == 0 {
				return nil
			}
		}
		return requests(ctx, []client.Object{dependency}, nil)
	}
	useChanged := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return h.named(e.ObjectOld) != h.named(e.ObjectNew) || h.needs(e.ObjectOld) != h.needs(e.ObjectNew)
	}}
	return h.controller(mgr, "hold", opts).
		Watches(metadata, handler.EnqueueRequestsFromMapFunc(ifRelevant)).
		Watches(h.members.kind.blank(), handler.EnqueueRequestsFromMapFunc(h.toParent), builder.WithPredicates(useChanged)).
		WatchesRawSource(h.parents.removals(mgr.GetCache(), metadata)).
		Complete(h)
}
