package provider

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

func (r *reconciler) setUpSiblings(mgr ctrl.Manager) (err error) {
	if !r.stage.Use(trait.Siblings) {
		return nil
	}
	r.siblings, err = finalize.NewSiblings(r.machines, r.siblingsConfig())
	if err != nil {
		return err
	}
	if !r.stage.Use(trait.TeardownFirst) {
		return r.siblings.SetupWithManager(mgr, r.options())
	}
	return ctrl.NewControllerManagedBy(mgr).For(&kube.Network{}).WithOptions(r.options()).Complete(reconcile.Func(r.reconcileParent))
}

func (r *reconciler) siblingsConfig() finalize.SiblingsConfig[*kube.Network, *kube.Machine] {
	s := r.stage
	cfg := finalize.SiblingsConfig[*kube.Network, *kube.Machine]{
		Shared: func(ctx context.Context, n *kube.Network) ([]finalize.Step, error) {
			return r.planShared(ctx, n, sharedSpec(cloud.Zone, n.Spec.CloudName, cloud.Zone))
		},
	}
	if !s.Has(trait.NoConditions) {
		cfg.Conditions = func(n *kube.Network) *[]metav1.Condition { return &n.Status.Conditions }
	}
	if s.Has(trait.Account) {
		cfg.Account = func(ctx context.Context, n *kube.Network) (string, error) { return r.account(ctx, n) }
	}
	if s.Has(trait.IgnoresHeartbeat) {
		cfg.IgnoreChanges = func(n *kube.Network) { n.Status.Heartbeat = 0 }
	}
	if s.Use(trait.LabelLink) {
		cfg.Label = kube.ParentLabel
	}
	if s.Use(trait.SharedKeys) {
		cfg.SharedKeys = func(m *kube.Machine) []string { return []string{m.Spec.Domain} }
		cfg.SharedByKey = func(ctx context.Context, _ *kube.Network, m *kube.Machine, key string) ([]finalize.Step, error) {
			return r.planShared(ctx, m, sharedSpec(cloud.Domain, m.Spec.Zone, key))
		}
	}
	if s.Use(trait.OrphanPlan) {
		cfg.SharedByOrphan = func(ctx context.Context, m *kube.Machine) ([]finalize.Step, error) {
			return r.planShared(ctx, m, sharedSpec(cloud.Zone, m.Spec.Zone, cloud.Zone))
		}
	}
	if s.Use(trait.MemberPlan) {
		cfg.MemberPlan = func(ctx context.Context, _ *kube.Network, m *kube.Machine) ([]finalize.Step, error) {
			return r.plan(ctx, m)
		}
	}
	if s.Has(trait.Around) {
		cfg.Reconcile = func(ctx context.Context, parent *kube.Network, m *kube.Machine, pass *finalize.Pass) (ctrl.Result, error) {
			r.noteScope(parent, m)
			return r.around(ctx, m, pass)
		}
	}
	return cfg
}

func (r *reconciler) planShared(ctx context.Context, obj client.Object, spec cloud.Spec) ([]finalize.Step, error) {
	r.planned.Store(obj.GetUID(), time.Now())
	api, err := r.connect(ctx, obj, true)
	if err != nil {
		return nil, err
	}
	found := listing(api, cloud.Filter{Group: spec.Group, Name: spec.Name, Tag: spec.Tag})
	return []finalize.Step{r.step(removal{name: spec.Sort, lookup: found})}, nil
}

func (r *reconciler) reconcileParent(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	n := &kube.Network{}
	if err := r.client.Get(ctx, req.NamespacedName, n); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return r.siblings.TeardownFirst(ctx, n).Result()
}
