package readme_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/aws/smithy-go"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/examples/migrating/after"
	"github.com/safedelete/safedelete/examples/migrating/before"
	"github.com/safedelete/safedelete/examples/readme"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
)

var server = testenv.Shared{Options: func() (testenv.Options, error) {
	opts, err := harness.Install()
	opts.Controllers = false
	return opts, err
}}

func TestMain(m *testing.M) { testenv.Main(m, &server) }

// The controllers that the README and docs/migrating.md show, through a refusal and a deletion.
func TestTheManualsControllers(t *testing.T) {
	for name, tt := range map[string]struct {
		first, second func(*cloud) func(manager.Manager) error
		says          string
	}{
		"the README's": {readmeController, readmeController, `True StepFailed: step "server": Denied (UnauthorizedOperation)`},
		"the migrated one takes over from the hand-written one": {controllerBefore, controllerAfter, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k, c := server.Get(t).Kube(t, harness.Scheme()), &cloud{deniesDeletes: true}
			_, m := harness.Machines(k.Namespace, "web")
			m.OwnerReferences = nil
			k.Add(harness.Cluster(k.Namespace), m)
			stop := k.Manage(tt.first(c))
			testenv.Eventually(t, "the server", true, c.hasServer)
			stop()

			k.Manage(tt.second(c))
			k.Remove(m)
			testenv.Eventually(t, "a second try", true, c.wasRefusedTwice)
			testenv.Equal(t, "the condition", tt.says, harness.Condition(testenv.Live(k, m).Status.Conditions, finalize.ConditionDeleting))
			testenv.Equal(t, "Ready", strings.Replace(tt.says, "True StepFailed", "False Deleting", 1), harness.Condition(testenv.Live(k, m).Status.Conditions, finalize.ConditionReady))

			c.allowDeletes()
			k.AwaitGone(m)
			testenv.Equal(t, "the server exists", false, c.hasServer())
		})
	}
}

func readmeController(c *cloud) func(manager.Manager) error {
	return func(mgr manager.Manager) error {
		return (&readme.Reconciler{Cloud: readmeAPI{c}}).SetupWithManager(mgr)
	}
}

func controllerBefore(c *cloud) func(manager.Manager) error {
	return func(mgr manager.Manager) error {
		return (&before.Reconciler{Client: mgr.GetClient(), Cloud: c}).SetupWithManager(mgr)
	}
}

func controllerAfter(c *cloud) func(manager.Manager) error {
	return func(mgr manager.Manager) error {
		return (&after.Reconciler{Client: mgr.GetClient(), Cloud: c}).SetupWithManager(mgr)
	}
}

// cloud has at most one server, and the errors of AWS.
type cloud struct {
	mu                    sync.Mutex
	server, deniesDeletes bool
	tag                   string
	refusals              int
}

func locked[T any](c *cloud, fn func() T) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return fn()
}

func (c *cloud) hasServer() bool       { return locked(c, func() bool { return c.server }) }
func (c *cloud) wasRefusedTwice() bool { return locked(c, func() bool { return c.refusals >= 2 }) }
func (c *cloud) allowDeletes()         { locked(c, func() bool { c.deniesDeletes = false; return true }) }

func (c *cloud) EnsureServer(context.Context, string) error {
	return locked(c, func() error { c.server = true; return nil })
}

// DeleteServer does not report the server as gone in the call that deletes it.
func (c *cloud) DeleteServer(context.Context, string) (gone bool, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.deniesDeletes {
		c.refusals++
		return false, awsError("UnauthorizedOperation")
	}
	gone, c.server = !c.server, false
	return gone, nil
}

func awsError(code string) error {
	return fmt.Errorf("calling EC2: %w", &smithy.GenericAPIError{Code: code})
}

type readmeAPI struct{ *cloud }

// CreateServer loses its reply.
func (a readmeAPI) CreateServer(_ context.Context, _, tag string) (readme.Server, error) {
	return readme.Server{}, locked(a.cloud, func() error { a.server, a.tag = true, tag; return awsError("InternalError") })
}

func (a readmeAPI) ServersTagged(_ context.Context, tag string) ([]readme.Server, error) {
	if !locked(a.cloud, func() bool { return a.server && a.tag == tag }) {
		return nil, nil
	}
	return []readme.Server{{ID: "i-1", Tag: tag}}, nil
}

func (a readmeAPI) DeleteServer(ctx context.Context, id string) error {
	_, err := a.cloud.DeleteServer(ctx, id)
	return err
}
