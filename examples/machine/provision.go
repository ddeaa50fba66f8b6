package machine

import (
	"context"
	"fmt"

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

func (r *Reconciler) provision(ctx context.Context, m *infrav1.CloudMachine) error {
	owner, err := util.GetOwnerMachine(ctx, r.Client, m.ObjectMeta)
	if err != nil {
		return err
	}
	if owner == nil {
		return retry.Wait(0, "no Machine owns this yet")
	}
	servers, err := r.servers.Ensure(ctx, m)
	if err != nil {
		return err
	}
	m.Spec.ProviderID, m.Status.ServerID = providerIDPrefix+servers[0].ID, servers[0].ID

	if _, err := r.targets.Ensure(ctx, m); err != nil {
		return err
	}
	meta.SetStatusCondition(&m.Status.Conditions, metav1.Condition{
		Type: terminal.ConditionReady, Status: metav1.ConditionTrue, Reason: "Ready", ObservedGeneration: m.Generation,
	})
	return nil
}

// plan needs neither the Machine nor the Cluster, which may be gone.
func (r *Reconciler) plan(context.Context, *infrav1.CloudMachine) ([]finalize.Step, error) {
	return []finalize.Step{r.targets.Step(), r.servers.Step()}, nil
}

func (r *Reconciler) account(ctx context.Context, m *infrav1.CloudMachine) (string, error) {
	api, err := r.connect(ctx, m)
	if err != nil {
		return "", err
	}
	return api.Account(), nil
}

func (r *Reconciler) connect(ctx context.Context, m *infrav1.CloudMachine) (*memcloud.Client, error) {
	return r.connectWith(ctx, client.ObjectKey{Namespace: m.Namespace, Name: m.Spec.CredentialsSecret})
}

func (r *Reconciler) connectWith(ctx context.Context, credentials client.ObjectKey) (*memcloud.Client, error) {
	secret := &corev1.Secret{}
	if err := r.Client.Get(ctx, credentials, secret); err != nil {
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
