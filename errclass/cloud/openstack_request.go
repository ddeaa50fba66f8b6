package cloud

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// openStackRequest is what an error of gophercloud tells of its request.
type openStackRequest struct {
	method   string
	segments []string
	// collection and last end the path. On a call by ID, last is the ID.
	collection, last string
	// hasMarker is true for a page of a list that starts after a given resource.
	hasMarker bool
}

func openStackRequestOf(method, rawURL string) openStackRequest {
	request := openStackRequest{method: method}
	path, rawQuery, _ := strings.Cut(rawURL, "?")
	request.segments = strings.Split(path, "/")
	for _, segment := range request.segments {
		request.collection, request.last = request.last, segment
	}
	query, _ := url.ParseQuery(rawQuery) // It returns the pairs that are valid.
	request.hasMarker = query.Has("marker")
	return request
}

// mayReferToOthers reports whether a not-found may be about a resource that the
// request only mentions.
func (r openStackRequest) mayReferToOthers() bool {
	return r.hasMarker || r.method != http.MethodGet && r.method != http.MethodDelete
}

var uuid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// lacksAnIDOf reports whether message names a resource that is not in the request's path.
func (r openStackRequest) lacksAnIDOf(message string) bool {
	return slices.ContainsFunc(uuid.FindAllString(message, -1), func(id string) bool { return !slices.Contains(r.segments, id) })
}
