package waiting_test

import (
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testkind"
)

// The peer of the benchmarks. It polls a wait every five seconds, leaves errors
// to the rate limiter, and keeps a condition whose message never changes.

const handwrittenPoll = 5 * time.Second

var errStillThere = errclass.Mark(errors.New("still there"), errclass.InUse)

func (w *world) deleteByHand(obj *widget) (reconcile.Result, error) {
	err := w.removeByHand(obj.Name)
	if err == nil {
		controllerutil.RemoveFinalizer(obj, finalizer)
		return reconcile.Result{}, w.live.Update(w.ctx, obj)
	}
	if meta.SetStatusCondition(&obj.Status.Conditions, metav1.Condition{Type: "Deleting", Status: "True", Reason: "Deleting"}) {
		if err := w.live.Status().Update(w.ctx, obj); err != nil {
			return reconcile.Result{}, err
		}
	}
	if errclass.Of(err) == errclass.InUse {
		return reconcile.Result{RequeueAfter: handwrittenPoll}, nil
	}
	return reconcile.Result{}, err
}

// removeByHand returns nil once it has seen that the resource is gone.
func (w *world) removeByHand(resource string) error {
	presence, err := w.cloud.Observe(w.ctx, resource)
	if err == nil && presence == finalize.Present {
		if err := w.cloud.Delete(w.ctx, resource); err != nil {
			return err
		}
		presence, err = w.cloud.Observe(w.ctx, resource)
	}
	if err == nil && presence != finalize.Absent {
		return errStillThere
	}
	return err
}

// releaseSecretByHand trusts the cache, both for the Secret and for its users.
func (w *world) releaseSecretByHand(name string) (reconcile.Result, error) {
	secret, users := &corev1.Secret{}, &testkind.List[widget]{}
	if err := w.cache.Get(w.ctx, client.ObjectKey{Namespace: w.Namespace, Name: name}, secret); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := w.cache.List(w.ctx, users); err != nil {
		return reconcile.Result{}, err
	}
	isUsed := slices.ContainsFunc(users.Items, func(user widget) bool { return user.Spec.Value == name })
	if isUsed || !controllerutil.RemoveFinalizer(secret, secretFinalizer) {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, w.live.Update(w.ctx, secret)
}
