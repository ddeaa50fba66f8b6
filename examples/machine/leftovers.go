package machine

import (
	"context"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/leftover"
)

// addScanner reports the servers of a CloudCluster that no machine claims.
func (r *Reconciler) addScanner(mgr ctrl.Manager) error {
	scanner, err := leftover.New(leftover.Config{
		Name: "servers", Manager: mgr,
		Scope:  leftover.InParent(&infrav1.CloudCluster{}, r.listServers),
		Owners: []leftover.Owner{leftover.Kind(&infrav1.CloudMachine{}, serverIDs)},

		CreateWindow: r.CreateWindow, Interval: r.ScanInterval,
	})
	if err != nil {
		return err
	}
	return mgr.Add(scanner)
}

func serverIDs(m *infrav1.CloudMachine) []string {
	return []string{strings.TrimPrefix(m.Spec.ProviderID, providerIDPrefix)}
}

func (r *Reconciler) listServers(ctx context.Context, cluster *infrav1.CloudCluster) ([]leftover.Resource, error) {
	intent, err := finalize.IntentOf(cluster)
	if err != nil {
		return nil, err
	}
	api, err := r.connectWith(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.Spec.CredentialsSecret})
	if err != nil {
		return nil, err
	}
	servers, err := api.List(ctx, "server")
	var inScope []leftover.Resource
	for _, server := range servers {
		if server.Scope == intent.Token && !server.Deleting {
			inScope = append(inScope, leftover.Resource{ID: server.ID, Token: server.Tag})
		}
	}
	return inScope, err
}

// scopeOf returns the token of the machine's CloudCluster, or "" if it has none.
func (r *Reconciler) scopeOf(ctx context.Context, m *infrav1.CloudMachine) (string, error) {
	clusters := &infrav1.CloudClusterList{}
	err := r.Client.List(ctx, clusters, client.InNamespace(m.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: m.Labels[clusterv1.ClusterNameLabel]})
	if err != nil || len(clusters.Items) == 0 {
		return "", err
	}
	intent, err := finalize.IntentOf(&clusters.Items[0])
	return intent.Token, err
}
