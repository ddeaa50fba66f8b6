package related

import (
	"context"

	"github.com/safedelete/safedelete/finalize/internal/engine"
)

// Step is a step of the library's own, about Kubernetes objects.
type Step interface {
	Validate(target engine.Target) error
	// Run returns nil once the step is done.
	Run(ctx context.Context, target engine.Target) error
	// IsOver reports, by reads alone, whether what the last Run has waited for is gone.
	IsOver(ctx context.Context, target engine.Target) bool
}
