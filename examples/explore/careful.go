package explore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/deletetest"
	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
)

// The conditions of a carefulReconciler's machine.
const (
	ready = "Ready"
	lost  = "Lost"
)

// carefulReconciler keeps one server and its disks by hand. Unless it is told
// to make a mistake, it survives every fault.
type carefulReconciler struct {
	editor
	api   *memcloud.Client
	bug   bug
	disks []string
	// tokens guards against a cache that has yet to show one.
	tokens map[types.UID]string
}

func careful(b bug, disks int) builder {
	return func(env deletetest.Env, cloud *memcloud.Cloud) (controllers, error) {
		r := &carefulReconciler{editor: editor{env.Client, env.APIReader}, api: cloud.Project("p"), bug: b, tokens: map[types.UID]string{}}
		for i := range disks {
			r.disks = append(r.disks, fmt.Sprint("web-", i))
		}
		toMachine := func(context.Context, client.Object) []ctrl.Request {
			return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: namespace, Name: "web"}}}
		}
		watches := []deletetest.Watch{{Kind: &clusterv1.Cluster{}}, {Kind: &corev1.Secret{}, Map: toMachine}}
		return controllers{{For: &infrav1.CloudMachine{}, Reconciler: r, Watches: watches}}, nil
	}
}

func (r *carefulReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	reader := r.live
	if r.bug == trustsCacheAfterRestart {
		reader = r.Client
	}
	m := &infrav1.CloudMachine{}
	if err := reader.Get(ctx, req.NamespacedName, m); apierrors.IsNotFound(err) {
		return ctrl.Result{}, r.releaseSecret(ctx, req.NamespacedName)
	} else if err != nil {
		return ctrl.Result{}, err
	}
	if stop, err := r.mustStop(ctx, m); stop || err != nil {
		return ctrl.Result{}, err
	}
	if r.bug == skipsFailedMachines && meta.IsStatusConditionTrue(m.Status.Conditions, lost) {
		return ctrl.Result{}, nil
	}
	if m.DeletionTimestamp != nil {
		return r.cleanUp(ctx, m)
	}
	if err := r.provision(ctx, m); err != nil || r.bug == trustsStatus {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: 5 * time.Minute}, nil
}

func (r *carefulReconciler) mustStop(ctx context.Context, m *infrav1.CloudMachine) (bool, error) {
	cluster := &clusterv1.Cluster{}
	if err := r.Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: "cluster"}, cluster); client.IgnoreNotFound(err) != nil {
		return false, err
	}
	if cluster.Spec.Paused != nil && *cluster.Spec.Paused {
		return true, nil
	}
	switch r.bug {
	case asksClusterForPause:
		return stopped(cluster, none) || stopped(m, ignoresPause), nil
	case leavesMoveToCluster:
		return stopped(m, ignoresMove), nil
	default:
		return stopped(m, none), nil
	}
}

func (r *carefulReconciler) provision(ctx context.Context, m *infrav1.CloudMachine) error {
	if err := r.holdSecret(ctx); err != nil {
		return err
	}
	if r.bug != protectsOnlyOnce || m.Status.ServerID == "" {
		if err := r.addFinalizer(ctx, m); err != nil {
			return err
		}
	}
	token, err := r.ensureToken(ctx, m)
	if err != nil {
		return err
	}
	_, err = r.api.Tagged("server", m.Name, token)(ctx)
	if memcloud.Classifier.IsNotFound(err) {
		if meta.IsStatusConditionTrue(m.Status.Conditions, ready) {
			return r.setCondition(ctx, m, lost)
		}
		_, err = r.api.Create(ctx, memcloud.Resource{Kind: "server", Name: m.Name, Tag: token})
	}
	if err != nil {
		return err
	}
	if err := r.ensureDisks(ctx); err != nil {
		return err
	}
	if r.bug == neverFinishes {
		return errors.New("the fake cloud has no load balancers")
	}
	return r.setCondition(ctx, m, ready)
}

// ensureToken stores the server's tag before the server is made.
func (r *carefulReconciler) ensureToken(ctx context.Context, m *infrav1.CloudMachine) (string, error) {
	if m.Status.ServerID != "" {
		return m.Status.ServerID, nil
	}
	if r.tokens[m.UID] == "" {
		r.tokens[m.UID] = rand.Text()
	}
	before := m.DeepCopy()
	m.Status.ServerID = r.tokens[m.UID]
	return m.Status.ServerID, r.Status().Patch(ctx, m, client.MergeFrom(before))
}

func (r *carefulReconciler) ensureDisks(ctx context.Context) error {
	existing, err := r.api.List(ctx, "disk")
	if err != nil {
		return err
	}
	for _, name := range r.disks {
		if slices.ContainsFunc(existing, func(disk memcloud.Resource) bool { return disk.Name == name }) {
			continue
		}
		if _, err := r.api.Create(ctx, memcloud.Resource{Kind: "disk", Name: name}); err != nil {
			return err
		}
	}
	return nil
}

func (r *carefulReconciler) setCondition(ctx context.Context, m *infrav1.CloudMachine, name string) error {
	before := m.DeepCopy()
	if !meta.SetStatusCondition(&m.Status.Conditions, metav1.Condition{Type: name, Status: metav1.ConditionTrue, Reason: name}) {
		return nil
	}
	return r.Status().Patch(ctx, m, client.MergeFrom(before))
}

func (r *carefulReconciler) getSecret(ctx context.Context) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	return secret, r.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "credentials"}, secret)
}

func (r *carefulReconciler) holdSecret(ctx context.Context) error {
	secret, err := r.getSecret(ctx)
	if err != nil || r.bug == leavesSecretUnheld {
		return err
	}
	return r.addFinalizer(ctx, secret)
}

func (r *carefulReconciler) releaseSecret(ctx context.Context, machine client.ObjectKey) error {
	if err := r.live.Get(ctx, machine, &infrav1.CloudMachine{}); !apierrors.IsNotFound(err) {
		return err
	}
	secret, err := r.getSecret(ctx)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	return r.removeFinalizer(ctx, secret)
}
