package conformance_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/googleapis/gax-go/v2/apierror"
	dns "google.golang.org/api/dns/v1"
	"google.golang.org/api/option"
)

// failingTransport fails as one does that cannot get a token.
type failingTransport struct{ err error }

func (f failingTransport) RoundTrip(*http.Request) (*http.Response, error) { return nil, f.err }

func googleCases(t *testing.T) []testCase {
	call := func(endpoint string, client *http.Client) error {
		service, err := dns.NewService(t.Context(), option.WithEndpoint(endpoint), option.WithHTTPClient(client))
		must(t, err)
		return service.ManagedZones.Delete("project", "zone").Context(t.Context()).Do()
	}
	remove := func(h http.Handler) error {
		server := serve(t, h)
		return call(server.URL, server.Client())
	}
	reason := func(status int, reason string, header ...string) error {
		return remove(reply(status, fmt.Sprintf(`{"error":{"code":%d,"message":"text","errors":[{"reason":%q}]}}`, status, reason), header...))
	}
	// The cloud.google.com/go clients put gax's error outermost.
	gax := func(err error) error {
		wrapped, _ := apierror.ParseError(err, true)
		return wrapped
	}
	precondition := func(legacy, info string) error {
		return remove(reply(400, fmt.Sprintf(`{"error":{"code":400,"status":"FAILED_PRECONDITION","errors":[%s],"details":[{"reason":%q}]}}`, legacy, info)))
	}
	const busy = "CLUSTER_ALREADY_HAS_OPERATION"
	gone := reason(404, "notFound")

	return []testCase{
		{name: "gone", err: gone, want: "NotFound (notFound)", optIn: "notFound"},
		{name: "status name", err: remove(reply(404, `{"error":{"code":404,"message":"text","status":"NOT_FOUND"}}`)), want: "NotFound (NOT_FOUND)"},
		{name: "inside gax's error", err: gax(gone), want: "NotFound (notFound)"},
		{name: "in use as 400", err: reason(400, "resourceInUseByAnotherResource"), want: "InUse (resourceInUseByAnotherResource)"},
		{name: "zone with records", err: reason(400, "containerNotEmpty"), want: "InUse (containerNotEmpty)"},
		{name: "busy cluster", err: precondition(`{"reason":"failedPrecondition"}`, busy), want: "InUse (failedPrecondition)"},
		{name: "busy cluster by status name", err: precondition("", busy), want: "InUse (FAILED_PRECONDITION)", optIn: "FAILED_PRECONDITION"},
		{name: "another precondition", err: precondition("", "NOVEL"), want: "Unknown (FAILED_PRECONDITION)"},
		{name: "409 that gax calls aborted", err: gax(reason(409, "alreadyExists")), want: "AlreadyExists (alreadyExists)"},
		{name: "throttle as 403", err: reason(403, "rateLimitExceeded", "Retry-After", "9"), want: "Throttled (rateLimitExceeded)", delay: 9 * time.Second},
		{name: "reason in ErrorInfo", err: remove(reply(403, `{"error":{"status":"PERMISSION_DENIED","details":[{"reason":"RATE_LIMIT_EXCEEDED"}]}}`)), want: "Throttled (RATE_LIMIT_EXCEEDED)"},
		{name: "quota as 403", err: reason(403, "quotaExceeded"), want: "Unknown (quotaExceeded)"},
		{name: "no login", err: reason(401, "required"), want: "Denied (required)", refuse: []string{"required"}},
		{name: "outage", err: reason(503, "backendError"), want: "Transient (backendError)"},

		{trap: true, name: "proxy page", err: remove(proxyPage), want: "Unknown (404)", refuse: []string{"404"}},
		{trap: true, name: "page that gax calls NotFound", err: gax(remove(proxyPage)), want: "Unknown (404)", refuse: []string{"404", "NOT_FOUND"}},
		{trap: true, name: "JSON with no reason", err: remove(reply(404, `{"error":{"message":"no route"}}`)), want: "Unknown (404)", refuse: []string{"404"}},
		{trap: true, name: "one reason of two", err: remove(reply(404, `{"error":{"errors":[{"reason":"notFound"},{"reason":"resourceNotReady"}]}}`)), want: "Unknown (404)", refuse: []string{"notFound"}},
		{trap: true, name: "one member of a batch", err: reason(400, "memberNotFound"), want: "Unknown (memberNotFound)", optIn: "memberNotFound"},
		{trap: true, name: "403 for a missing resource", err: reason(403, "forbidden"), want: "Denied (forbidden)"},
		{trap: true, name: "token exchange", err: call(serve(t, hangUp).URL, &http.Client{Transport: failingTransport{gone}}), want: "Unknown (notFound)", refuse: []string{"notFound"}},
		{trap: true, name: "joined with an outage", err: errors.Join(gone, reason(503, "backendError")), want: "Transient (backendError, notFound)", refuse: []string{"notFound"}},
	}
}
