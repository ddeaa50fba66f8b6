package finalize

import (
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/errclass/cloud"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/retry"
)

// Pass is what the author's function is told, and may ask for, in one call by
// [Finalizer.Around] or [Siblings.Around]. It is valid until that function returns.
// In a unit test, the zero value is a pass that provisions, with the finalizer stored; see also [DeletingPass].
type Pass struct {
	pass engine.Pass
	// isDetached is set by DeletingPass.
	isDetached, isCleanedUp bool
}

// DeletingPass returns a pass that cleans up, for a unit test of the author's function. Its CleanUp runs the steps
// with no Finalizer and no client, so it knows only the built-in rules for errors, and cannot run the steps of
// [Declared], [Dependents] or [AwaitFinalizer]. For those, call [Finalizer.Around] with the fake client.
func DeletingPass() *Pass { return &Pass{isDetached: true} }

// CleanedUp reports whether CleanUp has been called and has found every step done.
// A unit test asks this where it would look for the removal of the finalizer.
func (p *Pass) CleanedUp() bool { return p.isCleanedUp }

// Deleting reports whether the function must clean up, with [Pass.CleanUp].
// Ask this and not the object: the members of a parent that is being deleted
// have no deletion timestamp.
func (p *Pass) Deleting() bool { return p.pass.Cleanup != nil || p.isDetached }

// CleanUp runs the steps, as Guard runs those of a Plan. Call it once, and
// return what it returns: zero and nil if every step is done, a delay while one
// waits, and an error if one has failed. The finalizer is
// removed after the function has returned that, so a deferred save comes first.
func (p *Pass) CleanUp(ctx context.Context, steps ...Step) (result reconcile.Result, err error) {
	switch {
	case !p.Deleting():
		return reconcile.Result{}, errors.New("finalize: CleanUp was called on an object that stays: ask Pass.Deleting first")
	case !p.isDetached:
		result, err = p.pass.Cleanup.RunSteps(ctx, bindLater(steps))
	case slices.ContainsFunc(steps, needsFinalizer):
		return reconcile.Result{}, errors.New("finalize: a DeletingPass cannot run a ready-made step: call Around with the fake client")
	default:
		result, err = engine.RunDetached(ctx, retry.Policy{Classifier: errclass.New(cloud.All)}, bindLater(steps))
	}
	p.isCleanedUp = err == nil && result.RequeueAfter == 0
	return result, err
}

func needsFinalizer(s Step) bool {
	return s.readyMade != nil || s.declared != nil || slices.ContainsFunc(slices.Concat(s.chains...), needsFinalizer)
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
