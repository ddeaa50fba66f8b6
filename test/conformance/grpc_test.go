package conformance_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/googleapis/gax-go/v2/apierror"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
)

type failingToken struct{ err error }

func (failingToken) RequireTransportSecurity() bool { return false }
func (f failingToken) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return nil, f.err
}

func grpcCases(t *testing.T) []testCase {
	call := func(h http.Handler, options ...grpc.CallOption) error {
		server := httptest.NewUnstartedServer(h)
		server.EnableHTTP2 = true
		server.StartTLS()
		defer server.Close()
		trust := credentials.NewTLS(server.Client().Transport.(*http.Transport).TLSClientConfig)
		conn, err := grpc.NewClient("passthrough:///"+server.Listener.Addr().String(), grpc.WithTransportCredentials(trust), grpc.WithNoProxy())
		must(t, err)
		defer func() { must(t, conn.Close()) }()
		return conn.Invoke(t.Context(), "/test.Zones/Delete", &emptypb.Empty{}, &emptypb.Empty{}, options...)
	}
	answer := func(s *status.Status) error {
		return call(grpc.NewServer(grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error { return s.Err() })))
	}
	code := func(c codes.Code) error { return answer(status.New(c, "text")) }
	slow, err := status.New(codes.ResourceExhausted, "text").WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(4 * time.Second)})
	must(t, err)
	because := func(c codes.Code, reason string) error {
		s, err := status.New(c, "text").WithDetails(&errdetails.ErrorInfo{Reason: reason})
		must(t, err)
		return answer(s)
	}
	const busy = "CLUSTER_ALREADY_HAS_OPERATION"
	gone := code(codes.NotFound)
	gax, _ := apierror.FromError(gone)

	return []testCase{
		{name: "gone", err: gone, want: "NotFound (NOT_FOUND)", optIn: "NOT_FOUND"},
		{name: "inside gax's error", err: gax, want: "NotFound (NOT_FOUND)"},
		{name: "delay", err: answer(slow), want: "Throttled (RESOURCE_EXHAUSTED)", delay: 4 * time.Second},
		{name: "exists", err: code(codes.AlreadyExists), want: "AlreadyExists (ALREADY_EXISTS)"},
		{name: "aborted", err: code(codes.Aborted), want: "Conflict (ABORTED)"},
		{name: "unavailable", err: code(codes.Unavailable), want: "Transient (UNAVAILABLE)"},
		{name: "unauthenticated", err: code(codes.Unauthenticated), want: "Denied (UNAUTHENTICATED)"},
		{name: "precondition", err: code(codes.FailedPrecondition), want: "Unknown (FAILED_PRECONDITION)"},
		{name: "busy cluster", err: because(codes.FailedPrecondition, busy), want: "InUse (FAILED_PRECONDITION)", optIn: "FAILED_PRECONDITION"},
		{name: "another precondition", err: because(codes.FailedPrecondition, "NOVEL"), want: "Unknown (FAILED_PRECONDITION)"},
		{name: "busy reason on a denial", err: because(codes.PermissionDenied, busy), want: "Denied (PERMISSION_DENIED)", refuse: []string{"PERMISSION_DENIED"}},
		{name: "cancelled", err: code(codes.Canceled), want: "Canceled (CANCELLED)"},
		{name: "beyond the last code", err: code(17), want: "Unknown"},

		{trap: true, name: "project", err: answer(status.New(codes.NotFound, "The project mistyped does not exist.")), want: "Unknown (NOT_FOUND)"},
		{trap: true, name: "method", err: answer(status.New(codes.NotFound, "Method not found.")), want: "Unknown (404 route)", refuse: []string{"NOT_FOUND"}},
		{trap: true, name: "proxy page", err: call(proxyPage), want: "Invalid (UNIMPLEMENTED)"},
		{trap: true, name: "token exchange", err: call(hangUp, grpc.PerRPCCredentials(failingToken{gone})), want: "Transient (INTERNAL)", refuse: []string{"NOT_FOUND"}},
	}
}
