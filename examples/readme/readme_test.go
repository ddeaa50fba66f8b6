package readme_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/aws/smithy-go"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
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

			c.allowDeletes()
			k.AwaitGone(m)
			testenv.Equal(t, "the server and its target", []bool{false, false}, []bool{c.hasServer(), c.hasTarget()})
		})
	}
}

func readmeController(c *cloud) func(manager.Manager) error {
	return func(mgr manager.Manager) error {
		connect := func(context.Context, *infrav1.CloudMachine) (readme.API, error) { return readmeAPI{c}, nil }
		return (&readme.Reconciler{Client: mgr.GetClient(), Connect: connect}).Setup(mgr)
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

// cloud has at most one server and one target, and the errors of AWS.
type cloud struct {
	mu                            sync.Mutex
	server, target, deniesDeletes bool
	refusals                      int
}

func locked[T any](c *cloud, fn func() T) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return fn()
}

func (c *cloud) hasServer() bool       { return locked(c, func() bool { return c.server }) }
func (c *cloud) hasTarget() bool       { return locked(c, func() bool { return c.target }) }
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

func (a readmeAPI) EnsureServer(context.Context) error {
	return locked(a.cloud, func() error { a.server, a.target = true, true; return nil })
}

func (a readmeAPI) RemoveTarget(context.Context) error {
	return locked(a.cloud, func() error {
		if !a.target {
			return awsError("InvalidInstanceID.NotFound")
		}
		a.target = false
		return nil
	})
}

func (a readmeAPI) DeleteServer(ctx context.Context) error {
	_, err := a.cloud.DeleteServer(ctx, "")
	return err
}

func (a readmeAPI) ServerPresence(context.Context) (finalize.Presence, error) {
	if !a.hasServer() {
		return finalize.Present, awsError("InvalidInstanceID.NotFound")
	}
	return finalize.Present, nil
}
