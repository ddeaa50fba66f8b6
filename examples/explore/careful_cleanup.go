package explore

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
)

func (r *carefulReconciler) cleanUp(ctx context.Context, m *infrav1.CloudMachine) (ctrl.Result, error) {
	if !controllerutil.ContainsFinalizer(m, finalizer) {
		return ctrl.Result{}, nil
	}
	if (r.bug == trustsStatus || r.bug == trustsStatusAndResyncs) && !meta.IsStatusConditionTrue(m.Status.Conditions, ready) {
		return ctrl.Result{}, r.removeFinalizer(ctx, m)
	}
	if _, err := r.getSecret(ctx); err != nil {
		return ctrl.Result{}, err
	}
	if err := r.saveFinalReport(ctx, m); err != nil {
		return ctrl.Result{}, err
	}
	left, err := r.findResources(ctx, m)
	if err != nil {
		return ctrl.Result{}, err
	}
	if len(left) > 0 {
		return poll, r.deleteAll(ctx, m, left)
	}
	if r.bug == releasesOldVersion {
		controllerutil.RemoveFinalizer(m, finalizer)
		return ctrl.Result{}, r.Update(ctx, m)
	}
	return ctrl.Result{}, r.removeFinalizer(ctx, m)
}

func (r *carefulReconciler) saveFinalReport(ctx context.Context, m *infrav1.CloudMachine) error {
	err := r.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name + "-report"}})
	if r.bug != needsOpenNamespace && apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return client.IgnoreAlreadyExists(err)
}

func (r *carefulReconciler) findResources(ctx context.Context, m *infrav1.CloudMachine) ([]memcloud.Resource, error) {
	left, err := r.findDisks(ctx)
	if err != nil {
		return nil, err
	}
	server, err := r.api.Find(ctx, "server", m.Name)
	if err != nil {
		return left, memcloud.Classifier.IgnoreNotFound(err)
	}
	return append(left, server), nil
}

func (r *carefulReconciler) findDisks(ctx context.Context) (disks []memcloud.Resource, err error) {
	if r.bug != needsOneFlawlessPass {
		disks, err = r.api.List(ctx, "disk")
		slices.SortFunc(disks, func(a, b memcloud.Resource) int { return strings.Compare(a.Name, b.Name) })
		return disks, err
	}
	for _, name := range r.disks {
		disk, err := r.api.Find(ctx, "disk", name)
		if err == nil {
			disks = append(disks, disk)
		} else if !memcloud.Classifier.IsNotFound(err) {
			return nil, err
		}
	}
	return disks, nil
}

func (r *carefulReconciler) deleteAll(ctx context.Context, m *infrav1.CloudMachine, resources []memcloud.Resource) error {
	for _, resource := range resources {
		if stop, err := r.mustStopNow(ctx, m); stop || err != nil {
			return err
		}
		if err := r.api.Delete(ctx, resource.Kind, resource.ID); memcloud.Classifier.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// mustStopNow looks again, since a pause may have begun during the pass.
func (r *carefulReconciler) mustStopNow(ctx context.Context, m *infrav1.CloudMachine) (bool, error) {
	if r.bug == looksForPauseOnce {
		return false, nil
	}
	now := &infrav1.CloudMachine{}
	if err := r.Get(ctx, client.ObjectKeyFromObject(m), now); err != nil {
		return false, err
	}
	return r.mustStop(ctx, now)
}
