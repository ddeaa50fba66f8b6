// Package recipes is the code of docs/recipes.md.
package recipes

import (
	"context"
	"time"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/retry"
)

// Node is a server that runs workloads.
type Node interface {
	// Evict asks the workloads to leave, and returns how many are still there.
	Evict(ctx context.Context) (int, error)
	// Delete returns a NotFound once the server is gone.
	Delete(ctx context.Context) error
}

// DrainThenDelete gives the workloads ten minutes.
func DrainThenDelete(node Node) []finalize.Step {
	drain := func(ctx context.Context) error {
		left, err := node.Evict(ctx)
		if err == nil && left > 0 {
			return retry.Wait(0, "workloads are still leaving")
		}
		return err
	}
	return []finalize.Step{
		{Name: "drain", Delete: drain, Immediate: true, Once: true, Deadline: 10 * time.Minute},
		{Name: "server", Delete: node.Delete},
	}
}
