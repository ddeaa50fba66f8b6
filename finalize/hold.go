package finalize

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/keylock"
	"github.com/safedelete/safedelete/internal/object"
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
	// Namespaces are where the controller may list dependencies, for one look
	// at start-up for those that the manager's cache leaves out. Default: all.
	Namespaces []string
}

// Hold keeps a dependency, such as a credentials Secret, until its last user
// is gone. It is one finalizer however many users there are, removed when a
// live list shows none. Run it with [Hold.SetupWithManager].
//
// A user must name its dependency itself. For a chain, as from a machine to its
// infrastructure cluster to a Secret, give the middle object the Hold, and make
// its plan wait for the machines with [Dependents].
type Hold struct {
	users, dependencies *engine
	namespaces          []string
	// link takes the users as its members, and the dependency as their parent.
	link *link
	// locks keep a user from arriving during the release of its dependency.
	locks keylock.Locks[client.ObjectKey]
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
	spec, err := specForRelatedKind(users.engine, cfg.Name, cfg.Kind)
	if err != nil {
		return nil, fmt.Errorf("finalize: hold: %w", err)
	}
	spec.pause = cfg.Pause
	spec.guardsNoResources = true
	dependencies, err := newEngine(users.engine.settings, spec)
	if err != nil {
		return nil, fmt.Errorf("finalize: hold: %w", err)
	}
	h := &Hold{
		users:        users.engine,
		dependencies: dependencies,
		link:         newLink(users.engine, dependencies, linkRule{keyOf: untyped(cfg.Uses), allNamespaces: cfg.AllNamespaces}),
	}
	h.namespaces = slices.Clone(cfg.Namespaces)
	if len(h.namespaces) == 0 {
		h.namespaces = []string{metav1.NamespaceAll}
	}
	users.engine.holds = append(users.engine.holds, h)
	return h, nil
}

// acquireHolds makes sure that each of user's dependencies is held.
func (e *engine) acquireHolds(ctx context.Context, user client.Object) error {
	for _, h := range e.holds {
		err := h.acquire(ctx, user)
		if err != nil {
			return err
		}
	}
	return nil
}

// acquire makes sure that user's dependency is held. A release that follows
// lists user, and one that came first is undone here.
func (h *Hold) acquire(ctx context.Context, user client.Object) error {
	ref, err := h.link.checkedParent(user)
	if err != nil || ref.isNone() {
		return err
	}
	unlock, ok := h.locks.TryRLock(ref.key)
	if !ok {
		return retry.Wait(blocker.Soon, h.link.describe(ref)+" is being released")
	}
	defer unlock()

	dependency, err := h.link.getLiveParent(ctx, ref)
	switch {
	case errors.Is(err, apistore.ErrGone):
		return retry.Wait(0, h.link.describe(ref)+" does not exist")
	case err != nil:
		return err
	case object.Deleting(dependency):
		return retry.Wait(0, h.link.describe(ref)+" is being deleted")
	}
	return h.ensureHeld(ctx, dependency)
}

// ensureHeld stores the finalizer on a live dependency.
func (h *Hold) ensureHeld(ctx context.Context, dependency client.Object) error {
	if h.dependencies.hasFinalizer(dependency) {
		return nil
	}
	state, err := h.dependencies.spec.pause.Check(ctx, dependency)
	if err != nil {
		return err
	}
	if !state.CanCleanUp() { // A missing Cluster is no reason to leave it unprotected.
		return pausedBy(state).About(h.link.describe(refTo(dependency))).Err()
	}
	return h.dependencies.addFinalizerToRelated(ctx, dependency)
}

// isNeededBy reports whether user still needs its dependency. One that only others'
// finalizers keep does not, and may itself be waiting for the dependency to go.
func (h *Hold) isNeededBy(user client.Object) bool {
	return !object.Deleting(user) || h.users.hasFinalizer(user)
}
