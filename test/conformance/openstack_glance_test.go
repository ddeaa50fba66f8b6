package conformance_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/imagedata"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/members"
)

// webObReply answers as Glance does, and as Nova and Cinder do where they have no route.
func webObReply(status int, message string) http.Handler {
	title := http.StatusText(status)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := fmt.Sprintf("%d %s\n\n%s\n\n   ", status, title, message)
		if r.Header.Get("Accept") == "application/json" {
			body = fmt.Sprintf(`{"message": %q, "code": "%d %s", "title": %q}`, message+"<br /><br />\n\n\n", status, title, title)
		}
		reply(status, body)(w, r)
	})
}

func glanceCases(t *testing.T) []testCase {
	ctx := t.Context()
	remove := func(h http.Handler) error { return images.Delete(ctx, openStackClient(t, h), ownID).ExtractErr() }
	get := func(h http.Handler) error { return images.Get(ctx, openStackClient(t, h), ownID).Err }
	missing := func(id string) http.Handler { return webObReply(404, "No image found with ID "+id) }
	asText := openStackClient(t, missing(ownID))
	asText.MoreHeaders = map[string]string{"Accept": "text/plain"}
	noTag := openStackClient(t, webObReply(404, stockNotFound))

	return []testCase{
		{name: "image gone", err: remove(webObReply(404, "Failed to find image "+ownID+" to delete")), want: "NotFound (404)", optIn: "404"},
		{name: "image gone on a get", err: get(missing(ownID)), want: "NotFound (404)", optIn: "404", read: true},
		{name: "image gone, as text", err: images.Get(ctx, asText, ownID).Err, want: "Unknown (404 page)"},
		{name: "image protected", err: remove(webObReply(403, "Image "+ownID+" is protected and cannot be deleted.")), want: "Denied (403)"},

		{trap: true, name: "Glance has no such route", err: remove(webObReply(404, stockNotFound)), want: "Unknown (404)", refuse: []string{"404"}},
		{trap: true, name: "tag of an image", err: errOf(noTag.Delete(ctx, noTag.ServiceURL("images", ownID, "tags", "a"), nil)), want: "Unknown (404)", refuse: []string{"404"}}, //nolint:bodyclose // gophercloud closes it.
		{trap: true, name: "image update", err: images.Update(ctx, openStackClient(t, missing(ownID)), ownID, images.UpdateOpts{}).Err, want: "Unknown (404)", optIn: "404"},
		{trap: true, name: "Glance's text in another envelope", err: get(reply(404, `{"message":"No image found with ID `+ownID+`"}`)), want: "Unknown (404)"},
		{trap: true, name: "another image", err: get(missing(otherID)), want: "Unknown (404)"},
		{trap: true, name: "image with a longer ID", err: get(missing(ownID + "0")), want: "Unknown (404)"},
		{trap: true, name: "image list", err: errOf(images.List(openStackClient(t, missing("images")), nil).AllPages(ctx)), want: "Unknown (404)"},
		{trap: true, name: "data of a missing image", err: imagedata.Download(ctx, openStackClient(t, missing(ownID)), ownID).Err, want: "Unknown (404)", optIn: "404"},
		{trap: true, name: "member of a missing image", err: members.Delete(ctx, openStackClient(t, missing(ownID)), ownID, otherID).ExtractErr(), want: "Unknown (404)", optIn: "404"},
		{trap: true, name: "gateway that echoes the path", err: remove(reply(404, `{"message":"no route for /images/`+ownID+`"}`)), want: "Unknown (404)", refuse: []string{"404"}},
		{trap: true, name: "message that is no text", err: remove(reply(404, `{"message":{},"title":1,"description":[]}`)), want: "Unknown (404)", refuse: []string{"404"}},
	}
}
