package pause

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/safedelete/safedelete/internal/clock"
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
	// RequireCluster holds cleanup while a named Cluster does not exist.
	RequireCluster bool

	// IgnoreCluster is for controllers outside Cluster API, whose
	// spec.clusterName may mean something else. No Cluster is read or watched.
	IgnoreCluster bool
	// IgnoreAnnotations makes Cluster API's annotations mean nothing.
	IgnoreAnnotations bool
	// Rule is the controller's own way to suspend an object, such as a field
	// spec.suspend. It is not asked about a PartialObjectMetadata. Optional.
	Rule func(obj client.Object) Suspension

	// Filter limits [Checker.Mapper] to the objects that it accepts in a
	// generic event, as for --watch-filter. Optional.
	Filter predicate.Predicate
}

// Checker finds the [State] of objects. It is safe for concurrent use.
type Checker struct {
	cfg   Config
	types sync.Map // reflect.Type to *typeInfo
	// clusterVersions are those in the client's scheme, newest first.
	clusterVersions []string
}

// New returns a Checker, or an error that names what is wrong with cfg.
func New(cfg Config) (*Checker, error) {
	switch {
	case object.IsNil(cfg.Client):
		return nil, errors.New("pause: Client is required")
	case object.IsNil(cfg.APIReader):
		return nil, errors.New("pause: APIReader is required: give mgr.GetAPIReader(), or in a test the fake client")
	case cfg.IgnoreCluster && cfg.RequireCluster:
		return nil, errors.New("pause: set IgnoreCluster or RequireCluster, not both")
	}
	return newChecker(cfg), nil
}

// newChecker does not validate cfg. A Checker without clients can only judge
// objects that it is given, which is all that [Of] and [Predicate] need.
func newChecker(cfg Config) *Checker {
	c := &Checker{cfg: cfg}
	if cfg.Client != nil {
		c.clusterVersions = clusterVersionsIn(cfg.Client.Scheme())
	}
	return c
}

// IgnoresCluster reports whether [Config.IgnoreCluster] is set.
func (c *Checker) IgnoresCluster() bool { return c.cfg.IgnoreCluster }

// Check returns the state of obj, with its Cluster read from the cache. A
// Cluster that the cache lacks is looked for live. A lookup that takes over 10
// seconds is an error. With an error the state is Unknown.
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
	state, err := c.checkClusterAPI(ctx, obj, live)
	return c.withRule(state, obj, func() time.Time { return clock.Now(ctx) }), err
}

// checkClusterAPI is check without the Rule.
func (c *Checker) checkClusterAPI(ctx context.Context, obj client.Object, live bool) (State, error) {
	if state := c.byClusterAPI(obj, nil); state != Active {
		return state, nil
	}
	linked, err := c.linkedObject(ctx, obj, live)
	if err != nil {
		return Unknown, err
	}
	if linked != nil && c.kindOf(linked) != clusterKind {
		if state := c.byClusterAPI(linked, nil); state != Active {
			return state, nil
		}
	}
	key, cluster := c.clusterOf(obj, linked)
	if cluster != nil || key.Name == "" {
		return c.byClusterAPI(obj, cluster), nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	cluster, err = c.getCluster(ctx, key, live)
	if meta.IsNoMatchError(err) {
		err = fmt.Errorf("%w (outside Cluster API, set IgnoreCluster)", err)
	}
	if err != nil {
		return Unknown, fmt.Errorf("pause: reading Cluster %q: %w", key.Name, err)
	}
	if cluster != nil {
		return c.byClusterAPI(obj, cluster), nil
	}
	if c.cfg.RequireCluster {
		return ClusterAwaited, nil
	}
	return ClusterMissing, nil
}

// lookupTimeout bounds each lookup. A cache that cannot sync, as without RBAC on Clusters, would never answer.
const lookupTimeout = 10 * time.Second
