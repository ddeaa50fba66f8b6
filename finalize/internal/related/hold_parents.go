package related

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/link"
)

// The shared steps of siblings may need the members' dependency, such as their
// credentials. They run again if the parent's release fails, when the members
// have been released already. So the parent takes over as a user first.

// listParentsThatUse names the parents that have taken a dependency over, from
// the API server. It must come after the list of users, which they take over from.
func (h *Hold) listParentsThatUse(ctx context.Context, dependency client.Object) ([]string, error) {
	parents := h.users.Parents
	if parents == nil || parents.Spec.Plan == nil {
		return nil, nil
	}
	var opts []client.ListOption
	if !h.dependencies.Spec.SpansNamespaces && !parents.Spec.SpansNamespaces {
		opts = append(opts, client.InNamespace(dependency.GetNamespace()))
	}
	var names []string
	err := parents.Settings.Store.VisitLive(ctx, parents.Spec.Kind.BlankMetadata(), opts, func(parent client.Object) bool {
		record, unusable := parents.Records.ReadMetadata(parent)
		mayUse := unusable != nil || record.Own.Progress[annotation.OwnPlan].IsHeld(h.dependencies.Spec.Finalizer.Current, client.ObjectKeyFromObject(dependency))
		if mayUse && parents.HasFinalizer(parent) {
			names = append(names, link.RelativeName(client.ObjectKeyFromObject(parent), dependency))
		}
		return true
	})
	return names, err
}
