package machine

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/retry"
	"github.com/safedelete/safedelete/terminal"
)

const providerIDPrefix = "memcloud://"

func (r *Reconciler) provision(ctx context.Context, m *infrav1.CloudMachine) error {
	owner, err := util.GetOwnerMachine(ctx, r.Client, m.ObjectMeta)
	if err != nil {
		return err
	}
	if owner == nil {
		return retry.Wait(0, "no Machine owns this yet")
	}
	api, err := r.connect(ctx, m)
	if err != nil {
		return err
	}

	server, err := finalize.FindOrCreate(ctx, r.machines, m, finalize.Resource[memcloud.Resource]{
		Name: "server",
		ID:   m.Spec.ProviderID,
		Find: func(ctx context.Context, token string) (memcloud.Resource, error) {
			return findServer(api, m, token)(ctx)
		},
		Create: func(ctx context.Context, token string) (memcloud.Resource, error) {
			return api.Create(ctx, memcloud.Resource{Kind: "server", Name: cloudName(m), Tag: token})
		},
		SingleRequest: true,
	})
	if err != nil {
		return err
	}
	m.Spec.ProviderID, m.Status.ServerID = providerIDPrefix+server.ID, server.ID

	if _, err := api.Ensure(ctx, memcloud.Resource{Kind: "target", Name: cloudName(m)}); err != nil {
		return err
	}
	meta.SetStatusCondition(&m.Status.Conditions, metav1.Condition{
		Type: terminal.ConditionReady, Status: metav1.ConditionTrue, Reason: "Ready", ObservedGeneration: m.Generation,
	})
	return nil
}

// plan needs neither the Machine nor the Cluster, which may be gone.
func (r *Reconciler) plan(ctx context.Context, m *infrav1.CloudMachine) ([]finalize.Step, error) {
	intent, err := finalize.IntentOf(m)
	if err != nil || intent.NeverCreated && serverID(m) == "" {
		return nil, err
	}
	api, err := r.connect(ctx, m)
	if err != nil {
		return nil, err
	}
	return []finalize.Step{
		api.Removal("load balancer target", api.Named("target", cloudName(m))),
		api.Removal("server", findServer(api, m, intent.Token)),
	}, nil
}

// findServer goes by ID or, if none was saved, by token. A machine from before
// there were tokens goes by name.
func findServer(api *memcloud.Client, m *infrav1.CloudMachine, token string) memcloud.Lookup {
	if id := serverID(m); id != "" {
		return func(ctx context.Context) (memcloud.Resource, error) { return api.Get(ctx, "server", id) }
	}
	return api.Tagged("server", cloudName(m), token)
}

func serverID(m *infrav1.CloudMachine) string {
	return cmp.Or(strings.TrimPrefix(m.Spec.ProviderID, providerIDPrefix), m.Status.ServerID)
}

func (r *Reconciler) account(ctx context.Context, m *infrav1.CloudMachine) (string, error) {
	api, err := r.connect(ctx, m)
	if err != nil {
		return "", err
	}
	return api.Account(), nil
}

func cloudName(m *infrav1.CloudMachine) string { return m.Namespace + "/" + m.Name }

func (r *Reconciler) connect(ctx context.Context, m *infrav1.CloudMachine) (*memcloud.Client, error) {
	secret := &corev1.Secret{}
	if err := r.Client.Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: m.Spec.CredentialsSecret}, secret); err != nil {
		return nil, fmt.Errorf("reading the credentials: %w", err)
	}
	return r.Cloud.Project(string(secret.Data["project"])), nil
}

// setSynced says how the pass went. It is apart from Ready, which an outage of
// the cloud's API should not change.
func setSynced(m *infrav1.CloudMachine, err error) {
	c := metav1.Condition{Type: "Synced", Status: metav1.ConditionTrue, Reason: "Synced", ObservedGeneration: m.Generation}
	if err != nil {
		c.Status, c.Reason, c.Message = metav1.ConditionFalse, "NotSynced", memcloud.Classifier.Summary(err)
	}
	meta.SetStatusCondition(&m.Status.Conditions, c)
}
