package conformance_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	route53types "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/safedelete/safedelete/errclass/cloud"
)

var missingSecret = apierrors.NewNotFound(schema.GroupResource{Resource: "secrets"}, "credentials")

func ec2Reply(status int, code string, header ...string) http.Handler {
	return reply(status, "<Response><Errors><Error><Code>"+code+"</Code><Message>text</Message></Error></Errors>"+
		"<RequestID>7a62c49f</RequestID></Response>", header...)
}

// queryReply is the format of Route 53, IAM and Elastic Load Balancing.
func queryReply(status int, code string) http.Handler {
	return reply(status, "<ErrorResponse><Error><Code>"+code+"</Code><Message>text</Message></Error>"+
		"<RequestId>7a62c49f</RequestId></ErrorResponse>")
}

// awsKeys gives fixed keys, or fails with err.
func awsKeys(err error) aws.CredentialsProviderFunc {
	return func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: "id", SecretAccessKey: "secret"}, err
	}
}

func newEC2(t *testing.T, h http.Handler, options ...func(*ec2.Options)) *ec2.Client {
	server := serve(t, h)
	return ec2.New(ec2.Options{
		Region: "us-east-1", BaseEndpoint: &server.URL, HTTPClient: server.Client(),
		Retryer: aws.NopRetryer{}, Credentials: awsKeys(nil),
	}, options...)
}

func newRoute53(t *testing.T, h http.Handler) *route53.Client {
	server := serve(t, h)
	return route53.New(route53.Options{
		Region: "us-east-1", BaseEndpoint: &server.URL, HTTPClient: server.Client(),
		Retryer: aws.NopRetryer{}, Credentials: awsKeys(nil),
	})
}

func awsCases(t *testing.T) []testCase {
	ctx, id := t.Context(), aws.String("id")
	vpc := func(h http.Handler, options ...func(*ec2.Options)) error {
		return errOf(newEC2(t, h, options...).DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: id}))
	}
	zone := func(h http.Handler) error {
		return errOf(newRoute53(t, h).DeleteHostedZone(ctx, &route53.DeleteHostedZoneInput{Id: id}))
	}
	records := func(h http.Handler) error {
		return errOf(newRoute53(t, h).ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
			HostedZoneId: id,
			ChangeBatch: &route53types.ChangeBatch{Changes: []route53types.Change{{
				Action:            route53types.ChangeActionDelete,
				ResourceRecordSet: &route53types.ResourceRecordSet{Name: id, Type: route53types.RRTypeA},
			}}},
		}))
	}
	unsuccessful := func(code string) error {
		out, err := newEC2(t, reply(200, "<DeleteVpcEndpointsResponse><unsuccessful><item><error><code>"+code+
			"</code><message>text</message></error></item></unsuccessful></DeleteVpcEndpointsResponse>")).
			DeleteVpcEndpoints(ctx, &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{"id"}})
		must(t, err)
		return cloud.Error(*out.Unsuccessful[0].Error.Code, *out.Unsuccessful[0].Error.Message)
	}
	credentials := func(err error) error {
		return vpc(hangUp, func(o *ec2.Options) { o.Credentials = awsKeys(err) })
	}
	noRetryQuota := func(o *ec2.Options) {
		o.Retryer = retry.NewStandard(func(o *retry.StandardOptions) { o.RateLimiter = ratelimit.NewTokenRateLimit(0) })
	}
	const gone = "InvalidVpcID.NotFound"
	goneErr := vpc(ec2Reply(400, gone))

	interrupted, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	sibling := errOf(newEC2(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm() // The server sees a client leave only once the body is read.
		cancel(goneErr)
		<-r.Context().Done()
	})).DeleteVpc(interrupted, &ec2.DeleteVpcInput{VpcId: id}))

	return []testCase{
		{name: "gone", err: goneErr, want: "NotFound (InvalidVpcID.NotFound)", optIn: gone},
		{name: "modelled type", err: zone(queryReply(404, "NoSuchHostedZone")), want: "NotFound (NoSuchHostedZone)"},
		{name: "records go with their zone", err: records(queryReply(404, "NoSuchHostedZone")), want: "NotFound (NoSuchHostedZone)"},
		{name: "error of a mock", err: &smithy.GenericAPIError{Code: gone}, want: "NotFound (InvalidVpcID.NotFound)"},
		{name: "in use as 400", err: vpc(ec2Reply(400, "DependencyViolation")), want: "InUse (DependencyViolation)", optIn: "DependencyViolation"},
		{name: "zone not empty", err: zone(queryReply(400, "HostedZoneNotEmpty")), want: "InUse (HostedZoneNotEmpty)"},
		{name: "throttle as 503", err: vpc(ec2Reply(503, "RequestLimitExceeded", "X-Amz-Retry-After", "1500")), want: "Throttled (RequestLimitExceeded)", delay: 1500 * time.Millisecond},
		{name: "throttle as 400", err: zone(queryReply(400, "PriorRequestNotComplete")), want: "Throttled (PriorRequestNotComplete)"},
		{name: "retry quota used up", err: vpc(ec2Reply(503, "RequestLimitExceeded"), noRetryQuota), want: "Throttled (RequestLimitExceeded)"},
		{name: "conflict", err: zone(queryReply(400, "ConcurrentModification")), want: "Conflict (ConcurrentModification)"},
		{name: "duplicate", err: vpc(ec2Reply(400, "InvalidGroup.Duplicate")), want: "AlreadyExists (InvalidGroup.Duplicate)"},
		{name: "denied as 400", err: vpc(ec2Reply(400, "AuthFailure")), want: "Denied (AuthFailure)"},
		{name: "malformed", err: vpc(ec2Reply(400, "InvalidVpcID.Malformed")), want: "Invalid (InvalidVpcID.Malformed)"},
		{name: "validation", err: errOf(newEC2(t, hangUp).DeleteVpc(ctx, nil)), want: "Invalid (InvalidParameter)", refuse: []string{"InvalidParameter"}},
		{name: "quota", err: vpc(ec2Reply(400, "AddressLimitExceeded")), want: "Unknown (AddressLimitExceeded)"},
		{name: "gateway", err: vpc(reply(502, "bad gateway", "Retry-After", "3")), want: "Transient (502)", delay: 3 * time.Second},
		{name: "no reply", err: vpc(hangUp), want: "Transient (EOF)"},
		{name: "ID for a code", err: vpc(ec2Reply(500, "a62c49f7-347e-4fc4")), want: "Transient (500)"},
		{name: "unsuccessful item", err: unsuccessful("InvalidVpcEndpoint.NotFound"), want: "NotFound (InvalidVpcEndpoint.NotFound)"},
		{name: "unlisted item", err: unsuccessful("Novel"), want: "Unknown (Novel)", optIn: "Novel"},

		{trap: true, name: "proxy page", err: vpc(proxyPage), want: "Unknown (404)", refuse: []string{"404"}},
		{trap: true, name: "empty 404", err: zone(reply(404, "")), want: "Unknown (404)", refuse: []string{"404"}},
		{trap: true, name: "one rule of a batch", err: vpc(ec2Reply(400, "InvalidPermission.NotFound")), want: "Unknown (InvalidPermission.NotFound)", optIn: "InvalidPermission.NotFound"},
		{trap: true, name: "missing change", err: zone(queryReply(404, "NoSuchChange")), want: "Unknown (NoSuchChange)"},
		{trap: true, name: "missing health check", err: records(queryReply(404, "NoSuchHealthCheck")), want: "Unknown (NoSuchHealthCheck)"},
		{trap: true, name: "change batch", err: records(reply(400, "<InvalidChangeBatch><Messages><Message>it was not found</Message></Messages></InvalidChangeBatch>")), want: "Unknown (InvalidChangeBatch)"},
		{trap: true, name: "reference on create", err: errOf(newEC2(t, ec2Reply(400, gone)).CreateSubnet(ctx, &ec2.CreateSubnetInput{VpcId: id})), want: "Unknown (InvalidVpcID.NotFound)"},
		{trap: true, name: "target groups of a missing balancer", err: renamed(zone(queryReply(400, "LoadBalancerNotFound")), "DescribeTargetGroups"), want: "Unknown (LoadBalancerNotFound)"},
		{trap: true, name: "credentials from another call", err: credentials(zone(queryReply(404, "NoSuchEntity"))), want: "Denied (Credentials)", refuse: []string{"NoSuchEntity", "404", "Credentials"}},
		{trap: true, name: "credentials from a page", err: credentials(zone(proxyPage)), want: "Denied (Credentials)", refuse: []string{"404"}},
		{trap: true, name: "credentials from a chain", err: credentials(errors.Join(goneErr, goneErr)), want: "Denied (Credentials)", refuse: []string{gone}},
		{trap: true, name: "credentials from a Secret", err: credentials(missingSecret), want: "Denied (Credentials)"},
		{name: "credentials throttled", err: credentials(zone(queryReply(400, "Throttling"))), want: "Throttled (Credentials)"},
		{trap: true, name: "cancelled by a sibling's not-found", err: sibling, want: "Canceled", refuse: []string{gone}},
	}
}

// renamed makes err that of an operation whose package is not compiled here.
func renamed(err error, operation string) error {
	return &smithy.OperationError{OperationName: operation, Err: errors.Unwrap(err)}
}
