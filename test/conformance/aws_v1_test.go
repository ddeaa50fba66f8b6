package conformance_test

//nolint:staticcheck // The SDK v1 is deprecated, and providers still use it.
import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go/aws"
	"github.com/aws/aws-sdk-go/aws/awserr"
	"github.com/aws/aws-sdk-go/aws/client"
	"github.com/aws/aws-sdk-go/aws/corehandlers"
	"github.com/aws/aws-sdk-go/aws/credentials"
	"github.com/aws/aws-sdk-go/aws/defaults"
	"github.com/aws/aws-sdk-go/service/elbv2"
)

// loopback configures a v1 client without a session, which would read the
// environment and the home directory.
type loopback struct{ config *aws.Config }

func (l loopback) ClientConfig(string, ...*aws.Config) client.Config {
	handlers := defaults.Handlers()
	handlers.Validate.PushBackNamed(corehandlers.ValidateParametersHandler) // As a session does.
	return client.Config{Config: l.config, Handlers: handlers, Endpoint: *l.config.Endpoint, SigningRegion: "us-east-1"}
}

func awsV1Cases(t *testing.T) []testCase {
	keys := credentials.NewStaticCredentials("id", "secret", "")
	input := &elbv2.DeleteTargetGroupInput{TargetGroupArn: aws.String("arn")}
	newClient := func(h http.Handler, keys *credentials.Credentials) *elbv2.ELBV2 {
		server := serve(t, h)
		return elbv2.New(loopback{&aws.Config{Endpoint: &server.URL, HTTPClient: server.Client(), MaxRetries: aws.Int(0), Credentials: keys}})
	}
	call := func(ctx context.Context, h http.Handler) error {
		return errOf(newClient(h, keys).DeleteTargetGroupWithContext(ctx, input))
	}
	remove := func(h http.Handler) error { return call(t.Context(), h) }
	gone := remove(queryReply(400, "TargetGroupNotFound"))
	canceled, cancel := context.WithCancelCause(t.Context())
	cancel(gone)
	expired, stop := context.WithDeadline(t.Context(), time.Time{})
	defer stop()

	return []testCase{
		{name: "gone", err: gone, want: "NotFound (TargetGroupNotFound)", optIn: "TargetGroupNotFound"},
		{name: "in use", err: remove(queryReply(400, "ResourceInUse")), want: "InUse (ResourceInUse)"},
		{name: "throttled", err: remove(queryReply(400, "Throttling")), want: "Throttled (Throttling)"},
		{name: "denied", err: remove(queryReply(403, "AccessDenied")), want: "Denied (AccessDenied)"},
		{name: "gateway", err: remove(reply(502, "bad gateway")), want: "Transient (502)"},
		{name: "no reply", err: remove(hangUp), want: "Transient (RequestError)"},
		{name: "deadline", err: call(expired, hangUp), want: "Transient (RequestCanceled)"},
		{name: "validation", err: errOf(newClient(hangUp, keys).DeleteTargetGroup(&elbv2.DeleteTargetGroupInput{})), want: "Invalid (InvalidParameter)"},
		{name: "no credentials", err: errOf(newClient(hangUp, credentials.NewChainCredentials(nil)).DeleteTargetGroup(input)), want: "Denied (Credentials)"},

		{trap: true, name: "proxy page", err: remove(proxyPage), want: "Unknown (404)", refuse: []string{"404"}},
		{trap: true, name: "bad reference", err: remove(queryReply(400, "SubnetNotFound")), want: "Invalid (SubnetNotFound)"},
		{trap: true, name: "a 404 of IAM that is a wait", err: remove(queryReply(404, "ReportInProgress")), want: "Unknown (ReportInProgress)"},
		{trap: true, name: "cancelled by a sibling's not-found", err: call(canceled, hangUp), want: "Canceled (RequestCanceled)", refuse: []string{"TargetGroupNotFound"}},
		{trap: true, name: "beneath a credential error", err: awserr.New("WebIdentityErr", "text", gone), want: "Denied (Credentials)", refuse: []string{"TargetGroupNotFound", "WebIdentityErr"}},
		{trap: true, name: "batch", err: awserr.NewBatchError("BatchedErrors", "text", []error{gone, remove(hangUp)}), want: "Unknown (BatchedErrors)"},
	}
}
