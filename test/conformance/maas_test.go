package conformance_test

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/juju/gomaasapi/v2"
)

func maasCases(t *testing.T) []testCase {
	remove := func(h http.Handler) error {
		client, err := gomaasapi.NewAuthenticatedClient(serve(t, h).URL+"/MAAS/api/2.0/", "consumer:key:secret")
		must(t, err)
		return client.Delete(&url.URL{Path: "machines/id/"})
	}
	return []testCase{
		{name: "wrong state", err: remove(reply(409, "text")), want: "InUse (409)", refuse: []string{"404"}},
		{name: "wrapped as its controller does", err: gomaasapi.NewUnexpectedError(remove(reply(503, "text"))), want: "Transient (503)"},
		{name: "denied", err: remove(reply(403, "text")), want: "Denied (403)"},
		{name: "invalid", err: remove(reply(400, "text")), want: "Invalid (400)"},
		{name: "throttled", err: remove(reply(429, "text", "Retry-After", "2")), want: "Throttled (429)", delay: 2 * time.Second},

		{trap: true, name: "plain 404", err: remove(reply(404, "text")), want: "Unknown (404)", optIn: "404"},
		{trap: true, name: "proxy page", err: remove(proxyPage), want: "Unknown (404 page)", refuse: []string{"404"}},
		{trap: true, name: "a proxy's plain text", err: remove(reply(404, "default backend - 404")), want: "Unknown (404 page)", refuse: []string{"404"}},
		{trap: true, name: "endpoint", err: remove(reply(404, "Unknown API endpoint: /MAAS/api/2.0/machines/id/.")), want: "Unknown (404 route)", refuse: []string{"404"}},
		{trap: true, name: "404 in the body", err: remove(reply(500, "status: 404, message: text")), want: "Transient (500)", refuse: []string{"404"}},
		{trap: true, name: "no match", err: gomaasapi.NewNoMatchError("no machine is available"), want: "Unknown"},
	}
}
