package related

import (
	"context"
	"errors"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/census"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/keylock"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/finalize/internal/memory"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
	"github.com/safedelete/safedelete/retry"
)

// Hold keeps a finalizer on each dependency for as long as that has users.
type Hold struct {
	users, dependencies *engine.Engine
	namespaces          []string
	// find is nil if a user names its dependency itself.
	find FindFunc
	// link takes the users as its members, and the dependency as their parent.
	link *link.Link
	// locks keep a user from arriving during the release of its dependency.
	locks keylock.Locks[client.ObjectKey]
	// deletedAt has when each held dependency was first seen to be deleting. Only a later list of users may release it.
	deletedAt *memory.Table[census.Moment]
	// unusedAt has when each was first found with no users, from which a parent may have taken it over.
	unusedAt *memory.Table[census.Moment]
	// parents returns the census of the users' parents, which NewSiblings may add after NewHold.
	parents func() *census.Census
	// parentsIndex has them by the dependencies that they have taken over. It is nil without a manager.
	parentsIndex *apistore.Index
}

// NewHold adds a hold to the users' engine. With no namespaces, it looks in all at start-up.
func NewHold(users *engine.Engine, spec engine.Spec, rule link.Rule, find FindFunc, namespaces []string) (*Hold, error) {
	spec.GuardsNoResources, spec.KeepsNoRecord, spec.SpansNamespaces = true, true, rule.AllNamespaces
	dependencies, err := engine.NewRelated(users, spec)
	if err != nil {
		return nil, err
	}
	h := &Hold{
		users:        users,
		find:         find,
		dependencies: dependencies,
		namespaces:   slices.Clone(namespaces),
		unusedAt:     memory.NewTable[census.Moment](engine.ForgetAfter),
		deletedAt:    memory.NewTable[census.Moment](engine.ForgetAfter),
	}
	if find != nil {
		rule.KeyOf = h.recordedOrUnknown
	}
	h.link = link.New(users.Settings.Store, users.Spec.Kind, spec.Kind, rule)
	h.parents = sync.OnceValue(h.newCensusOfParents)
	dependencies.AlsoForget = func(uid types.UID) {
		h.deletedAt.Forget(uid)
		h.unusedAt.Forget(uid)
	}
	if len(h.namespaces) == 0 {
		h.namespaces = []string{metav1.NamespaceAll}
	}
	users.Holds = append(users.Holds, h)
	return h, nil
}

// HeldFor implements engine.Dependency.
func (h *Hold) HeldFor(ctx context.Context, user client.Object) (finalizer string, key client.ObjectKey, found bool) {
	ref, err := h.dependencyOf(ctx, user)
	return h.dependencies.Spec.Finalizer.Current, ref.Key, err == nil && !ref.IsNone()
}

// Acquire makes sure that user's dependency is held. A release that follows
// lists user, and one that came first is undone here.
func (h *Hold) Acquire(ctx context.Context, user client.Object) (done func(), _ error) {
	ref, err := h.dependencyOf(ctx, user)
	if err != nil {
		return nil, err
	}
	return h.acquire(ctx, user, ref)
}

func (h *Hold) acquire(ctx context.Context, user client.Object, ref link.ParentRef) (done func(), _ error) {
	if ref.IsNone() {
		return func() {}, nil
	}
	unlock, ok := h.locks.TryRLock(ref.Key)
	if !ok {
		return nil, retry.Wait(blocker.Soon, h.link.Describe(ref)+" is being released")
	}
	h.link.NoteMember(user, ref.Key.Name)
	if err := h.holdLive(ctx, ref); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

func (h *Hold) holdLive(ctx context.Context, ref link.ParentRef) error {
	dependency, err := h.link.GetLiveParent(ctx, ref)
	switch {
	case errors.Is(err, apistore.ErrGone):
		return retry.Wait(0, h.link.Describe(ref)+" does not exist")
	case err != nil:
		return err
	case object.Deleting(dependency):
		return retry.Wait(0, h.link.Describe(ref)+" is being deleted")
	}
	h.unusedAt.Forget(dependency.GetUID())
	return h.ensureHeld(ctx, dependency)
}

// ensureHeld stores the finalizer on a live dependency.
func (h *Hold) ensureHeld(ctx context.Context, dependency client.Object) error {
	if h.dependencies.HasFinalizer(dependency) {
		return nil
	}
	state, err := h.dependencies.Pauses.Checker.Check(ctx, dependency)
	if err != nil {
		return err
	}
	if state == pause.External { // Its lifetime is someone else's affair, and nothing may be written to it.
		return nil
	}
	if !state.CanCleanUp() { // A missing Cluster is no reason to leave it unprotected.
		return engine.PausedBy(state).About(h.link.Describe(link.RefTo(dependency))).Err()
	}
	return h.dependencies.EnsureFinalizerOnRelated(ctx, dependency, engine.Family{}).Err()
}

// isNeededBy reports whether user still needs its dependency. One that only others'
// finalizers keep does not, and may itself be waiting for the dependency to go.
func (h *Hold) isNeededBy(user client.Object) bool {
	return !object.Deleting(user) || h.users.HasFinalizer(user)
}
