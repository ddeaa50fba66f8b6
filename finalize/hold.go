package finalize

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/finalize/internal/related"
	"github.com/safedelete/safedelete/pause"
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
type Hold struct{ hold *related.Hold }

// NewHold returns a Hold for the objects that the given Finalizer guards. Call
// it at set-up, before that Finalizer is used. From then on, Guard takes the
// hold before it adds its own finalizer, and Ensure before it creates;
// both wait while the dependency is missing or deleting.
func NewHold[U client.Object](users *Finalizer[U], cfg HoldConfig[U]) (*Hold, error) {
	switch {
	case users == nil:
		return nil, errors.New("finalize: the users' Finalizer is nil")
	case cfg.Uses == nil:
		return nil, errors.New("finalize: hold: Uses is required")
	}
	spec, err := engine.SpecForRelatedKind(users.engine, cfg.Name, cfg.Kind)
	if err != nil {
		return nil, fmt.Errorf("finalize: hold: %w", err)
	}
	spec.Pause = cfg.Pause
	rule := link.Rule{KeyOf: untyped(cfg.Uses), AllNamespaces: cfg.AllNamespaces}
	hold, err := related.NewHold(users.engine, spec, rule, cfg.Namespaces)
	if err != nil {
		return nil, fmt.Errorf("finalize: hold: %w", err)
	}
	return &Hold{hold: hold}, nil
}

// Reconcile is the reconciler of dependencies. It holds those that have users,
// which covers existing objects and users that switch, and releases the rest.
func (h *Hold) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	return h.hold.Reconcile(ctx, req)
}

// SetupWithManager runs [Hold.Reconcile] in a controller of its own. It
// watches only the metadata of dependencies.
func (h *Hold) SetupWithManager(mgr manager.Manager, opts controller.Options) error {
	return h.hold.SetupWithManager(mgr, opts)
}
