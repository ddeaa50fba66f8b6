package network

import (
	"context"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/finalize"
)

const nodeSubnetKind = "node-subnet"

// nodeSubnets is all that the services know of the library's record.
type nodeSubnets = *finalize.Declared[*infrav1.CloudCluster, memcloud.Resource]

// nodeSubnet describes the subnets that the spec lists. One that is taken out of the list is still in the record.
func nodeSubnet() finalize.Resource[*infrav1.CloudCluster, memcloud.Resource] {
	return finalize.Resource[*infrav1.CloudCluster, memcloud.Resource]{
		Name:     "node-subnets",
		Describe: memcloud.Describe,
		Want: func(_ context.Context, cluster *infrav1.CloudCluster) (entries []finalize.Entry, _ error) {
			for _, name := range cluster.Spec.NodeSubnets {
				entries = append(entries, finalize.Entry{Key: name, Locator: cloudName(cluster, name)})
			}
			return entries, nil
		},
	}
}

// nodeSubnetCalls are the functions that need the scope.
func (s *scope) nodeSubnetCalls() finalize.Resource[*infrav1.CloudCluster, memcloud.Resource] {
	return finalize.Resource[*infrav1.CloudCluster, memcloud.Resource]{
		Find: func(ctx context.Context, _ *infrav1.CloudCluster, entry finalize.Entry) ([]memcloud.Resource, error) {
			return s.cloud.Search(ctx, nodeSubnetKind, entry.ID, entry.Locator)
		},
		Create: func(ctx context.Context, _ *infrav1.CloudCluster, entry finalize.Entry) (memcloud.Resource, error) {
			inVPC := s.cluster.Status.Resources[vpc.statusKey()]
			return s.cloud.Create(ctx, memcloud.Resource{Kind: nodeSubnetKind, Name: entry.Locator, Tag: entry.Token, Needs: inVPC})
		},
		Delete: func(ctx context.Context, _ *infrav1.CloudCluster, subnet memcloud.Resource) error {
			return s.cloud.Delete(ctx, nodeSubnetKind, subnet.ID)
		},
	}
}

func (s *scope) reconcileNodeSubnets(ctx context.Context) error {
	if _, err := s.nodeSubnets.Ensure(ctx, s.cluster); err != nil {
		return err
	}
	return s.nodeSubnets.Prune(ctx, s.cluster)
}
