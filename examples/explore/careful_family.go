package explore

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/deletetest"
	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
)

// familyReconciler keeps a zone for one control plane, and a record for each of
// its endpoints, by hand. Unless it is told to make a mistake, it survives every fault.
type familyReconciler struct {
	editor
	api *memcloud.Client
	bug bug

	busy sync.Mutex
	// zoneGoneFor is the control plane whose zone has been deleted.
	zoneGoneFor types.UID
}

func carefulFamily(b bug) builder {
	return func(env deletetest.Env, cloud *memcloud.Cloud) (controllers, error) {
		r := &familyReconciler{editor: editor{env.Client, env.APIReader}, api: cloud.Project("p"), bug: b}
		parents := deletetest.Controller{For: &infrav1.HostedControlPlane{}, Reconciler: r.oneAtATime(r.reconcileParent)}
		if b != countsOnLastMember {
			parents.Watches = []deletetest.Watch{{Kind: &infrav1.PrivateEndpoint{}}}
		}
		members := deletetest.Controller{For: &infrav1.PrivateEndpoint{}, Reconciler: r.oneAtATime(r.reconcileMember)}
		members.Watches = []deletetest.Watch{{Kind: &infrav1.HostedControlPlane{}}}
		return controllers{parents, members}, nil
	}
}

func (r *familyReconciler) oneAtATime(pass func(context.Context, client.ObjectKey) error) reconcile.Func {
	return func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		if r.bug != takesNoLock {
			if !r.busy.TryLock() {
				return poll, nil
			}
			defer r.busy.Unlock()
		}
		return ctrl.Result{}, client.IgnoreNotFound(pass(ctx, req.NamespacedName))
	}
}

func (r *familyReconciler) getParent(ctx context.Context) (*infrav1.HostedControlPlane, error) {
	parent := &infrav1.HostedControlPlane{}
	return parent, r.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "hcp"}, parent)
}

func (r *familyReconciler) reconcileMember(ctx context.Context, key client.ObjectKey) error {
	e := &infrav1.PrivateEndpoint{}
	if err := r.live.Get(ctx, key, e); err != nil || stopped(e, none) {
		return err
	}
	if e.DeletionTimestamp != nil {
		return r.cleanUpMember(ctx, e)
	}
	parent, err := r.getParent(ctx)
	if err != nil || parent.DeletionTimestamp != nil && r.bug != ignoresParentsDeletion {
		return err
	}
	if err := r.addFinalizer(ctx, parent); err != nil {
		return err
	}
	if err := r.addFinalizer(ctx, e); err != nil {
		return err
	}
	if _, err := r.api.Ensure(ctx, memcloud.Resource{Kind: "zone", Name: parent.Name, Unique: true}); err != nil {
		return err
	}
	_, err = r.api.Ensure(ctx, memcloud.Resource{Kind: "record", Name: e.Name})
	return err
}

func (r *familyReconciler) cleanUpMember(ctx context.Context, e *infrav1.PrivateEndpoint) error {
	if !controllerutil.ContainsFinalizer(e, finalizer) {
		return nil
	}
	err := removeNamed(ctx, r.api, "record", e.Name)
	switch {
	case err != nil:
	case r.bug == takesZoneAlong:
		err = removeNamed(ctx, r.api, "zone", "hcp")
	case r.bug == countsOnLastMember:
		err = client.IgnoreNotFound(r.tearDown(ctx, e.Name))
	}
	if err != nil {
		return err
	}
	return r.removeFinalizer(ctx, e)
}

func (r *familyReconciler) reconcileParent(ctx context.Context, _ client.ObjectKey) error {
	return r.tearDown(ctx, "")
}

// tearDown deletes the zone and the members of a deleting parent, and releases
// it once none is left but the one that is known to be clean.
func (r *familyReconciler) tearDown(ctx context.Context, cleanMember string) error {
	parent, err := r.getParent(ctx)
	if err != nil || parent.DeletionTimestamp == nil || stopped(parent, none) {
		return err
	}
	if r.zoneGoneFor != parent.UID {
		if err := removeNamed(ctx, r.api, "zone", parent.Name); err != nil {
			return err
		}
		r.zoneGoneFor = parent.UID
	}
	members := &infrav1.PrivateEndpointList{}
	if err := r.live.List(ctx, members); err != nil {
		return err
	}
	waiting := false
	for _, e := range members.Items {
		if e.Name == cleanMember || !controllerutil.ContainsFinalizer(&e, finalizer) {
			continue
		}
		waiting = true
		if err := r.Delete(ctx, &e); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if waiting {
		return nil
	}
	return r.removeFinalizer(ctx, parent)
}
