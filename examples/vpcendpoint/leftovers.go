package vpcendpoint

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/leftover"
)

// Leftovers describes the scan for this installation's endpoints, in the account and region of a Secret.
func (r *Reconciler) Leftovers(credentials client.ObjectKey) leftover.Config {
	return leftover.Config{
		Name: "vpc-endpoints", Manager: r.manager,
		Scope: leftover.InInstallation(func(ctx context.Context) ([]leftover.Resource, error) { return r.listEndpoints(ctx, credentials) }),
		Owners: []leftover.Owner{
			leftover.Kind(&infrav1.VPCEndpoint{}, func(e *infrav1.VPCEndpoint) []string { return []string{e.Status.EndpointID} }),
		},
	}
}

func (r *Reconciler) listEndpoints(ctx context.Context, credentials client.ObjectKey) ([]leftover.Resource, error) {
	cfg, err := r.configFrom(ctx, credentials)
	if err != nil {
		return nil, err
	}
	var resources []leftover.Resource
	pages := ec2.NewDescribeVpcEndpointsPaginator(ec2.NewFromConfig(cfg), &ec2.DescribeVpcEndpointsInput{Filters: filter("tag:"+installationTag, r.Installation)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, endpoint := range page.VpcEndpoints {
			if !in(endpoint, types.StateDeleted) && !in(endpoint, types.StateDeleting) {
				resources = append(resources, leftover.Resource{ID: aws.ToString(endpoint.VpcEndpointId), Token: tokenOf(endpoint)})
			}
		}
	}
	return resources, nil
}

func tokenOf(endpoint types.VpcEndpoint) string {
	for _, tag := range endpoint.Tags {
		if aws.ToString(tag.Key) == tokenTag {
			return aws.ToString(tag.Value)
		}
	}
	return ""
}
