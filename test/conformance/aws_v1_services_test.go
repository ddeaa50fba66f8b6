package conformance_test

//nolint:staticcheck // The SDK v1 is deprecated, and providers still use it.
import (
	"net/http"
	"testing"

	"github.com/aws/aws-sdk-go/aws"
	"github.com/aws/aws-sdk-go/aws/credentials"
	"github.com/aws/aws-sdk-go/service/autoscaling"
	"github.com/aws/aws-sdk-go/service/eks"
	"github.com/aws/aws-sdk-go/service/elb"
	"github.com/aws/aws-sdk-go/service/eventbridge"
	"github.com/aws/aws-sdk-go/service/s3"
	"github.com/aws/aws-sdk-go/service/secretsmanager"
	"github.com/aws/aws-sdk-go/service/sqs"
	"github.com/aws/aws-sdk-go/service/ssm"
	"github.com/aws/aws-sdk-go/service/sso"
)

func jsonReply(status int, code string, header ...string) http.Handler {
	return reply(status, `{"__type":"`+code+`","message":"text"}`, append(header, "X-Amzn-Errortype", code)...)
}

func s3Reply(status int, code string) http.Handler {
	return reply(status, "<Error><Code>"+code+"</Code><Message>text</Message></Error>", "X-Amz-Request-Id", "7a62c49f")
}

func awsV1ServiceCases(t *testing.T) []testCase {
	const missing, noQueue = "ResourceNotFoundException", "AWS.SimpleQueueService.NonExistentQueue"
	id := aws.String("id")
	at := func(h http.Handler) loopback {
		server := serve(t, h)
		return loopback{&aws.Config{
			Endpoint: &server.URL, HTTPClient: server.Client(), MaxRetries: aws.Int(0), S3ForcePathStyle: aws.Bool(true),
			Region: aws.String("us-east-1"), Credentials: credentials.NewStaticCredentials("id", "secret", ""),
		}}
	}
	cluster := func(h http.Handler) error {
		return errOf(eks.New(at(h)).DeleteCluster(&eks.DeleteClusterInput{Name: id}))
	}
	rule := func(h http.Handler) error {
		return errOf(eventbridge.New(at(h)).DeleteRule(&eventbridge.DeleteRuleInput{Name: id}))
	}
	bucket := func(h http.Handler) error {
		return errOf(s3.New(at(h)).DeleteBucket(&s3.DeleteBucketInput{Bucket: id}))
	}
	head := func(h http.Handler) error {
		return errOf(s3.New(at(h)).HeadObject(&s3.HeadObjectInput{Bucket: id, Key: id}))
	}
	queue := func(h http.Handler) error {
		return errOf(sqs.New(at(h)).DeleteQueue(&sqs.DeleteQueueInput{QueueUrl: id}))
	}
	parameter := func(h http.Handler) error {
		return errOf(ssm.New(at(h)).GetParameter(&ssm.GetParameterInput{Name: id}))
	}
	group := func(h http.Handler) error {
		return errOf(autoscaling.New(at(h)).DeleteAutoScalingGroup(&autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: id}))
	}
	deregister := func(h http.Handler) error {
		return errOf(elb.New(at(h)).DeregisterInstancesFromLoadBalancer(&elb.DeregisterInstancesFromLoadBalancerInput{
			LoadBalancerName: id, Instances: []*elb.Instance{{InstanceId: id}},
		}))
	}
	secret := errOf(secretsmanager.New(at(jsonReply(400, missing))).DeleteSecret(&secretsmanager.DeleteSecretInput{SecretId: id}))
	role := errOf(sso.New(at(jsonReply(404, missing))).GetRoleCredentials(&sso.GetRoleCredentialsInput{AccessToken: id, AccountId: id, RoleName: id}))

	return []testCase{
		{name: "cluster", err: cluster(jsonReply(404, missing)), want: "NotFound (ResourceNotFoundException)", optIn: missing},
		{name: "cluster in use", err: cluster(jsonReply(409, "ResourceInUseException")), want: "InUse (ResourceInUseException)"},
		{name: "event rule", err: rule(jsonReply(400, missing)), want: "NotFound (ResourceNotFoundException)"},
		{name: "event rule being changed", err: rule(jsonReply(400, "ConcurrentModificationException")), want: "Conflict (ConcurrentModificationException)"},
		{name: "secret", err: secret, want: "Unknown (ResourceNotFoundException)", optIn: missing},
		{name: "bucket", err: bucket(s3Reply(404, "NoSuchBucket")), want: "Unknown (NoSuchBucket)", optIn: "NoSuchBucket"},
		{name: "bucket not empty", err: bucket(s3Reply(409, "BucketNotEmpty")), want: "InUse (BucketNotEmpty)"},
		{name: "HEAD", err: head(reply(404, "", "X-Amz-Request-Id", "7a62c49f")), want: "NotFound (NotFound)", read: true},
		{name: "queue", err: queue(jsonReply(400, "QueueDoesNotExist")), want: "NotFound (QueueDoesNotExist)"},
		{name: "queue, with the query code", err: queue(jsonReply(400, "QueueDoesNotExist", "X-Amzn-Query-Error", noQueue+";Sender")), want: "NotFound (" + noQueue + ")"},
		{name: "group that is scaling", err: group(queryReply(400, "ScalingActivityInProgress")), want: "InUse (ScalingActivityInProgress)"},
		{name: "classic balancer", err: deregister(queryReply(400, "LoadBalancerNotFound")), want: "Unknown (LoadBalancerNotFound)", optIn: "LoadBalancerNotFound"},

		{trap: true, name: "a proxy's answer to a HEAD", err: head(proxyPage), want: "Unknown (404 page)", refuse: []string{"404", "NotFound"}},
		{trap: true, name: "a proxy's empty 404", err: bucket(reply(404, "")), want: "Unknown (404 page)", refuse: []string{"404", "NotFound"}},
		{trap: true, name: "HEAD without permission to list", err: head(reply(403, "", "X-Amz-Request-Id", "7a62c49f")), want: "Denied (Forbidden)", refuse: []string{"Forbidden"}},
		{trap: true, name: "the code NotFound from another service", err: cluster(jsonReply(404, "NotFound", "X-Amzn-Requestid", "7a62c49f")), want: "Unknown (NotFound)"},
		{trap: true, name: "SSO's missing role", err: role, want: "Unknown (ResourceNotFoundException)"},
		{trap: true, name: "version of a live parameter", err: parameter(jsonReply(400, "ParameterVersionNotFound")), want: "Unknown (ParameterVersionNotFound)"},
		{trap: true, name: "missing group or bad request", err: group(queryReply(400, "ValidationError")), want: "Unknown (ValidationError)", optIn: "ValidationError"},
		{trap: true, name: "one instance of a batch", err: deregister(queryReply(400, "InvalidInstance")), want: "Unknown (InvalidInstance)", optIn: "InvalidInstance"},
	}
}
