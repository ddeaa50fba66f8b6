package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/leftover"
)

// strip shows what no finalizer can prevent, and the report of it.
func strip(ctx context.Context, c client.Writer, live client.Reader, cloud *memcloud.Cloud) error {
	fmt.Println("\nA second machine cannot be deleted, and someone strips its finalizer")
	owner, m := harness.Machines("default", "db")
	if err := c.Create(ctx, owner); err != nil {
		return err
	}
	m.OwnerReferences[0].UID = owner.UID
	cloud.Fail(memcloud.Call{Op: memcloud.Delete, Kind: "server"}, http.StatusForbidden)
	for _, scene := range []struct {
		act   func() error
		until string
	}{
		{func() error { return c.Create(ctx, m) }, "Ready=True"},
		{func() error { return c.Delete(ctx, m) }, "Deleting=True StepFailed"},
		{func() error {
			return c.Patch(ctx, m, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
		}, gone},
	} {
		if err := scene.act(); err != nil {
			return err
		}
		if _, _, err := await(ctx, live, m, scene.until); err != nil {
			return fmt.Errorf("waiting for %s: %w", scene.until, err)
		}
	}

	var reports corev1.EventList
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		err := live.List(ctx, &reports, client.MatchingFields{"reason": leftover.ReasonResourcesLeftOver})
		return len(reports.Items) > 0, err
	})
	if err != nil {
		return fmt.Errorf("waiting for the report: %w", err)
	}
	report := reports.Items[0]
	fmt.Printf("        object:     %s\n        cloud:      %s\n        event:      %s/%s %s: %s\n",
		gone, strings.Join(cloud.Inventory(), ", "), report.InvolvedObject.Kind, report.InvolvedObject.Name, report.Reason, report.Message)
	fmt.Println("\nThe server is left over, and the scan has reported it.")
	return nil
}
