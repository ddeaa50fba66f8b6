package conformance_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

func hetznerCases(t *testing.T) []testCase {
	newClient := func(h http.Handler) *hcloud.Client {
		return hcloud.NewClient(hcloud.WithEndpoint(serve(t, h).URL), hcloud.WithToken("token"), hcloud.WithRetryOpts(hcloud.RetryOpts{MaxRetries: 0}))
	}
	remove := func(h http.Handler) error {
		return errOf(newClient(h).Network.Delete(t.Context(), &hcloud.Network{ID: 1}))
	}
	code := func(status int, code string) error {
		return remove(reply(status, `{"error":{"code":"`+code+`","message":"text"}}`,
			"RateLimit-Reset", strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)))
	}
	action, _, err := newClient(reply(200, `{"action":{"id":1,"status":"error","error":{"code":"locked","message":"text"}}}`)).
		Action.GetByID(t.Context(), 1)
	must(t, err)

	return []testCase{
		{name: "gone", err: code(404, "not_found"), want: "NotFound (not_found)", optIn: "not_found"},
		{name: "error of a mock", err: hcloud.Error{Code: hcloud.ErrorCodeNotFound}, want: "NotFound (not_found)"},
		{name: "in use", err: code(409, "resource_in_use"), want: "InUse (resource_in_use)"},
		{name: "conflict", err: code(409, "conflict"), want: "Conflict (conflict)"},
		{name: "reset time is capped", err: code(429, "rate_limit_exceeded"), want: "Throttled (rate_limit_exceeded)", delay: time.Minute},
		{name: "protected as 403", err: code(403, "protected"), want: "Invalid (protected)"},
		{name: "quota as 403", err: code(403, "resource_limit_exceeded"), want: "Unknown (resource_limit_exceeded)"},
		{name: "unlisted code", err: code(503, "novel"), want: "Transient (novel)"},
		{name: "failed action", err: action.Error(), want: "InUse (locked)"},

		{trap: true, name: "proxy page", err: remove(proxyPage), want: "Unknown", refuse: []string{"404"}},
		{trap: true, name: "reference", err: code(404, "firewall_resource_not_found"), want: "Unknown (firewall_resource_not_found)"},
		{trap: true, name: "local lookup", err: hcloud.DNSNotFoundError{}, want: "Unknown"},
	}
}
