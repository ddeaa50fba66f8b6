// Package machine is an infrastructure machine controller for Cluster API: a
// server behind a load balancer, saved with the deferred patch helper.
package machine

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/cluster-api/util/patch"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/source"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/retry"
	"github.com/safedelete/safedelete/terminal"
)

// Finalizer keeps a CloudMachine until its server is gone.
const Finalizer = "infrastructure.example.com/machine"

// +kubebuilder:rbac:groups=infrastructure.example.com,resources=cloudmachines,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.example.com,resources=cloudmachines/status,verbs=patch
// +kubebuilder:rbac:groups=infrastructure.example.com,resources=cloudclusters,verbs=list;watch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters;machines,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups="";events.k8s.io,resources=events,verbs=create;patch

// Reconciler reconciles CloudMachines.
type Reconciler struct {
	Client    client.Client
	APIReader client.Reader
	Recorder  events.EventRecorder
	Cloud     *memcloud.Cloud
	// Poll, Recheck, CreateWindow and ScanInterval default to the library's.
	Poll, Recheck, CreateWindow, ScanInterval time.Duration

	// Credentials is set by Init. It is the reconciler of the Secrets.
	Credentials *finalize.Hold

	machines         *finalize.Finalizer[*infrav1.CloudMachine]
	servers, targets *finalize.Declared[*infrav1.CloudMachine, memcloud.Resource]
	terminal         *terminal.Handler
	// manager is nil in a test that runs the passes itself.
	manager ctrl.Manager
}

// Init prepares the reconciler for use without a manager.
func (r *Reconciler) Init() (err error) {
	r.machines, err = finalize.New(finalize.Config[*infrav1.CloudMachine]{
		Name: Finalizer, Manager: r.manager, Client: r.Client, APIReader: r.APIReader,
		Plan:           r.plan,
		Conditions:     func(m *infrav1.CloudMachine) *[]metav1.Condition { return &m.Status.Conditions },
		MarkNotReady:   true,
		Classifier:     memcloud.Classifier,
		Account:        r.account,
		EventsRecorder: r.Recorder,
		Poll:           r.Poll,
		CreateWindow:   r.CreateWindow,
	})
	if err != nil {
		return err
	}
	r.servers, err = finalize.Declare(r.machines, r.server())
	if err != nil {
		return err
	}
	r.targets, err = finalize.Declare(r.machines, r.target())
	if err != nil {
		return err
	}
	r.Credentials, err = finalize.NewHold(r.machines, finalize.HoldConfig[*infrav1.CloudMachine]{
		Name: "infrastructure.example.com/machine-credentials", Kind: &corev1.Secret{},
		Uses: func(m *infrav1.CloudMachine) client.ObjectKey {
			return client.ObjectKey{Name: m.Spec.CredentialsSecret}
		},
	})
	if err != nil {
		return err
	}
	r.terminal, err = terminal.New(terminal.Config{Classifier: memcloud.Classifier, EventsRecorder: r.Recorder, Recheck: r.Recheck, Poll: r.Poll})
	return err
}

// Watch is the library's source of events for this controller.
func (r *Reconciler) Watch(informers cache.Cache) source.Source { return r.machines.Watch(informers) }

// SetupWithManager registers the controller.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.manager = mgr
	r.Client, r.APIReader, r.Recorder = mgr.GetClient(), mgr.GetAPIReader(), mgr.GetEventRecorder("cloudmachine")
	if err := r.Init(); err != nil {
		return err
	}
	if err := r.Credentials.SetupWithManager(mgr, controller.Options{}); err != nil {
		return err
	}
	if err := r.addScanner(mgr); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).
		For(&infrav1.CloudMachine{}).
		WatchesRawSource(r.Watch(mgr.GetCache())).
		WithOptions(controller.Options{RateLimiter: retry.RateLimiter(0)}).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (result ctrl.Result, err error) {
	m := &infrav1.CloudMachine{}
	if err := r.Client.Get(ctx, req.NamespacedName, m); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	helper, err := patch.NewHelper(m, r.Client)
	if err != nil {
		return ctrl.Result{}, err
	}
	defer func() {
		if patchErr := helper.Patch(ctx, m); patchErr != nil {
			result, err = ctrl.Result{}, errors.Join(err, patchErr)
		}
	}()

	if out := r.machines.Guard(ctx, m); !out.Proceed() {
		return out.Result()
	}
	err = r.provision(ctx, m)
	setSynced(m, err)
	return r.terminal.Handle(m, &m.Status.Conditions, err)
}
