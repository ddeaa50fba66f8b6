package provider

import (
	"context"
	"errors"
	"slices"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/retry"
	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/stage"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// Handwritten is the Program that has the same steps, and a plain loop in place of the library.
func Handwritten(s *stage.Stage, c *cloud.Cloud, server *kube.Server, _ time.Duration) (*kube.Process, error) {
	mgr := server.NewProcess(s.Context())
	r := &reconciler{stage: s, cloud: c, client: mgr.GetClient()}
	return mgr, ctrl.NewControllerManagedBy(mgr).For(&kube.Machine{}).WithOptions(r.options()).Complete(reconcile.Func(r.reconcileByHand))
}

func (r *reconciler) reconcileByHand(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	m := &kube.Machine{}
	if err := r.client.Get(ctx, req.NamespacedName, m); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if m.DeletionTimestamp.IsZero() {
		if controllerutil.AddFinalizer(m, kube.Finalizer) {
			if err := r.client.Update(ctx, m); err != nil || !r.stage.Has(trait.SamePass) {
				return ctrl.Result{}, err
			}
		}
		save := r.newSaver(m)
		err := r.provision(ctx, m)
		return retry.Policy{Classifier: classifier}.Result(errors.Join(err, save(ctx)))
	}
	if !controllerutil.ContainsFinalizer(m, kube.Finalizer) {
		return ctrl.Result{}, nil
	}
	done, err := r.loop(ctx, m)
	if err != nil || !done {
		return ctrl.Result{RequeueAfter: 5 * time.Second}, nil //nolint:nilerr // Errors are polled too.
	}
	controllerutil.RemoveFinalizer(m, kube.Finalizer)
	return ctrl.Result{}, r.client.Update(ctx, m)
}

// reconcileDelete is the plain loop as a provider had it, with CleanUp in place of the line that removed the finalizer.
func (r *reconciler) reconcileDelete(ctx context.Context, m *kube.Machine, pass *finalize.Pass) (ctrl.Result, error) {
	r.uses(trait.ExistingMethod)
	done, err := r.loop(ctx, m)
	switch {
	case done:
		return pass.CleanUp(ctx)
	case err != nil || r.uses(trait.EmptyResult):
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: 5 * time.Second}, nil
}

// loop goes through a machine's removals, up to the first that the cloud does not show as gone.
func (r *reconciler) loop(ctx context.Context, m *kube.Machine) (done bool, _ error) {
	asked := time.Now()
	r.planned.Store(m.UID, asked)
	all, err := r.removalsOf(ctx, m)
	if err == nil && all.prepare != nil {
		err = all.prepare(ctx)
	}
	if err != nil {
		return false, err
	}
	remove := deleteAndObserve
	if r.stage.Has(trait.NoObserve) && !r.stage.Has(trait.Immediate) && !r.stage.Has(trait.ExistingMethod) {
		remove = deleteUntilGone
	}
	for _, removal := range slices.Concat([]removal{all.server}, all.volumes, []removal{all.vpc}) {
		if done, err := remove(ctx, removal, asked); !done {
			return false, err
		}
	}
	return true, nil
}

func deleteAndObserve(ctx context.Context, removal removal, asked time.Time) (done bool, _ error) {
	presence, err := removal.observe(ctx)
	if err == nil && presence == finalize.Present {
		err = removal.delete(ctx, asked)
		if err == nil || isGone(err) {
			presence, err = removal.observe(ctx)
		}
	}
	return err == nil && presence == finalize.Absent, err
}

// deleteUntilGone is all that a loop can do with steps that have no Observe.
func deleteUntilGone(ctx context.Context, removal removal, asked time.Time) (done bool, _ error) {
	err := removal.delete(ctx, asked)
	if err == nil {
		err = removal.delete(ctx, asked)
	}
	if isGone(err) {
		return true, nil
	}
	return false, err
}
