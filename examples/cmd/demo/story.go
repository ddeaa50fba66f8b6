package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/examples/memcloud"
)

const gone = "gone"

// tell acts out the story, and fails if the cloud is not as it should be at any point.
func tell(ctx context.Context, c client.Client, live client.Reader, cloud *memcloud.Cloud) error {
	cluster := harness.Cluster("default")
	owner, m := harness.Machines("default", "web")
	pause := func(paused bool) error {
		return c.Patch(ctx, cluster, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"paused":%t}}`, paused)))
	}
	start := time.Now()
	for _, scene := range []struct {
		title     string
		act       func() error
		until     string
		resources int
	}{
		{"Create a machine", func() error {
			err := errors.Join(c.Create(ctx, cluster), harness.AddCloudCluster(ctx, c, live, "default"), c.Create(ctx, harness.Credentials("default")), c.Create(ctx, owner))
			m.OwnerReferences[0].UID = owner.UID
			return errors.Join(err, c.Create(ctx, m))
		}, "Ready=True", 2},
		{"Pause its Cluster", func() error { return pause(true) }, "Paused=True", 2},
		{"Delete the machine while paused", func() error { return c.Delete(ctx, m) }, "Deleting=True Paused", 2},
		{"Unpause, during a cloud outage", func() error {
			cloud.Fail(memcloud.Call{}, http.StatusServiceUnavailable)
			return pause(false)
		}, "Deleting=True StepFailed", 2},
		{"End the outage; the server is slow to go", func() error {
			cloud.Linger("server", 1<<30)
			cloud.Intercept(nil)
			return nil
		}, "Deleting=True Waiting", 1},
		{"The cloud finishes deleting", func() error { cloud.Linger("server", 0); return nil }, gone, 0},
	} {
		fmt.Printf("\n%5.1fs  %s\n", time.Since(start).Seconds(), scene.title)
		if err := scene.act(); err != nil {
			return err
		}
		object, condition, err := await(ctx, live, m, scene.until)
		inventory := cloud.Inventory()
		fmt.Printf("        object:     %s\n        condition:  %s\n        cloud:      %s\n",
			object, condition, cmp.Or(strings.Join(inventory, ", "), "empty"))
		switch {
		case err != nil:
			return fmt.Errorf("waiting for %s: %w", scene.until, err)
		case object == gone && len(inventory) > 0:
			return fmt.Errorf("leaked: %v", inventory)
		case len(inventory) != scene.resources:
			return fmt.Errorf("the cloud has %d resources, want %d", len(inventory), scene.resources)
		}
	}
	fmt.Println("\nThe object is gone, and nothing leaked.")
	return nil
}

// await returns when the machine is gone, or its condition begins with the text.
func await(ctx context.Context, live client.Reader, m *infrav1.CloudMachine, until string) (object, condition string, err error) {
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (_ bool, err error) {
		object, condition, err = describe(ctx, live, m)
		return object == gone || strings.HasPrefix(condition, until), err
	})
	return object, condition, err
}

func describe(ctx context.Context, live client.Reader, of *infrav1.CloudMachine) (object, condition string, err error) {
	m := &infrav1.CloudMachine{}
	if err := live.Get(ctx, client.ObjectKeyFromObject(of), m); apierrors.IsNotFound(err) {
		return gone, "-", nil
	} else if err != nil {
		return "", "", err
	}
	if object = "live"; m.DeletionTimestamp != nil {
		object = "terminating"
	}
	object += fmt.Sprintf(", finalizers %v", m.Finalizers)
	for _, conditionType := range []string{"Deleting", "Paused", "Ready"} {
		if c := harness.Condition(m.Status.Conditions, conditionType); strings.HasPrefix(c, "True") {
			return object, conditionType + "=" + c, nil
		}
	}
	return object, "-", nil
}
