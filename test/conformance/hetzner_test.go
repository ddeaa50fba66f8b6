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
	refusing := func(status int, code string) *hcloud.Client {
		return newClient(reply(status, `{"error":{"code":"`+code+`","message":"text"}}`))
	}
	removeTarget := func(status int, code string) error {
		_, _, err := refusing(status, code).LoadBalancer.RemoveServerTarget(t.Context(), &hcloud.LoadBalancer{ID: 1}, &hcloud.Server{ID: 2})
		return err
	}
	_, _, create := refusing(404, "not_found").Server.Create(t.Context(), hcloud.ServerCreateOpts{
		Name: "name", ServerType: &hcloud.ServerType{ID: 1}, Image: &hcloud.Image{ID: 2},
	})
	action, _, err := newClient(reply(200, `{"action":{"id":1,"status":"error","error":{"code":"locked","message":"text"}}}`)).
		Action.GetByID(t.Context(), 1)
	must(t, err)

	_, _, attach := refusing(404, "not_found").Server.AttachToNetwork(t.Context(), &hcloud.Server{ID: 1}, hcloud.ServerAttachToNetworkOpts{Network: &hcloud.Network{ID: 2}})
	_, _, unapply := refusing(404, "not_found").Firewall.RemoveResources(t.Context(), &hcloud.Firewall{ID: 1}, nil)
	_, _, unprotect := refusing(404, "not_found").Server.ChangeProtection(t.Context(), &hcloud.Server{ID: 1}, hcloud.ServerChangeProtectionOpts{})
	server, _, err := refusing(404, "not_found").Server.GetByID(t.Context(), 1)
	equal(t, "a getter gives nil and no error", []bool{true, true}, []bool{server == nil, err == nil})

	return []testCase{
		{name: "server whose protection is lifted", err: unprotect, want: "NotFound (not_found)"},
		{name: "gone", err: code(404, "not_found"), want: "NotFound (not_found)", optIn: "not_found"},
		{name: "error of a mock", err: hcloud.Error{Code: hcloud.ErrorCodeNotFound}, want: "NotFound (not_found)"},
		{name: "target", err: removeTarget(422, "load_balancer_target_not_found"), want: "NotFound (load_balancer_target_not_found)", optIn: "load_balancer_target_not_found"},
		{name: "target's load balancer", err: removeTarget(404, "not_found"), want: "NotFound (not_found)"},
		{name: "assigned address", err: code(422, "must_be_unassigned"), want: "InUse (must_be_unassigned)"},
		{name: "in use", err: code(409, "resource_in_use"), want: "InUse (resource_in_use)"},
		{name: "conflict", err: code(409, "conflict"), want: "Conflict (conflict)"},
		{name: "reset time is capped", err: code(429, "rate_limit_exceeded"), want: "Throttled (rate_limit_exceeded)", delay: time.Minute},
		{name: "protected as 403", err: code(403, "protected"), want: "Invalid (protected)"},
		{name: "quota as 403", err: code(403, "resource_limit_exceeded"), want: "Unknown (resource_limit_exceeded)"},
		{name: "unlisted code", err: code(503, "novel"), want: "Transient (novel)"},
		{name: "failed action", err: action.Error(), want: "InUse (locked)"},

		{trap: true, name: "proxy page", err: remove(proxyPage), want: "Unknown", refuse: []string{"404"}},
		{trap: true, name: "reference", err: code(404, "firewall_resource_not_found"), want: "Unknown (firewall_resource_not_found)"},
		{trap: true, name: "reference of a create", err: create, want: "Unknown (not_found)", optIn: "not_found"},
		{trap: true, name: "target's server, or any bad input", err: removeTarget(422, "invalid_input"), want: "Invalid (invalid_input)", optIn: "invalid_input"},
		{trap: true, name: "reference of an attach", err: attach, want: "Unknown (not_found)", optIn: "not_found"},
		{trap: true, name: "one resource of a batch", err: unapply, want: "Unknown (not_found)"},
		{trap: true, name: "what a failed action has touched", err: hcloud.ActionError{Code: "not_found"}, want: "Unknown (not_found)"},
		{trap: true, name: "local lookup", err: hcloud.DNSNotFoundError{}, want: "Unknown"},
	}
}
