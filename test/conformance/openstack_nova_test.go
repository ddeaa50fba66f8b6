package conformance_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/attachments"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/backups"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/attachinterfaces"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/secgroups"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
)

// stockNotFound is the text of a 404 that the service gave no message.
const stockNotFound = "The resource could not be found."

// faultReply answers as Nova and Cinder do.
func faultReply(status int, name, message string, header ...string) http.Handler {
	return reply(status, fmt.Sprintf(`{%q:{"code":%d,"message":%q}}`, name, status, message), header...)
}

func novaCases(t *testing.T) []testCase {
	ctx := t.Context()
	remove := func(h http.Handler) error { return servers.Delete(ctx, openStackClient(t, h), ownID).ExtractErr() }
	create := func(h http.Handler) error {
		return servers.Create(ctx, openStackClient(t, h), servers.CreateOpts{Name: "a"}, nil).Err
	}
	gone := faultReply(404, "itemNotFound", "Instance "+ownID+" could not be found.")
	stock := faultReply(404, "itemNotFound", stockNotFound)
	gone404s := []string{"itemNotFound", "404"}

	return []testCase{
		{name: "server gone", err: remove(gone), want: "NotFound (itemNotFound)", optIn: "itemNotFound"},
		{name: "server gone on a get", err: servers.Get(ctx, openStackClient(t, gone), ownID).Err, want: "NotFound (itemNotFound)", read: true},
		{name: "server gone during the delete", err: remove(faultReply(404, "itemNotFound", "Instance could not be found")), want: "NotFound (itemNotFound)"},
		{name: "interface of a missing server", err: attachinterfaces.Delete(ctx, openStackClient(t, gone), ownID, otherID).ExtractErr(), want: "NotFound (itemNotFound)"},
		{name: "server locked", err: remove(faultReply(409, "conflictingRequest", "Instance "+ownID+" is locked")), want: "InUse (conflictingRequest)"},
		{name: "Nova's rate limit", err: remove(faultReply(429, "overLimit", "text", "Retry-After", "3")), want: "Throttled (429)", delay: 3 * time.Second},
		{name: "Nova's policy", err: remove(faultReply(403, "forbidden", "Policy doesn't allow os_compute_api:servers:delete to be performed.")), want: "Denied (403)"},

		{trap: true, name: "Nova's wrong microversion", err: secgroups.Delete(ctx, openStackClient(t, stock), ownID).ExtractErr(), want: "Unknown (404 route)", refuse: gone404s},
		{trap: true, name: "Nova's wrong microversion on a get", err: secgroups.Get(ctx, openStackClient(t, stock), ownID).Err, want: "Unknown (404 route)", refuse: gone404s},
		{trap: true, name: "Nova's wrong microversion on a create", err: create(stock), want: "Unknown (404 route)", refuse: gone404s},
		{trap: true, name: "a server's network", err: remove(faultReply(404, "itemNotFound", "Network could not be found for instance "+ownID+".")), want: "Unknown (itemNotFound)"},
		{trap: true, name: "a server's cell", err: remove(faultReply(404, "itemNotFound", "Instance "+ownID+" has no mapping to a cell.")), want: "Unknown (itemNotFound)"},
		{trap: true, name: "another server", err: remove(faultReply(404, "itemNotFound", "Instance "+otherID+" could not be found.")), want: "Unknown (itemNotFound)"},
		{trap: true, name: "Nova has no such route", err: remove(webObReply(404, stockNotFound)), want: "Unknown (404)", refuse: []string{"404", "itemNotFound"}},
	}
}

func cinderCases(t *testing.T) []testCase {
	ctx := t.Context()
	remove := func(h http.Handler) error { return volumes.Delete(ctx, openStackClient(t, h), ownID, nil).ExtractErr() }
	stock := faultReply(404, "itemNotFound", stockNotFound)

	return []testCase{
		{name: "volume gone", err: remove(faultReply(404, "itemNotFound", "Volume "+ownID+" could not be found.")), want: "NotFound (itemNotFound)", optIn: "itemNotFound"},
		{name: "volume attached", err: remove(faultReply(400, "badRequest", "Invalid volume: text")), want: "Unknown (400)"},

		{trap: true, name: "backup service", err: backups.Delete(ctx, openStackClient(t, faultReply(404, "itemNotFound", "Service cinder-backup could not be found.")), ownID).ExtractErr(), want: "Unknown (404 service)", refuse: []string{"itemNotFound"}},
		{trap: true, name: "a volume's type", err: remove(faultReply(404, "itemNotFound", "Volume type "+otherID+" could not be found.")), want: "Unknown (itemNotFound)"},
		{trap: true, name: "a volume's metadata", err: remove(faultReply(404, "itemNotFound", "Glance metadata for volume/snapshot "+ownID+" cannot be found.")), want: "Unknown (itemNotFound)"},
		{trap: true, name: "Cinder's wrong microversion", err: attachments.Delete(ctx, openStackClient(t, stock), ownID).ExtractErr(), want: "Unknown (404 route)", refuse: []string{"itemNotFound", "404"}},
	}
}
