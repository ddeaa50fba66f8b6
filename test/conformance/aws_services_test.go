package conformance_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/safedelete/safedelete/errclass/cloud"
)

// smithyError builds the chain of a service whose package is not compiled here.
func smithyError(service, operation string, status int, code string, header ...string) error {
	recorder := httptest.NewRecorder()
	reply(status, "", header...)(recorder, nil)
	return &smithy.OperationError{ServiceID: service, OperationName: operation, Err: &awshttp.ResponseError{
		ResponseError: &smithyhttp.ResponseError{
			Response: &smithyhttp.Response{Response: &http.Response{StatusCode: status, Header: recorder.Header()}},
			Err:      &smithy.GenericAPIError{Code: code},
		},
	}}
}

func awsServiceCases(t *testing.T) []testCase {
	const missing, requestID = "ResourceNotFoundException", "X-Amz-Request-Id"
	ctx, id := t.Context(), aws.String("id")
	ec2Says := func(code string) *ec2.Client { return newEC2(t, ec2Reply(400, code)) }
	noSet := newRoute53(t, queryReply(400, "NoSuchDelegationSet"))
	credentials := func(err error) error {
		client := newEC2(t, hangUp, func(o *ec2.Options) { o.Credentials = awsKeys(err) })
		return errOf(client.DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: id}))
	}
	fleets, err := newEC2(t, reply(200, "<DeleteFleetsResponse><unsuccessfulFleetDeletionSet><item><error>"+
		"<code>fleetIdDoesNotExist</code></error></item></unsuccessfulFleetDeletionSet></DeleteFleetsResponse>")).
		DeleteFleets(ctx, &ec2.DeleteFleetsInput{FleetIds: []string{"id"}, TerminateInstances: aws.Bool(true)})
	must(t, err)
	head := smithyError("S3", "HeadObject", 404, "NotFound", requestID, "7a62c49f")

	return []testCase{
		{name: "VPN gateway", err: errOf(ec2Says("InvalidVpnGatewayID.NotFound").DeleteVpnGateway(ctx, &ec2.DeleteVpnGatewayInput{VpnGatewayId: id})), want: "NotFound (InvalidVpnGatewayID.NotFound)"},
		{name: "deregistered image", err: errOf(ec2Says("InvalidAMIID.Unavailable").DeregisterImage(ctx, &ec2.DeregisterImageInput{ImageId: id})), want: "NotFound (InvalidAMIID.Unavailable)"},
		{name: "fleet item", err: cloud.Error(string(fleets.UnsuccessfulFleetDeletions[0].Error.Code), "text"), want: "NotFound (fleetIdDoesNotExist)"},
		{name: "delegation set", err: errOf(noSet.DeleteReusableDelegationSet(ctx, &route53.DeleteReusableDelegationSetInput{Id: id})), want: "NotFound (NoSuchDelegationSet)"},
		{name: "cluster", err: smithyError("EKS", "DeleteCluster", 404, missing), want: "NotFound (ResourceNotFoundException)", optIn: missing},
		{name: "cluster in use", err: smithyError("EKS", "DeleteCluster", 409, "ResourceInUseException"), want: "InUse (ResourceInUseException)"},
		{name: "secret", err: smithyError("Secrets Manager", "DeleteSecret", 400, missing), want: "NotFound (ResourceNotFoundException)"},
		{name: "event rule", err: smithyError("EventBridge", "RemoveTargets", 400, missing), want: "NotFound (ResourceNotFoundException)"},
		{name: "parameter", err: smithyError("SSM", "DeleteParameter", 400, "ParameterNotFound"), want: "NotFound (ParameterNotFound)"},
		{name: "bucket", err: smithyError("S3", "DeleteBucket", 404, "NoSuchBucket"), want: "NotFound (NoSuchBucket)"},
		{name: "HEAD", err: head, want: "NotFound (NotFound)", optIn: "NotFound", read: true},
		{name: "HEAD with the other request ID", err: smithyError("S3", "HeadBucket", 404, "NotFound", "X-Amzn-Requestid", "7a62c49f"), want: "NotFound (NotFound)", read: true},
		{name: "pending update of a group", err: smithyError("Auto Scaling", "DeleteAutoScalingGroup", 500, "ResourceContention"), want: "Transient (ResourceContention)"},

		{trap: true, name: "detached gateway", err: errOf(ec2Says("Gateway.NotAttached").DetachInternetGateway(ctx, &ec2.DetachInternetGatewayInput{InternetGatewayId: id, VpcId: id})), want: "Unknown (Gateway.NotAttached)", optIn: "Gateway.NotAttached"},
		{trap: true, name: "detached volume", err: errOf(ec2Says("IncorrectState").DetachVolume(ctx, &ec2.DetachVolumeInput{VolumeId: id})), want: "InUse (IncorrectState)", optIn: "IncorrectState"},
		{trap: true, name: "volume of another instance", err: errOf(ec2Says("InvalidAttachment.NotFound").DetachVolume(ctx, &ec2.DetachVolumeInput{VolumeId: id})), want: "Unknown (InvalidAttachment.NotFound)", optIn: "InvalidAttachment.NotFound"},
		{trap: true, name: "deregistered target", err: smithyError("Elastic Load Balancing v2", "DeregisterTargets", 400, "InvalidTarget"), want: "Invalid (InvalidTarget)", optIn: "InvalidTarget"},
		{trap: true, name: "reference on attach", err: errOf(ec2Says("InvalidVpcID.NotFound").AttachVpnGateway(ctx, &ec2.AttachVpnGatewayInput{VpnGatewayId: id, VpcId: id})), want: "Unknown (InvalidVpcID.NotFound)"},
		{trap: true, name: "reference on update", err: errOf(ec2Says("InvalidGatewayID.NotFound").ReplaceRoute(ctx, &ec2.ReplaceRouteInput{RouteTableId: id})), want: "Unknown (InvalidGatewayID.NotFound)"},
		{trap: true, name: "peer of a rule", err: errOf(ec2Says("InvalidPrefixListID.NotFound").RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: id})), want: "Unknown (InvalidPrefixListID.NotFound)"},
		{trap: true, name: "image in the wrong state", err: errOf(ec2Says("InvalidAMIID.Unavailable").ModifyImageAttribute(ctx, &ec2.ModifyImageAttributeInput{ImageId: id})), want: "Unknown (InvalidAMIID.Unavailable)"},
		{trap: true, name: "API version", err: errOf(ec2Says("NoSuchVersion").DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: id})), want: "Unknown (NoSuchVersion)"},
		{trap: true, name: "filter of a list", err: errOf(noSet.ListHostedZones(ctx, &route53.ListHostedZonesInput{DelegationSetId: id})), want: "Unknown (NoSuchDelegationSet)"},
		{trap: true, name: "update of a live cluster", err: smithyError("EKS", "DescribeUpdate", 404, missing), want: "Unknown (ResourceNotFoundException)"},
		{trap: true, name: "version of a live secret", err: smithyError("Secrets Manager", "GetSecretValue", 400, missing), want: "Unknown (ResourceNotFoundException)"},
		{trap: true, name: "another service", err: smithyError("ECS", "DeleteCluster", 400, missing), want: "Unknown (ResourceNotFoundException)", optIn: missing},
		{trap: true, name: "source of a copy", err: smithyError("S3", "CopyObject", 404, "NoSuchKey"), want: "Unknown (NoSuchKey)"},
		{trap: true, name: "tags of a live bucket", err: smithyError("S3", "GetBucketTagging", 404, "NoSuchTagSet"), want: "Unknown (NoSuchTagSet)"},
		{trap: true, name: "a proxy's answer to a HEAD", err: smithyError("S3", "HeadObject", 404, "NotFound"), want: "Unknown (404 page)", refuse: []string{"404", "NotFound"}},
		{trap: true, name: "a delete's 404 with no body", err: smithyError("S3", "DeleteBucket", 404, "NotFound", requestID, "7a62c49f"), want: "Unknown (NotFound)"},
		{trap: true, name: "HEAD of another service", err: smithyError("Other", "HeadObject", 404, "NotFound", requestID, "7a62c49f"), want: "Unknown (NotFound)"},
		{trap: true, name: "HEAD without permission to list", err: smithyError("S3", "HeadObject", 403, "Forbidden", requestID, "7a62c49f"), want: "Denied (Forbidden)", refuse: []string{"Forbidden"}},
		{trap: true, name: "HEAD joined inside a call", err: &smithy.OperationError{ServiceID: "S3", OperationName: "HeadObject", Err: errors.Join(errors.Unwrap(head), http.ErrAbortHandler)}, want: "Unknown", refuse: []string{"NotFound"}},
		{trap: true, name: "credentials from a secret", err: credentials(smithyError("Secrets Manager", "DescribeSecret", 400, missing)), want: "Denied (Credentials)", refuse: []string{missing}},
		{trap: true, name: "credentials from an object", err: credentials(head), want: "Denied (Credentials)", refuse: []string{"NotFound"}},
	}
}
