package network

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/cluster-api/util/deprecated/v1beta1/patch" //nolint:staticcheck // It goes with the legacy conditions.
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
)

// scope is what one pass works with. The services are its methods.
type scope struct {
	cluster *infrav1.CloudCluster
	cloud   *memcloud.Client
	client  client.Client
	helper  *patch.Helper

	nodeSubnets nodeSubnets
}

func (r *Reconciler) newScope(ctx context.Context, cluster *infrav1.CloudCluster) (*scope, error) {
	api, err := r.connect(ctx, cluster)
	if err != nil {
		return nil, err
	}
	helper, err := patch.NewHelper(cluster, r.Client)
	if err != nil {
		return nil, err
	}
	s := &scope{cluster: cluster, cloud: api, client: r.Client, helper: helper}
	s.nodeSubnets = r.nodeSubnets.With(s.nodeSubnetCalls())
	return s, nil
}

func (r *Reconciler) connect(ctx context.Context, cluster *infrav1.CloudCluster) (*memcloud.Client, error) {
	secret := &corev1.Secret{}
	err := r.Client.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.Spec.CredentialsSecret}, secret)
	if err != nil {
		return nil, fmt.Errorf("reading the credentials: %w", err)
	}
	return r.Cloud.Project(string(secret.Data["project"])), nil
}

// Save stores what has changed since the last save.
func (s *scope) Save(ctx context.Context) error {
	err := s.helper.Patch(ctx, s.cluster, patch.WithOwnedConditions{Conditions: ownedConditions})
	if err != nil {
		return err
	}
	helper, err := patch.NewHelper(s.cluster, s.client)
	if err != nil {
		return err
	}
	s.helper = helper
	return nil
}

// Close ends the pass.
func (s *scope) Close(ctx context.Context) error {
	summarize(s.cluster)
	return s.Save(ctx)
}
