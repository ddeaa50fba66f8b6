package leftover

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

// Config configures a [Scanner]. It needs Name, Scope, Owners, and either Manager or Client.
type Config struct {
	// Name tells this Scanner's metrics from another's, such as "servers".
	Name string
	// Manager gives the client, a recorder for events, and the cache in which retained objects are seen to go.
	Manager manager.Manager
	// Client takes its place in a test or a command. It must read from the API server, and not from a cache.
	Client client.Client
	// Scope lists the cloud.
	Scope Scope
	// Owners has each kind whose objects may claim a resource. The kind of a parent claims too.
	Owners []Owner

	// Namespace is for a controller that watches only one. Default: objects are listed in all.
	Namespace string
	// Pause decides what is paused. Default: a Checker with no options.
	Pause *pause.Checker
	// ReportUntagged also reports the resources that have no token.
	ReportUntagged bool
	// CreateWindow is how long the cloud's reads may lag. Default: 1 minute.
	CreateWindow time.Duration
	// Interval is the time between two scans of [Scanner.Start]. Default: 10 minutes.
	Interval time.Duration
}

// Resource is one that the cloud lists. Leave out those that it shows as deleted.
type Resource struct {
	// ID appears in logs, events and conditions.
	ID string
	// Token is the tag that holds the token of its object, or empty if it has no such tag.
	Token string
	// Retained says that someone means it to outlive its object. Set it from a tag of
	// your own. A Scanner that runs also sets it for the retained objects that it has seen go.
	Retained bool
}

// Scope is a set of resources that one tag marks. Make it with [InParent] or [InInstallation].
type Scope struct {
	// parent is nil for an installation.
	parent client.Object
	list   func(ctx context.Context, parent client.Object) ([]Resource, error)
}

// InParent gives each object of a kind, such as the infrastructure cluster, a scope of its own. Tag
// resources with the parent's token, from finalize.IntentOf, which follows it through a move
// or a restore. The parent needs a Finalizer, to have a token. Its scope is scanned for as long as it exists.
func InParent[P client.Object](kind P, list func(ctx context.Context, parent P) ([]Resource, error)) Scope {
	if object.IsNil(kind) || list == nil {
		return Scope{}
	}
	return Scope{parent: kind, list: func(ctx context.Context, parent client.Object) ([]Resource, error) {
		typed, isParent := parent.(P)
		if !isParent {
			return nil, fmt.Errorf("leftover: the parent is a %T, and the scope is that of a %T", parent, kind)
		}
		return list(ctx, typed)
	}}
}

// InInstallation is one scope for all that this installation of the controller has made. Tag resources
// with a name that no other installation has. It is for objects that do not move: the source of a move
// reports the moved resources until their tag is changed. Any paused Cluster voids its scan.
func InInstallation(list func(ctx context.Context) ([]Resource, error)) Scope {
	if list == nil {
		return Scope{}
	}
	return Scope{list: func(ctx context.Context, _ client.Object) ([]Resource, error) { return list(ctx) }}
}

// Owner is a kind whose objects claim resources. Make it with [Kind].
type Owner struct {
	kind client.Object
	ids  func(client.Object) []string
}

// Kind returns the Owner of objects like the given empty one. They claim what has their token or is
// in their record, and the IDs that the function reads from their spec or status. It may be nil.
func Kind[T client.Object](kind T, ids func(obj T) []string) Owner {
	if ids == nil {
		ids = func(T) []string { return nil }
	}
	return Owner{kind: kind, ids: func(obj client.Object) []string { return ids(obj.(T)) }}
}

func (c Config) validate() error {
	switch {
	case strings.TrimSpace(c.Name) == "" || len(c.Name) > 63:
		return errors.New("Name is required, and may have 63 bytes")
	case object.IsNil(c.Client):
		return errors.New("Manager is required, or Client")
	case c.Scope.list == nil:
		return errors.New("Scope is required: give InParent an empty object and a function, or InInstallation a function")
	case len(c.Owners) == 0:
		return errors.New("Owners is required: without them, every resource would be reported")
	case c.Namespace != "" && len(validation.IsDNS1123Label(c.Namespace)) > 0:
		return fmt.Errorf("Namespace %.80q is not the name of a namespace", c.Namespace)
	case c.CreateWindow < time.Millisecond || c.Interval < time.Millisecond:
		return errors.New("CreateWindow and Interval must not be negative, and need a unit, as in 10*time.Minute")
	}
	for _, owner := range c.Owners {
		if object.IsNil(owner.kind) {
			return errors.New("Owners: give Kind an empty object, such as &infrav1.Machine{}")
		}
	}
	for _, owner := range c.claimants() {
		if _, err := object.ListOf(owner.kind, c.Client.Scheme()); err != nil {
			return fmt.Errorf("%T cannot be listed: %w", owner.kind, err)
		}
	}
	return nil
}

// claimants returns the owners, and the kind of the parents.
func (c Config) claimants() []Owner {
	if c.Scope.parent == nil {
		return c.Owners
	}
	return append([]Owner{Kind(c.Scope.parent, nil)}, c.Owners...)
}
