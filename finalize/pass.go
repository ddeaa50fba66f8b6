package finalize

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/engine"
)

// Pass is what the author's function is told, and may ask for, in one call by
// [Finalizer.Around] or [Siblings.Around]. It is valid until that function returns.
// In a unit test, the zero value is a pass that provisions, with the finalizer stored.
type Pass struct{ pass engine.Pass }

// Deleting reports whether the function must clean up, with [Pass.CleanUp].
// Ask this and not the object: the members of a parent that is being deleted
// have no deletion timestamp.
func (p *Pass) Deleting() bool { return p.pass.Cleanup != nil }

// CleanUp runs the steps, as Guard runs those of a Plan. Call it once, and
// return what it returns: zero and nil if every step is done. The finalizer is
// removed after the function has returned that, so a deferred save comes first.
func (p *Pass) CleanUp(ctx context.Context, steps ...Step) (reconcile.Result, error) {
	if p.pass.Cleanup == nil {
		return reconcile.Result{}, errors.New("finalize: CleanUp was called on an object that stays: ask Pass.Deleting first")
	}
	return p.pass.Cleanup.RunSteps(ctx, bindLater(steps))
}

// EnsureFinalizer stores the finalizer, under [Config.LateFinalizer]. Call it
// before the first change in the cloud. Return its error, which ends the pass:
// without [Config.SamePass], that is also how the pass that adds the finalizer
// ends. It does nothing if the finalizer is there.
func (p *Pass) EnsureFinalizer(ctx context.Context) error {
	if p.pass.Provisioning == nil {
		return nil
	}
	return p.pass.Provisioning.Ensure(ctx)
}
