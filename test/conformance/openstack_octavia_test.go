package conformance_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/amphorae"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/flavorprofiles"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/l7policies"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/listeners"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/loadbalancers"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/monitors"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"
)

// octaviaReply answers as Octavia's handlers do.
func octaviaReply(status int, message string) http.Handler {
	return reply(status, fmt.Sprintf(`{"faultcode": "Client", "faultstring": %q, "debuginfo": null}`, message))
}

// pecanReply is Octavia's 404 before a handler runs: for a missing parent or, with no text, a missing route.
func pecanReply(description string) http.Handler {
	if description == "" {
		return reply(404, `{"code": 404, "title": "Not Found", "description": null}`)
	}
	return reply(404, fmt.Sprintf(`{"code": 404, "title": "Bad Request", "description": %q}`, description))
}

func octaviaCases(t *testing.T) []testCase {
	ctx := t.Context()
	answers := func(status int, message string) *gophercloud.ServiceClient {
		return openStackClient(t, octaviaReply(status, message))
	}
	lacks := func(kind, id string) *gophercloud.ServiceClient { return answers(404, kind+" "+id+" not found.") }
	update := func(message string) error {
		return listeners.Update(ctx, answers(409, message), ownID, listeners.UpdateOpts{}).Err
	}
	create := func(status int, message string) error {
		return pools.CreateMember(ctx, answers(status, message), otherID, pools.CreateMemberOpts{Address: "192.0.2.1", ProtocolPort: 80}).Err
	}
	removeByPath := func(client *gophercloud.ServiceClient, collection string) error {
		return errOf(client.Delete(ctx, client.ServiceURL("lbaas", collection, ownID), nil)) //nolint:bodyclose // gophercloud closes it.
	}
	noPool := openStackClient(t, pecanReply("Pool "+otherID+" not found."))

	cases := []testCase{
		{name: "balancer pending", err: loadbalancers.Delete(ctx, answers(409, "Invalid state PENDING_UPDATE of loadbalancer resource "+ownID), ownID, nil).Err, want: "InUse (409)", optIn: "409"},
		{name: "pool in use", err: pools.Delete(ctx, answers(409, "Pool "+ownID+" is in use by L7 policy "+otherID), ownID).Err, want: "InUse (409)"},
		{name: "balancer pending on a create", err: create(409, "Load Balancer "+otherID+" is immutable and cannot be updated."), want: "InUse (409)"},
		{name: "balancer pending on an update", err: update("Load Balancer " + otherID + " is immutable and cannot be updated."), want: "InUse (409)"},
		{name: "duplicate on an update", err: update("This listener already has a default pool"), want: "AlreadyExists (409)"},
		{name: "too many rules", err: create(409, "Too many rules on L7 policy "+otherID), want: "Unknown (409)"},
		{name: "Octavia's policy", err: create(403, "Policy does not allow this request to be performed."), want: "Denied (403)"},

		{trap: true, name: "member of a missing pool", err: pools.DeleteMember(ctx, noPool, otherID, ownID).Err, want: "Unknown (404)", optIn: "404"},
		{trap: true, name: "members of a missing pool", err: errOf(pools.ListMembers(lacks("Pool", otherID), otherID, nil).AllPages(ctx)), want: "Unknown (404)", optIn: "404"},
		{trap: true, name: "monitor's missing pool", err: monitors.Delete(ctx, lacks("Pool", otherID), ownID).Err, want: "Unknown (404)"},
		{trap: true, name: "ID of another kind", err: monitors.Delete(ctx, lacks("Pool", ownID), ownID).Err, want: "Unknown (404)"},
		{trap: true, name: "subnet of a new member", err: create(404, "Subnet "+ownID+" not found."), want: "Unknown (404)"},
		{trap: true, name: "pool update", err: pools.Update(ctx, lacks("Pool", ownID), ownID, pools.UpdateOpts{}).Err, want: "Unknown (404)", optIn: "404"},
		{trap: true, name: "balancer's statistics", err: loadbalancers.GetStats(ctx, lacks("Load Balancer", ownID), ownID).Err, want: "Unknown (404)", optIn: "404"},
		{trap: true, name: "another pool", err: pools.Get(ctx, lacks("Pool", otherID), ownID).Err, want: "Unknown (404)"},
		{trap: true, name: "Octavia has no such route", err: pools.Delete(ctx, openStackClient(t, pecanReply("")), ownID).Err, want: "Unknown (404)", refuse: []string{"404"}},
		{trap: true, name: "no ID", err: pools.Delete(ctx, lacks("Pool", ""), "").Err, want: "Unknown (404)"},
	}
	for name, err := range map[string]error{
		"balancer":          loadbalancers.Delete(ctx, lacks("Load Balancer", ownID), ownID, loadbalancers.DeleteOpts{Cascade: true}).Err,
		"balancer on a get": loadbalancers.Get(ctx, lacks("Load Balancer", ownID), ownID).Err,
		"listener":          listeners.Delete(ctx, lacks("Listener", ownID), ownID).Err,
		"pool":              pools.Delete(ctx, lacks("Pool", ownID), ownID).Err,
		"member":            pools.DeleteMember(ctx, lacks("Member", ownID), otherID, ownID).Err,
		"monitor":           monitors.Delete(ctx, lacks("Health Monitor", ownID), ownID).Err,
		"L7 policy":         l7policies.Delete(ctx, lacks("L7 Policy", ownID), ownID).Err,
		"L7 rule":           l7policies.DeleteRule(ctx, lacks("L7 Rule", ownID), otherID, ownID).Err,
		"amphora":           amphorae.Get(ctx, lacks("Amphora", ownID), ownID).Err,
		"flavor":            flavors.Delete(ctx, lacks("Flavor", ownID), ownID).Err,
		"flavor profile":    flavorprofiles.Delete(ctx, lacks("Flavor profile", ownID), ownID).Err,
		"zone":              removeByPath(lacks("Availability Zone", ownID), "availabilityzones"),
		"zone profile":      removeByPath(lacks("Availability Zone Profile", ownID), "availabilityzoneprofiles"),
	} {
		cases = append(cases, testCase{name: "Octavia lacks the " + name, err: err, want: "NotFound (404)", optIn: "404", read: name == "balancer on a get" || name == "amphora"})
	}
	for name, message := range map[string]string{
		"listener": "Another Listener on this Load Balancer is already using protocol TCP and protocol_port 80",
		"pool":     "This listener already has a default pool",
		"member":   "Another member on this pool is already using ip 192.0.2.1 on protocol_port 80",
		"monitor":  "This pool already has a health monitor",
		"ID":       "Already an entity with that specified id.",
		"name":     "A flavor of small already exists.",
		"address":  "The VIP IP address is already in use: text",
	} {
		cases = append(cases, testCase{name: "duplicate " + name, err: create(409, message), want: "AlreadyExists (409)"})
	}
	return cases
}
