package engine

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/internal/requeue"
	"github.com/safedelete/safedelete/pause"
)

// Pass is what the author's function may ask for. One field is set, by whether the object is to be cleaned up.
type Pass struct {
	Cleanup      *aroundCleanup
	Provisioning *aroundProvisioning
}

// aroundFunc is the author's function.
type aroundFunc func(context.Context, client.Object, Pass) (reconcile.Result, error)

// CallAround calls the author's function for an active object that stays.
func (p provisioning) CallAround(ctx context.Context, fn aroundFunc, ensureFinalizer func(context.Context) blocker.List) Result {
	e, obj := p.engine, p.obj
	provisioning := &aroundProvisioning{ensureFinalizer: ensureFinalizer}
	if !e.Spec.LateFinalizer || e.HasFinalizer(obj) || e.mayHaveResources(ctx, obj) {
		if err := provisioning.Ensure(ctx); err != nil {
			return Result{Blockers: provisioning.blockers}
		}
	}

	result, err := fn(ctx, obj, Pass{Provisioning: provisioning})

	// The function makes its patch helper after us, so that would miss a change
	// in memory. And a write ahead of its own save could make that conflict.
	// So could one that follows a late finalizer, whose event has started the next pass already.
	if !provisioning.blockers.IsAgain() {
		e.Conditions.tryWrite(ctx, Snapshot{Obj: obj, pause: pause.Active}, deletionStatus{})
	}
	if provisioning.blockers != nil && (err == nil || isOnly(err, provisioning.returned)) {
		return Result{Blockers: provisioning.blockers}
	}
	if err != nil {
		asked := result
		result, err = e.Settings.Policy.Result(err)
		result = requeue.WithOptionsOf(asked, result)
	}
	return Result{Goal: nothingMore, Requested: result, RequestedErr: err}
}

// isOnly reports whether the author's function has returned our error, and joined none of its own.
func isOnly(err, ours error) bool {
	only := true
	errtree.Walk(err, func(node error) bool {
		if node == ours {
			return false
		}
		branches, cause := errtree.Causes(node)
		only = only && (len(branches) > 0 || cause != nil)
		return only
	})
	return only
}

// aroundProvisioning is the state of a Pass over an object that stays.
type aroundProvisioning struct {
	// ensureFinalizer is nil once there is nothing left for it to do.
	ensureFinalizer func(context.Context) blocker.List
	blockers        blocker.List
	// returned is the error that EnsureFinalizer gave the function.
	returned error
}

// Ensure stores the finalizer, and returns an error if the pass must end.
func (a *aroundProvisioning) Ensure(ctx context.Context) error {
	if a.ensureFinalizer == nil {
		return nil
	}
	a.blockers = a.ensureFinalizer(ctx)
	a.returned = a.blockers.ErrWithMessage()
	switch {
	case a.blockers == nil:
		a.ensureFinalizer = nil
	case a.blockers.IsGone():
		a.returned = apistore.ErrChanged
	}
	return a.returned
}
