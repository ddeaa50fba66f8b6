package engine

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/uninstall"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/object"
)

// The look at the CRDs, which comes once at the start of a deletion.

var clusterKind = schema.GroupKind{Group: capi.Group, Kind: "Cluster"}

// crdFinding is what that look has shown.
type crdFinding struct {
	// knownAt is when the deletion was first seen. Only a look that began later counts.
	knownAt uninstall.Moment
	isKnown bool
	// deleted is the kind whose CRD is being deleted, if one's is. failure says why nothing is known.
	deleted, failure string
}

// reasonsOfABegunCleanup are those that the Deleting condition has only after the look.
var reasonsOfABegunCleanup = []string{
	blocker.ReasonWaiting, blocker.ReasonStepFailed, blocker.ReasonPlanFailed, blocker.ReasonCreateWindow,
	blocker.ReasonWrongAccount, blocker.ReasonOwnerUnknown, blocker.ReasonObjectChanging,
}

// lookAtCRDs fills in the finding. It blocks only to let one look serve many deletions.
func (e *Engine) lookAtCRDs(ctx context.Context, view client.Object, finding *crdFinding) blocker.List {
	if finding.isKnown || !object.Deleting(view) || e.isOnAFakeClient(view) {
		return nil
	}
	if slices.Contains(reasonsOfABegunCleanup, e.Conditions.get(view, capi.DeletingCondition).Reason) {
		finding.isKnown, finding.failure = true, ""
		return nil
	}
	if finding.knownAt == 0 {
		finding.knownAt = e.Settings.CRDs.Now()
	}
	deleted, err := e.deletedCRDAmong(ctx, finding.knownAt, e.kindsThatDelete(ctx, view))
	if errors.Is(err, uninstall.ErrTooSoon) {
		return blocker.Again(err.Error())
	}
	finding.isKnown, finding.deleted, finding.failure = err == nil, deleted, ""
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot tell whether a CRD is being deleted")
		finding.failure = e.APIError("looking whether a CRD is being deleted", err).Message() +
			" (the controller needs Config.Manager, or else get on customresourcedefinitions)"
	}
	return nil
}

// isOnAFakeClient is true in a unit test, which has no CRDs. A real server gives each object a UID, and each kind a mapping.
func (e *Engine) isOnAFakeClient(obj client.Object) bool {
	return obj.GetUID() == "" || e.Settings.Store.HasNoMapping(e.Spec.Kind)
}

// IsClearedOfUninstall makes the look if need be, and reports whether it has found nothing.
func (e *Engine) IsClearedOfUninstall(ctx context.Context, view client.Object, remembered *Memory) bool {
	finding := &remembered.crds
	return e.lookAtCRDs(ctx, view, finding) == nil && finding.deleted == "" && finding.failure == ""
}

// kindsThatDelete returns the custom kinds whose uninstall would delete obj, its own first.
func (e *Engine) kindsThatDelete(ctx context.Context, obj client.Object) []schema.GroupVersionKind {
	kinds := append([]schema.GroupVersionKind{e.Spec.Kind.GVK}, e.RelatedKinds...)
	for _, owner := range obj.GetOwnerReferences() {
		kinds = append(kinds, schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind))
	}
	if cluster, err := e.Pauses.Checker.ClusterOf(ctx, obj); err != nil || cluster.Name != "" {
		kinds = append(kinds, e.Settings.Store.WithServedVersion(clusterKind))
	}
	return slices.DeleteFunc(kinds, func(kind schema.GroupVersionKind) bool { return apistore.IsBuiltIn(kind.Group) })
}

// deletedCRDAmong returns the first kind whose CRD is being deleted or is gone, or "" if there is none.
func (e *Engine) deletedCRDAmong(ctx context.Context, after uninstall.Moment, kinds []schema.GroupVersionKind) (string, error) {
	statuses, err := e.Settings.CRDs.Check(ctx, after, kinds)
	for i, status := range statuses {
		// The object exists, so its kind is not a CRD's: it is an aggregated API's, or a fake's.
		if status == uninstall.Missing && kinds[i] == e.Spec.Kind.GVK {
			return "", nil
		}
		if status != uninstall.Installed {
			return kinds[i].GroupKind().String(), nil
		}
	}
	return "", err
}

// isClusterAPIUninstalled is for an object whose Cluster cannot be read. With no CRD there is no Cluster, and so no pause.
func (e *Engine) isClusterAPIUninstalled(ctx context.Context, obj client.Object, readErr error) bool {
	if !object.Deleting(obj) || e.isOnAFakeClient(obj) || !meta.IsNoMatchError(readErr) && !apierrors.IsNotFound(readErr) {
		return false
	}
	// A look that was shared with others may be old, and Cluster API be back in a version that cannot be read.
	statuses, err := e.Settings.CRDs.Check(ctx, e.Settings.CRDs.Now(), []schema.GroupVersionKind{e.Settings.Store.WithServedVersion(clusterKind)})
	return err == nil && statuses[0] == uninstall.Missing
}
