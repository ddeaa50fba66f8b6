package pause

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

// Config configures a [Checker].
type Config struct {
	// Client reads Clusters from the cache. Required. If its scheme has no
	// Cluster type they are read as unstructured, which a manager's client
	// does not cache by default.
	Client client.Client
	// APIReader reads from the API server: mgr.GetAPIReader(). Required.
	APIReader client.Reader
	// Link returns another object whose pause obj shares: the claim of an
	// IPAddress, an owner, or the Cluster itself. It must read through r, which
	// is live when the check is. A nil object means none. Optional.
	Link func(ctx context.Context, r client.Reader, obj client.Object) (client.Object, error)
	// ManagedBy makes the cluster.x-k8s.io/managed-by annotation count, as
	// Cluster API asks of infrastructure clusters.
	ManagedBy bool
	// RequireCluster holds cleanup while a named Cluster does not exist.
	RequireCluster bool
}

// Checker finds the [State] of objects. It is safe for concurrent use.
type Checker struct {
	cfg   Config
	types sync.Map // reflect.Type to *typeInfo
	// versions are those of Cluster in the client's scheme, newest first.
	versions []string
}

// New returns a Checker, or an error that names what is wrong with cfg.
func New(cfg Config) (*Checker, error) {
	switch {
	case object.IsNil(cfg.Client):
		return nil, errors.New("pause: Client is required")
	case object.IsNil(cfg.APIReader):
		return nil, errors.New("pause: APIReader is required: give mgr.GetAPIReader(), or in a test the fake client")
	}
	return &Checker{cfg: cfg, versions: clusterVersions(cfg.Client.Scheme())}, nil
}

// Check returns the state of obj, with its Cluster read from the cache. A
// Cluster that the cache lacks is looked for live. With an error the state is
// Unknown.
func (c *Checker) Check(ctx context.Context, obj client.Object) (State, error) {
	return c.check(ctx, obj, false)
}

// CheckLive is Check with the Cluster read from the API server. Use it, on a
// freshly read obj, before destructive work: clusterctl move does not wait for
// caches to see its pause.
func (c *Checker) CheckLive(ctx context.Context, obj client.Object) (State, error) {
	return c.check(ctx, obj, true)
}

func (c *Checker) check(ctx context.Context, obj client.Object, live bool) (State, error) {
	if object.IsNil(obj) {
		return Unknown, errors.New("pause: the object is nil")
	}
	if state := c.Of(obj, nil); state != Active {
		return state, nil
	}
	linked, err := c.linked(ctx, obj, live)
	if err != nil {
		return Unknown, err
	}
	if linked != nil && c.kindOf(linked) != clusterKind {
		if state := c.Of(linked, nil); state != Active {
			return state, nil
		}
	}
	key, cluster := c.clusterOf(obj, linked)
	if cluster != nil || key.Name == "" {
		return c.Of(obj, cluster), nil
	}
	switch cluster, err = c.getCluster(ctx, key, live); {
	case err != nil:
		return Unknown, fmt.Errorf("pause: reading Cluster %q: %w", key.Name, err)
	case cluster != nil:
		return c.Of(obj, cluster), nil
	case c.cfg.RequireCluster:
		return ClusterAwaited, nil
	}
	return ClusterMissing, nil
}

// Split divides objects into those that may be touched and those that may not,
// keeping their order. A pool must still count what the second kind hold. A
// deleting object is active if it can be cleaned up, any other if it can be
// provisioned. If one check fails, Split returns only the error.
func Split[T client.Object](ctx context.Context, c *Checker, objects []T) (active, paused []T, err error) {
	for _, obj := range objects {
		state, err := c.Check(ctx, obj)
		switch {
		case err != nil:
			return nil, nil, err
		case state.CanProvision(), object.Deleting(obj) && state.CanCleanUp():
			active = append(active, obj)
		default:
			paused = append(paused, obj)
		}
	}
	return active, paused, nil
}
