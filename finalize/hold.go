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

// HoldConfig configures a [Hold] for users of type U. It needs Name, Kind, and either Uses or Find.
type HoldConfig[U client.Object] struct {
	// Name is the finalizer on the dependency. Give each kind of user its own.
	Name string
	// Kind is an empty object of the dependency's kind, such as &corev1.Secret{}.
	Kind client.Object
	// Uses names a user's dependency. An empty name means none, and an empty
	// namespace the user's own.
	Uses func(user U) client.ObjectKey
	// Find takes the place of Uses for a dependency that has to be looked up, such as the Secret of a machine's
	// cluster. It gets the cache, in each pass that provisions. What it returns goes into the user's record,
	// and stays held until it returns another. Return retry.Wait if the dependency is not there yet.
	// To follow a change at once, let the controller watch what Find reads.
	Find func(ctx context.Context, cache client.Reader, user U) (client.ObjectKey, error)
	// AllNamespaces lets Uses or Find name another namespace. Users are then listed in all.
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
// It keeps the object, and not its contents. It does not delete the users, so a
// dependency that is deleted first stays until someone does; [Siblings] cleans them up instead.
type Hold struct{ hold *related.Hold }

// NewHold returns a Hold for the objects that the given Finalizer guards. Call
// it at set-up, before that Finalizer is used. From then on, Guard takes the
// hold before it adds its own finalizer, and Ensure before it creates;
// both wait while the dependency is missing or deleting.
func NewHold[U client.Object](users *Finalizer[U], cfg HoldConfig[U]) (*Hold, error) {
	switch {
	case users == nil:
		return nil, errors.New("finalize: the users' Finalizer is nil")
	case (cfg.Uses == nil) == (cfg.Find == nil):
		return nil, errors.New("finalize: hold: either Uses is required, or Find")
	}
	spec, err := engine.SpecForRelatedKind(users.engine, cfg.Name, cfg.Kind)
	if err != nil {
		return nil, fmt.Errorf("finalize: hold: %w", err)
	}
	spec.Pause = cfg.Pause
	rule := link.Rule{KeyOf: untyped(cfg.Uses), AllNamespaces: cfg.AllNamespaces}
	var find related.FindFunc
	if cfg.Find != nil {
		find = func(ctx context.Context, cache client.Reader, user client.Object) (client.ObjectKey, error) {
			return cfg.Find(ctx, cache, user.(U))
		}
	}
	hold, err := related.NewHold(users.engine, spec, rule, find, cfg.Namespaces)
	if err != nil {
		return nil, fmt.Errorf("finalize: hold: %w", err)
	}
	return &Hold{hold: hold}, nil
}

// KeyOf names the dependency that is held for a user. A cleanup asks this in place
// of repeating [HoldConfig.Find], whose objects may be gone. An empty name means none.
func (h *Hold) KeyOf(ctx context.Context, user client.Object) (client.ObjectKey, error) {
	return h.hold.KeyOf(ctx, user)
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
