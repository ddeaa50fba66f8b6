package explore

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/safedelete/safedelete/deletetest"
	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
)

const finalizer = "example.com/hand-written"

var poll = ctrl.Result{RequeueAfter: time.Second}

// serverReconciler keeps a server, as providers do by hand.
type serverReconciler struct {
	client.Client
	secrets client.Reader
	cloud   *memcloud.Cloud
	bug     bug
}

func handWritten(b bug) builder {
	return func(env deletetest.Env, cloud *memcloud.Cloud) (controllers, error) {
		filter := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{})
		r := serverReconciler{Client: env.Client, secrets: env.Client, cloud: cloud, bug: b}
		if b == skipWithoutClient { // Only a live read can fail.
			r.secrets = env.APIReader
		}
		return controllers{{For: &infrav1.CloudMachine{}, Reconciler: r, Filter: filter}}, nil
	}
}

func stopped(obj client.Object, b bug) bool {
	meta := metav1.ObjectMeta{Annotations: obj.GetAnnotations()}
	return b != ignoresPause && metav1.HasAnnotation(meta, clusterv1.PausedAnnotation) ||
		b != ignoresMove && metav1.HasAnnotation(meta, "clusterctl.cluster.x-k8s.io/delete-for-move")
}

func (r serverReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	m := &infrav1.CloudMachine{}
	if err := r.Get(ctx, req.NamespacedName, m); err != nil || stopped(m, r.bug) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	secret := &corev1.Secret{}
	err := r.secrets.Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: m.Spec.CredentialsSecret}, secret)
	api := r.cloud.Project(string(secret.Data["project"]))
	switch {
	case err != nil && m.DeletionTimestamp != nil && r.bug == skipWithoutClient:
		return ctrl.Result{}, r.release(ctx, m)
	case err != nil:
		return ctrl.Result{}, err
	case m.DeletionTimestamp != nil:
		return r.cleanUp(ctx, api, m)
	}
	return ctrl.Result{}, r.provision(ctx, api, m)
}

func (r serverReconciler) provision(ctx context.Context, api *memcloud.Client, m *infrav1.CloudMachine) error {
	if r.bug != lateFinalizer {
		if err := r.protect(ctx, m); err != nil {
			return err
		}
	}
	if m.Status.ServerID == "" {
		create := api.Ensure
		if r.bug == noLookup {
			create = api.Create
		}
		server, err := create(ctx, memcloud.Resource{Kind: "server", Name: m.Name})
		if err != nil {
			return err
		}
		before := m.DeepCopy()
		m.Status.ServerID = server.ID
		if err := r.Status().Patch(ctx, m, client.MergeFrom(before)); err != nil {
			return err
		}
	}
	if m.DeletionTimestamp != nil {
		return nil
	}
	return r.protect(ctx, m)
}

func (r serverReconciler) protect(ctx context.Context, m *infrav1.CloudMachine) error {
	before := m.DeepCopy()
	switch {
	case !controllerutil.AddFinalizer(m, finalizer):
		return nil
	case r.bug == unlockedPatch:
		return r.Patch(ctx, m, client.MergeFrom(before))
	}
	return r.Update(ctx, m)
}

func (r serverReconciler) cleanUp(ctx context.Context, api *memcloud.Client, m *infrav1.CloudMachine) (ctrl.Result, error) {
	// Going by the ID in the status is what makes a stale status matter.
	if !controllerutil.ContainsFinalizer(m, finalizer) || m.Status.ServerID == "" && r.bug == unfencedRelease {
		return ctrl.Result{}, r.release(ctx, m)
	}
	server, err := api.Find(ctx, "server", m.Name)
	if err == nil && !server.Deleting {
		err = api.Delete(ctx, "server", server.ID)
	}
	if memcloud.Classifier.IsNotFound(err) || err != nil && r.bug == anyErrorIsGone || err == nil && r.bug == acceptedIsDone {
		return ctrl.Result{}, r.release(ctx, m)
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return poll, nil
}

func (r serverReconciler) release(ctx context.Context, m *infrav1.CloudMachine) error {
	i := slices.Index(m.Finalizers, finalizer)
	if i < 0 {
		return nil
	}
	if r.bug == unfencedRelease { // Careful of other finalizers, but not of a newer status.
		return r.Patch(ctx, m, client.RawPatch(types.JSONPatchType, fmt.Appendf(nil,
			`[{"op":"test","path":"/metadata/finalizers/%d","value":%q},{"op":"remove","path":"/metadata/finalizers/%[1]d"}]`, i, finalizer)))
	}
	controllerutil.RemoveFinalizer(m, finalizer)
	err := r.Update(ctx, m)
	if apierrors.IsConflict(err) && r.bug == swallowsConflict {
		return nil
	}
	return err
}
