package provider

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/cluster-api/util/patch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// newSaver returns a function that stores what has changed in m since now.
func (r *reconciler) newSaver(m *kube.Machine) func(context.Context) error {
	before := m.DeepCopy()
	return func(ctx context.Context) error {
		// How often a provider provisions is its own affair, and so are the retries of its patch helper.
		if _, cleansUp := r.planned.Load(m.UID); cleansUp || m.DeletionTimestamp != nil {
			ctx = kube.CountedAtMost(ctx, 1)
		} else {
			ctx = kube.CountedAtMost(ctx, 0)
		}
		switch {
		case equality.Semantic.DeepEqual(before.Status, m.Status):
			return nil
		case r.stage.Has(trait.SaveByUpdate):
			return r.client.Status().Update(ctx, m)
		case r.uses(trait.PatchHelper):
			helper, err := patch.NewHelper(before, r.client)
			if err != nil {
				return err
			}
			return helper.Patch(ctx, m)
		}
		return r.client.Status().Patch(ctx, m, client.MergeFrom(before))
	}
}
