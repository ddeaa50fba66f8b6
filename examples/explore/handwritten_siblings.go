package explore

import (
	"context"
	"slices"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/safedelete/safedelete/deletetest"
	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
)

// recordReconciler keeps a DNS record for each endpoint, in a zone that they
// share. It has one worker, and one control plane to serve.
type recordReconciler struct {
	client.Client
	live client.Reader
	api  *memcloud.Client
	bug  bug
}

func handWrittenSiblings(b bug) builder {
	return func(env deletetest.Env, cloud *memcloud.Cloud) (controllers, error) {
		r := recordReconciler{env.Client, env.APIReader, cloud.Project("p"), b}
		return controllers{{For: &infrav1.PrivateEndpoint{}, Reconciler: r, Watches: []deletetest.Watch{{Kind: &infrav1.HostedControlPlane{}}}}}, nil
	}
}

func (r recordReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	e, parent := &infrav1.PrivateEndpoint{}, &infrav1.HostedControlPlane{}
	if err := r.live.Get(ctx, req.NamespacedName, e); err != nil || stopped(e, r.bug) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if err := r.live.Get(ctx, client.ObjectKey{Namespace: e.Namespace, Name: "hcp"}, parent); err != nil || stopped(parent, r.bug) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if e.DeletionTimestamp != nil || parent.DeletionTimestamp != nil {
		return ctrl.Result{}, r.cleanUp(ctx, parent, e)
	}
	if err := r.edit(ctx, controllerutil.AddFinalizer, parent, e); err != nil {
		return ctrl.Result{}, err
	}
	_, err := r.api.Ensure(ctx, memcloud.Resource{Kind: "zone", Name: parent.Name})
	if err == nil {
		_, err = r.api.Ensure(ctx, memcloud.Resource{Kind: "record", Name: e.Name})
	}
	return ctrl.Result{}, err
}

func (r recordReconciler) cleanUp(ctx context.Context, parent *infrav1.HostedControlPlane, e *infrav1.PrivateEndpoint) error {
	if err := removeNamed(ctx, r.api, "record", e.Name); err != nil {
		return err
	}
	reader, all := r.live, &infrav1.PrivateEndpointList{}
	if r.bug == leavesShared { // The cache may still show a sibling that has left.
		reader = r.Client
	}
	if err := reader.List(ctx, all); err != nil {
		return err
	}
	if r.bug != firstReleases && slices.ContainsFunc(all.Items, func(other infrav1.PrivateEndpoint) bool {
		return other.Name != e.Name && controllerutil.ContainsFinalizer(&other, finalizer)
	}) {
		return r.edit(ctx, controllerutil.RemoveFinalizer, e)
	}
	if err := removeNamed(ctx, r.api, "zone", parent.Name); err != nil {
		return err
	}
	if e.DeletionTimestamp != nil {
		return r.edit(ctx, controllerutil.RemoveFinalizer, parent, e)
	}
	return r.edit(ctx, controllerutil.RemoveFinalizer, e, parent)
}

func removeNamed(ctx context.Context, api *memcloud.Client, kind, name string) error {
	found, err := api.Find(ctx, kind, name)
	if err == nil {
		err = api.Delete(ctx, kind, found.ID)
	}
	return memcloud.Classifier.IgnoreNotFound(err)
}

func (r recordReconciler) edit(ctx context.Context, change func(client.Object, string) bool, objects ...client.Object) error {
	for _, obj := range objects {
		if change(obj, finalizer) {
			if err := r.Update(ctx, obj); err != nil {
				return err
			}
		}
	}
	return nil
}
