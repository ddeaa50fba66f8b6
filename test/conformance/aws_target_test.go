package conformance_test

//nolint:staticcheck // The SDK v1 is deprecated, and providers still use it.
import (
	"net/http"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	awsv1 "github.com/aws/aws-sdk-go/aws"
	"github.com/aws/aws-sdk-go/aws/credentials"
	elbv2v1 "github.com/aws/aws-sdk-go/service/elbv2"
	s3v1 "github.com/aws/aws-sdk-go/service/s3"
	secretsv1 "github.com/aws/aws-sdk-go/service/secretsmanager"
	sqsv1 "github.com/aws/aws-sdk-go/service/sqs"
	ssmv1 "github.com/aws/aws-sdk-go/service/ssm"
)

// awsTargetCases are about whether a code is that of the request's target.
func awsTargetCases(t *testing.T) []testCase {
	const group, address, subnet = "InvalidGroup.NotFound", "InvalidAddress.NotFound", "InvalidSubnetID.NotFound"
	ctx, id := t.Context(), aws.String("id")
	ec2Says := func(code string) *ec2.Client { return newEC2(t, ec2Reply(400, code)) }
	modifyInterface := func(code string) error {
		return errOf(ec2Says(code).ModifyNetworkInterfaceAttribute(ctx, &ec2.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: id}))
	}
	modifyInstance := func(code string) error {
		return errOf(ec2Says(code).ModifyInstanceAttribute(ctx, &ec2.ModifyInstanceAttributeInput{InstanceId: id}))
	}
	release := func(code string) error {
		return errOf(ec2Says(code).ReleaseAddress(ctx, &ec2.ReleaseAddressInput{AllocationId: id}))
	}
	noQueue := func(message string) http.Handler {
		return reply(400, `{"__type":"QueueDoesNotExist","message":"`+message+`"}`, "X-Amzn-Errortype", "QueueDoesNotExist")
	}
	queue := func(h http.Handler) error {
		server := serve(t, h)
		client := sqs.New(sqs.Options{Region: "us-east-1", BaseEndpoint: &server.URL, HTTPClient: server.Client(), Retryer: aws.NopRetryer{}, Credentials: awsKeys(nil)})
		return errOf(client.DeleteQueue(ctx, &sqs.DeleteQueueInput{QueueUrl: id}))
	}
	const noAccess = "The specified queue does not exist or you do not have access to it."
	v1 := func(h http.Handler) loopback {
		server := serve(t, h)
		return loopback{&awsv1.Config{
			Endpoint: &server.URL, HTTPClient: server.Client(), MaxRetries: aws.Int(0), S3ForcePathStyle: aws.Bool(true),
			Region: aws.String("us-east-1"), Credentials: credentials.NewStaticCredentials("id", "secret", ""),
		}}
	}

	return []testCase{
		{name: "subject of an update", err: modifyInterface("InvalidNetworkInterfaceID.NotFound"), want: "NotFound (InvalidNetworkInterfaceID.NotFound)"},
		{name: "instance whose protection is lifted", err: modifyInstance("InvalidInstanceID.NotFound"), want: "NotFound (InvalidInstanceID.NotFound)"},
		{name: "group that is deleted", err: errOf(ec2Says(group).DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: id})), want: "NotFound (" + group + ")"},
		{name: "allocation", err: release("InvalidAllocationID.NotFound"), want: "NotFound (InvalidAllocationID.NotFound)"},
		{name: "queue", err: queue(noQueue("The specified queue does not exist.")), want: "NotFound (QueueDoesNotExist)"},
		{name: "subnet that is described", err: errOf(ec2Says(subnet).DescribeSubnets(ctx, nil)), want: "NotFound (" + subnet + ")", read: true},
		{name: "zone that is listed", err: errOf(newRoute53(t, queryReply(404, "NoSuchHostedZone")).ListResourceRecordSets(ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: id})), want: "NotFound (NoSuchHostedZone)", read: true},

		{trap: true, name: "group of an interface", err: modifyInterface(group), want: "Unknown (" + group + ")", optIn: group},
		{trap: true, name: "group of an instance", err: modifyInstance(group), want: "Unknown (" + group + ")"},
		{trap: true, name: "subnet of an endpoint", err: errOf(ec2Says(subnet).ModifyVpcEndpoint(ctx, &ec2.ModifyVpcEndpointInput{VpcEndpointId: id})), want: "Unknown (" + subnet + ")"},
		{trap: true, name: "table that takes another's place", err: errOf(ec2Says("InvalidRouteTableID.NotFound").ReplaceRouteTableAssociation(ctx, &ec2.ReplaceRouteTableAssociationInput{AssociationId: id, RouteTableId: id})), want: "Unknown (InvalidRouteTableID.NotFound)"},
		{trap: true, name: "options that take others' place", err: errOf(ec2Says("InvalidDhcpOptionID.NotFound").AssociateDhcpOptions(ctx, &ec2.AssociateDhcpOptionsInput{DhcpOptionsId: id, VpcId: id})), want: "Unknown (InvalidDhcpOptionID.NotFound)"},
		{trap: true, name: "group that is the peer of a rule", err: errOf(ec2Says(group).RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: id})), want: "Unknown (" + group + ")"},
		{trap: true, name: "another border group", err: release(address), want: "Unknown (" + address + ")", optIn: address},
		{trap: true, name: "no access to a queue", err: queue(noQueue(noAccess)), want: "Unknown (QueueDoesNotExist)"},
		{trap: true, name: "parameter that is read", err: smithyError("SSM", "GetParameter", 400, "ParameterNotFound"), want: "Unknown (ParameterNotFound)", optIn: "ParameterNotFound"},
		{trap: true, name: "object that is read", err: smithyError("S3", "GetObject", 404, "NoSuchKey"), want: "Unknown (NoSuchKey)", optIn: "NoSuchKey"},
		{trap: true, name: "bucket of an object that is read", err: smithyError("S3", "GetObject", 404, "NoSuchBucket"), want: "Unknown (NoSuchBucket)"},
		{trap: true, name: "a bare 400", err: errOf(newEC2(t, reply(400, "")).DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: id})), want: "Unknown (400)"},

		{trap: true, name: "v1: no access to a queue", err: errOf(sqsv1.New(v1(noQueue(noAccess))).DeleteQueue(&sqsv1.DeleteQueueInput{QueueUrl: id})), want: "Unknown (QueueDoesNotExist)"},
		{trap: true, name: "v1: parameter that is read", err: errOf(ssmv1.New(v1(jsonReply(400, "ParameterNotFound"))).GetParameter(&ssmv1.GetParameterInput{Name: id})), want: "Unknown (ParameterNotFound)", optIn: "ParameterNotFound"},
		{trap: true, name: "v1: object that is read", err: errOf(s3v1.New(v1(s3Reply(404, "NoSuchKey"))).GetObject(&s3v1.GetObjectInput{Bucket: id, Key: id})), want: "Unknown (NoSuchKey)", optIn: "NoSuchKey"},
		{trap: true, name: "v1: secret that is read", err: errOf(secretsv1.New(v1(jsonReply(400, "ResourceNotFoundException"))).GetSecretValue(&secretsv1.GetSecretValueInput{SecretId: id})), want: "Unknown (ResourceNotFoundException)", optIn: "ResourceNotFoundException"},
		{trap: true, name: "v1: target groups of a missing balancer", err: errOf(elbv2v1.New(v1(queryReply(400, "LoadBalancerNotFound"))).DescribeTargetGroups(nil)), want: "Unknown (LoadBalancerNotFound)", optIn: "LoadBalancerNotFound"},
	}
}
