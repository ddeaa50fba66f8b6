package provider

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/retry"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	m := &kube.Machine{}
	if err := r.client.Get(ctx, req.NamespacedName, m); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	around := r.stage.Has(trait.Around)
	switch {
	case r.siblings != nil && around:
		return r.siblings.Around(ctx, m).Result()
	case r.siblings != nil:
		return r.siblings.ReconcileMember(ctx, m, r.provisionMember).Result()
	case around:
		return r.machines.Around(ctx, m, r.around).Result()
	}
	return r.guard(ctx, m)
}

func (r *reconciler) guard(ctx context.Context, m *kube.Machine) (ctrl.Result, error) {
	save := r.newSaver(m)
	if out := r.machines.Guard(ctx, m); !out.Proceed() {
		return out.Result()
	}
	err := r.provision(ctx, m)
	return retry.Policy{Classifier: classifier}.Result(errors.Join(err, save(ctx)))
}

func (r *reconciler) provisionMember(ctx context.Context, parent *kube.Network, m *kube.Machine) (ctrl.Result, error) {
	r.noteScope(parent, m)
	save := r.newSaver(m)
	err := r.provision(ctx, m)
	return ctrl.Result{}, errors.Join(err, save(ctx))
}

func (r *reconciler) around(ctx context.Context, m *kube.Machine, pass *finalize.Pass) (_ ctrl.Result, err error) {
	save := r.newSaver(m)
	defer func() { err = errors.Join(err, save(ctx)) }()
	if r.uses(trait.RebuiltConditions) {
		m.Status.Conditions = []metav1.Condition{
			{Type: "Seen", Status: metav1.ConditionTrue, Reason: "Seen", LastTransitionTime: m.CreationTimestamp},
		}
	}
	if pass.Deleting() {
		return r.cleanUp(ctx, m, pass)
	}
	if _, err := r.account(ctx, m); err != nil {
		return ctrl.Result{}, err
	}
	if err := pass.EnsureFinalizer(ctx); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, r.provision(ctx, m)
}

func (r *reconciler) cleanUp(ctx context.Context, m *kube.Machine, pass *finalize.Pass) (ctrl.Result, error) {
	if r.uses(trait.OwnCondition) {
		save := r.newSaver(m)
		meta.SetStatusCondition(&m.Status.Conditions, metav1.Condition{Type: "ServerReady", Status: metav1.ConditionFalse, Reason: "Deleting"})
		if err := save(ctx); err != nil {
			return ctrl.Result{}, err
		}
		defer meta.SetStatusCondition(&m.Status.Conditions, metav1.Condition{Type: "ServerReady", Status: metav1.ConditionFalse, Reason: "Deleted"})
	}
	if r.stage.Has(trait.ExistingMethod) {
		return r.reconcileDelete(ctx, m, pass)
	}
	steps, err := r.plan(ctx, m)
	if err != nil {
		return ctrl.Result{}, err
	}
	return pass.CleanUp(ctx, steps...)
}
