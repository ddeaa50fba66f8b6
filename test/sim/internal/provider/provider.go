// Package provider is the simulated controller: one that follows the manual, in
// whichever of the manual's ways its traits choose. It is the only part of the
// simulation that imports the library.
package provider

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/pause"
	"github.com/safedelete/safedelete/retry"
	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/stage"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// Deadline is Config.Deadline, under the trait of that name.
const Deadline = 4 * time.Minute

var classifier = errclass.New(errclass.Type(func(e *cloud.Error) errclass.Verdict {
	classes := map[string]errclass.Class{
		cloud.NotFound: errclass.NotFound, cloud.InUse: errclass.InUse, cloud.Throttled: errclass.Throttled,
		cloud.Denied: errclass.Denied, cloud.Internal: errclass.Transient, cloud.Unavailable: errclass.Transient,
		cloud.Taken: errclass.Invalid, cloud.NoParameter: errclass.NotFound,
	}
	return errclass.Verdict{Class: classes[e.Code], Code: e.Code, RetryAfter: e.RetryAfter, Read: e.Code == cloud.NoParameter}
}))

// Program starts the controllers of one process. It needs the stage's lock.
type Program func(s *stage.Stage, c *cloud.Cloud, server *kube.Server, skew time.Duration) (*kube.Process, error)

// reconciler is the controller of machines.
type reconciler struct {
	stage  *stage.Stage
	cloud  *cloud.Cloud
	client client.Client

	machines *finalize.Finalizer[*kube.Machine]
	siblings *finalize.Siblings[*kube.Network, *kube.Machine]
	// declared is by sort.
	declared map[string]*finalize.Declared[*kube.Machine, cloud.Item]
	// provisioning has the UIDs of the machines that are in provision.
	provisioning sync.Map
	// planned has, by UID, when the last cleanup began.
	planned sync.Map
	// scopes has, by UID, the token of a member's parent.
	scopes sync.Map
}

// WithLibrary is the Program that uses the library.
func WithLibrary(s *stage.Stage, c *cloud.Cloud, server *kube.Server, skew time.Duration) (*kube.Process, error) {
	mgr := server.NewProcess(deletetest.WithClock(s.Context(), skewedClock(skew)))
	r := &reconciler{stage: s, cloud: c, client: mgr.GetClient()}
	if err := r.newFinalizer(mgr); err != nil {
		return nil, err
	}
	if err := errors.Join(r.declare(), r.setUpSiblings(mgr), r.setUpHold(mgr), r.setUpScans(mgr)); err != nil {
		return nil, err
	}

	var filters []predicate.Predicate
	if s.Use(trait.GenerationFilter) {
		filters = append(filters, predicate.Or(predicate.GenerationChangedPredicate{}, pause.Predicate()))
	}
	b := ctrl.NewControllerManagedBy(mgr).For(&kube.Machine{}, builder.WithPredicates(filters...)).WithOptions(r.options())
	switch {
	case s.Use(trait.NoWatch):
	case r.siblings != nil:
		b = b.WatchesRawSource(r.siblings.Watch(mgr.GetCache()))
	default:
		b = b.WatchesRawSource(r.machines.Watch(mgr.GetCache()))
	}
	return mgr, b.Complete(r)
}

func (r *reconciler) newFinalizer(mgr ctrl.Manager) (err error) {
	s := r.stage
	cfg := finalize.Config[*kube.Machine]{
		Name: kube.Finalizer, Manager: mgr, Classifier: classifier,
		SamePass:      s.Use(trait.SamePass),
		SaveByUpdate:  s.Use(trait.SaveByUpdate),
		LateFinalizer: s.Use(trait.LateFinalizer),
	}
	if !s.Use(trait.NoConditions) {
		cfg.Conditions = func(m *kube.Machine) *[]metav1.Condition { return &m.Status.Conditions }
	}
	if s.Use(trait.Account) {
		cfg.Account = func(ctx context.Context, m *kube.Machine) (string, error) { return r.account(ctx, m) }
	}
	if s.Use(trait.Precondition) {
		cfg.Precondition = func(ctx context.Context, m *kube.Machine) error {
			_, err := r.account(ctx, m)
			return err
		}
	}
	if s.Use(trait.Deadline) {
		cfg.Deadline = Deadline
	}
	if s.Use(trait.IgnoresHeartbeat) {
		cfg.IgnoreChanges = func(m *kube.Machine) { m.Status.Heartbeat = 0 }
	}
	if s.Use(trait.Around) {
		r.machines, err = finalize.NewAround(cfg)
		return err
	}
	cfg.Plan = r.plan
	r.machines, err = finalize.New(cfg)
	return err
}

func (r *reconciler) setUpHold(mgr ctrl.Manager) error {
	if !r.stage.Use(trait.Hold) {
		return nil
	}
	cfg := finalize.HoldConfig[*kube.Machine]{
		Name: kube.SecretFinalizer, Kind: &corev1.Secret{},
		Uses: func(*kube.Machine) client.ObjectKey { return client.ObjectKey{Name: kube.SecretName} },
	}
	if r.stage.Use(trait.HoldFinds) {
		cfg.Uses, cfg.Find = nil, findSecret
	}
	hold, err := finalize.NewHold(r.machines, cfg)
	if err != nil {
		return err
	}
	return hold.SetupWithManager(mgr, r.options())
}

func findSecret(ctx context.Context, cache client.Reader, m *kube.Machine) (client.ObjectKey, error) {
	secrets := &corev1.SecretList{}
	if err := cache.List(ctx, secrets, client.InNamespace(m.Namespace)); err != nil {
		return client.ObjectKey{}, err
	}
	if len(secrets.Items) == 0 {
		return client.ObjectKey{}, retry.Wait(0, "the namespace has no Secret")
	}
	return client.ObjectKeyFromObject(&secrets.Items[0]), nil
}

func (r *reconciler) options() controller.Options {
	opts := controller.Options{NewQueue: kube.NewQueue}
	if r.stage.Use(trait.Workers) {
		opts.MaxConcurrentReconciles = 4
	}
	if !r.stage.Use(trait.StockRateLimiter) {
		opts.RateLimiter = retry.RateLimiter(0)
	}
	return opts
}

// uses is stage.Use for code that runs in a pass.
func (r *reconciler) uses(t trait.Trait) bool {
	if !r.stage.Has(t) {
		return false
	}
	r.stage.Lock()
	defer r.stage.Unlock()
	return r.stage.Use(t)
}

func (r *reconciler) account(ctx context.Context, obj client.Object) (string, error) {
	secret := &corev1.Secret{}
	if err := r.client.Get(ctx, client.ObjectKey{Namespace: obj.GetNamespace(), Name: kube.SecretName}, secret); err != nil {
		return "", fmt.Errorf("reading the credentials: %w", err)
	}
	return string(secret.Data[kube.AccountKey]), nil
}

func (r *reconciler) connect(ctx context.Context, obj client.Object, cleansUp bool) (*cloud.Client, error) {
	account, err := r.account(ctx, obj)
	if err != nil {
		return nil, err
	}
	caller := cloud.Caller{Object: obj.GetUID(), CleansUp: cleansUp}
	if began, found := r.planned.Load(obj.GetUID()); found && cleansUp {
		caller.Connected = began.(time.Time)
	}
	if scope, found := r.scopes.Load(obj.GetUID()); found {
		caller.Scope = scope.(string)
	}
	return r.cloud.Connect(account, caller), nil
}

// skewedClock is ahead of the true time by so much.
type skewedClock time.Duration

func (c skewedClock) Now() time.Time { return time.Now().Add(time.Duration(c)) }

func (skewedClock) Sleep(d time.Duration) { time.Sleep(d) }
