// Package vpcendpoint keeps an AWS VPC endpoint, its security group and a DNS
// record, through the real aws-sdk-go-v2 clients.
package vpcendpoint

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/errclass/cloud"
	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/retry"
)

// Finalizer keeps a VPCEndpoint until its AWS resources are gone.
const Finalizer = "infrastructure.example.com/vpc-endpoint"

var classifier = errclass.New(cloud.AWS)

// +kubebuilder:rbac:groups=infrastructure.example.com,resources=vpcendpoints,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.example.com,resources=vpcendpoints/status,verbs=patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch

// Reconciler reconciles VPCEndpoints. It keeps no AWS client between passes.
type Reconciler struct {
	Client    client.Client
	APIReader client.Reader
	// Endpoint is the URL of EC2 and Route 53. Default: AWS's own.
	Endpoint string
	// HTTPClient defaults to the SDK's.
	HTTPClient aws.HTTPClient
	// Installation is the tag by which [Reconciler.Leftovers] finds this controller's endpoints. No other installation may have it.
	Installation string

	// Credentials is set by Init. It is the reconciler of the Secrets.
	Credentials *finalize.Hold

	endpoints *finalize.Finalizer[*infrav1.VPCEndpoint]
	// throttle makes provisioning and deletion in a namespace back off together.
	throttle retry.Throttle
	// manager is nil in a test that runs the passes itself.
	manager ctrl.Manager
}

// Init prepares the reconciler for use without a manager.
func (r *Reconciler) Init() (err error) {
	r.endpoints, err = finalize.New(finalize.Config[*infrav1.VPCEndpoint]{
		Name: Finalizer, Manager: r.manager, Client: r.Client, APIReader: r.APIReader, Classifier: classifier, Throttle: &r.throttle,
		Conditions: func(e *infrav1.VPCEndpoint) *[]metav1.Condition { return &e.Status.Conditions },
		Plan: func(ctx context.Context, e *infrav1.VPCEndpoint) ([]finalize.Step, error) {
			a, err := r.connect(ctx, e)
			if err != nil {
				return nil, err
			}
			return []finalize.Step{finalize.Independent(
				[]finalize.Step{
					{Name: "endpoint", Delete: a.deleteEndpoint, Observe: a.endpointPresence},
					{Name: "security group", Delete: a.deleteGroup},
				},
				[]finalize.Step{{Name: "DNS record", Delete: a.deleteRecord}},
			)}, nil
		},
	})
	if err != nil {
		return err
	}
	r.Credentials, err = finalize.NewHold(r.endpoints, finalize.HoldConfig[*infrav1.VPCEndpoint]{
		Name: "infrastructure.example.com/vpc-endpoint-credentials", Kind: &corev1.Secret{},
		Uses: func(user *infrav1.VPCEndpoint) client.ObjectKey {
			return client.ObjectKey{Name: user.Spec.CredentialsSecret}
		},
	})
	return err
}

// Watch is the library's source of events for this controller.
func (r *Reconciler) Watch(informers cache.Cache) source.Source { return r.endpoints.Watch(informers) }

// SetupWithManager registers the controller.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.manager = mgr
	r.Client, r.APIReader = mgr.GetClient(), mgr.GetAPIReader()
	if err := r.Init(); err != nil {
		return err
	}
	if err := r.Credentials.SetupWithManager(mgr, controller.Options{}); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).
		For(&infrav1.VPCEndpoint{}).
		WatchesRawSource(r.Watch(mgr.GetCache())).
		// Without a filter, each write to the status would start a pass, and so a call to the cloud.
		WithEventFilter(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{})).
		WithOptions(controller.Options{MaxConcurrentReconciles: 4, RateLimiter: retry.RateLimiter(0)}).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	e := &infrav1.VPCEndpoint{}
	if err := r.Client.Get(ctx, req.NamespacedName, e); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if out := r.endpoints.Guard(ctx, e); !out.Proceed() {
		return out.Result()
	}
	policy := retry.Policy{Classifier: classifier}
	err := r.throttle.Do(ctx, policy, e.Namespace, e.Name, func(ctx context.Context) error { return r.provision(ctx, e) })
	return policy.Result(err)
}

func (r *Reconciler) provision(ctx context.Context, e *infrav1.VPCEndpoint) error {
	a, err := r.connect(ctx, e)
	if err != nil {
		return err
	}
	groupID, err := a.ensureGroup(ctx)
	if err != nil {
		return err
	}
	intent, err := finalize.IntentOf(e)
	if err != nil {
		return err
	}
	endpoint, err := a.ensureEndpoint(ctx, groupID, intent.Token, r.Installation)
	if err != nil {
		return err
	}
	if len(endpoint.DnsEntries) == 0 {
		return retry.Wait(0, "the endpoint has no DNS name yet")
	}
	if err := a.ensureRecord(ctx, endpoint.DnsEntries[0].DnsName); err != nil || e.Status.EndpointID == aws.ToString(endpoint.VpcEndpointId) {
		return err
	}
	before := e.DeepCopy()
	e.Status.EndpointID = aws.ToString(endpoint.VpcEndpointId)
	return r.Client.Status().Patch(ctx, e, client.MergeFrom(before))
}

// account is the clients of one object, for one pass.
type account struct {
	ec2  *ec2.Client
	dns  *route53.Client
	spec infrav1.VPCEndpointSpec
	// name is that of the group, and the owner tag of the endpoint. It finds
	// them even if the reply to their creation was lost.
	name string
}

func (r *Reconciler) connect(ctx context.Context, e *infrav1.VPCEndpoint) (*account, error) {
	cfg, err := r.configFrom(ctx, client.ObjectKey{Namespace: e.Namespace, Name: e.Spec.CredentialsSecret})
	if err != nil {
		return nil, err
	}
	return &account{ec2.NewFromConfig(cfg), route53.NewFromConfig(cfg), e.Spec, e.Namespace + "/" + e.Name}, nil
}

func (r *Reconciler) configFrom(ctx context.Context, credentials client.ObjectKey) (aws.Config, error) {
	secret := &corev1.Secret{}
	if err := r.APIReader.Get(ctx, credentials, secret); err != nil {
		return aws.Config{}, fmt.Errorf("reading the credentials: %w", err)
	}
	values := map[string]string{}
	for _, key := range []string{"accessKeyID", "secretAccessKey", "region"} {
		if values[key] = strings.TrimSpace(string(secret.Data[key])); values[key] == "" {
			return aws.Config{}, errclass.Verdict{Class: errclass.Denied, Code: "the Secret has no " + key}.Mark(fmt.Errorf("Secret %s has no %s", secret.Name, key))
		}
	}
	cfg := aws.Config{
		Region: values["region"], HTTPClient: r.HTTPClient,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: values["accessKeyID"], SecretAccessKey: values["secretAccessKey"]}, nil
		}),
		Retryer: func() aws.Retryer { return aws.NopRetryer{} }, // Requeues do the retrying.
	}
	if r.Endpoint != "" {
		cfg.BaseEndpoint = &r.Endpoint
	}
	return cfg, nil
}
