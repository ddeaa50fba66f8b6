package vpcendpoint

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/errclass/cloud"
	"github.com/safedelete/safedelete/finalize"
)

const (
	ownerTag        = "infrastructure.example.com/owner"
	tokenTag        = "infrastructure.example.com/token"
	installationTag = "infrastructure.example.com/installation"
)

// errNotListed finishes a step. AWS answers a search that finds nothing with an empty list.
var errNotListed = errclass.Mark(errors.New("a search does not show the resource"), errclass.NotFound)

func filter(name, value string) []types.Filter {
	return []types.Filter{{Name: &name, Values: []string{value}}}
}

// findGroup returns nil if there is none.
func (a *account) findGroup(ctx context.Context) (*types.SecurityGroup, error) {
	out, err := a.ec2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: filter("group-name", a.name)})
	if err != nil || len(out.SecurityGroups) == 0 {
		return nil, cloud.GoneIf(cloud.AWS, err, "InvalidGroup.NotFound")
	}
	return &out.SecurityGroups[0], nil
}

func (a *account) ensureGroup(ctx context.Context) (id string, err error) {
	group, err := a.findGroup(ctx)
	if err != nil {
		return "", err
	}
	if group == nil {
		out, err := a.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{GroupName: &a.name, Description: &a.name, VpcId: &a.spec.VPCID})
		if err != nil {
			return "", err
		}
		group = &types.SecurityGroup{GroupId: out.GroupId}
	}
	if len(group.IpPermissions) == 0 {
		_, err = a.ec2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{
			GroupId: group.GroupId, IpProtocol: aws.String("tcp"), FromPort: aws.Int32(443), ToPort: aws.Int32(443), CidrIp: aws.String("10.0.0.0/8"),
		})
	}
	return aws.ToString(group.GroupId), err
}

func (a *account) deleteGroup(ctx context.Context) error {
	group, err := a.findGroup(ctx)
	if group == nil {
		return cmp.Or(err, errNotListed)
	}
	if len(group.IpPermissions) > 0 {
		_, err = a.ec2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: group.GroupId, IpPermissions: group.IpPermissions})
	}
	if err != nil {
		// Even InvalidGroup.NotFound may be about a group that a rule refers to.
		return cloud.GoneIf(cloud.AWS, err)
	}
	_, err = a.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: group.GroupId})
	return cloud.GoneIf(cloud.AWS, err, "InvalidGroup.NotFound")
}

// findEndpoint returns nil if there is none. A deleted one stays listed for a while.
func (a *account) findEndpoint(ctx context.Context) (*types.VpcEndpoint, error) {
	pages := ec2.NewDescribeVpcEndpointsPaginator(a.ec2, &ec2.DescribeVpcEndpointsInput{Filters: filter("tag:"+ownerTag, a.name)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, cloud.GoneIf(cloud.AWS, err, "InvalidVpcEndpointId.NotFound")
		}
		for _, endpoint := range page.VpcEndpoints {
			if !in(endpoint, types.StateDeleted) {
				return &endpoint, nil
			}
		}
	}
	return nil, nil
}

// in ignores letter case, in which the SDK's constants and EC2's answers differ.
func in(endpoint types.VpcEndpoint, state types.State) bool {
	return strings.EqualFold(string(endpoint.State), string(state))
}

func (a *account) ensureEndpoint(ctx context.Context, groupID, token, installation string) (*types.VpcEndpoint, error) {
	if endpoint, err := a.findEndpoint(ctx); endpoint != nil || err != nil {
		return endpoint, err
	}
	out, err := a.ec2.CreateVpcEndpoint(ctx, &ec2.CreateVpcEndpointInput{
		VpcId: &a.spec.VPCID, ServiceName: &a.spec.ServiceName, VpcEndpointType: types.VpcEndpointTypeInterface, SecurityGroupIds: []string{groupID},
		TagSpecifications: []types.TagSpecification{{
			ResourceType: types.ResourceTypeVpcEndpoint, Tags: []types.Tag{
				{Key: aws.String(ownerTag), Value: &a.name},
				{Key: aws.String(tokenTag), Value: &token},
				{Key: aws.String(installationTag), Value: &installation},
			},
		}},
	})
	if err != nil {
		return nil, err
	}
	return out.VpcEndpoint, nil
}

func (a *account) endpointPresence(ctx context.Context) (finalize.Presence, error) {
	endpoint, err := a.findEndpoint(ctx)
	switch {
	case endpoint == nil:
		return finalize.Absent, err
	case in(*endpoint, types.StateDeleting):
		return finalize.Deleting, nil
	}
	return finalize.Present, nil
}

func (a *account) deleteEndpoint(ctx context.Context) error {
	endpoint, err := a.findEndpoint(ctx)
	if endpoint == nil {
		return err
	}
	out, err := a.ec2.DeleteVpcEndpoints(ctx, &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{aws.ToString(endpoint.VpcEndpointId)}})
	if err != nil {
		return err
	}
	for _, item := range out.Unsuccessful { // These come with HTTP 200.
		if item.Error != nil {
			err = errors.Join(err, cloud.Error(aws.ToString(item.Error.Code), aws.ToString(item.Error.Message)))
		}
	}
	return err
}
