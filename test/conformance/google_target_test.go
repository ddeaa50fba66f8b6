package conformance_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"google.golang.org/api/option"
	storage "google.golang.org/api/storage/v1"

	"github.com/safedelete/safedelete/errclass/cloud"
)

func googleTargetCases(t *testing.T) []testCase {
	remove := func(h http.Handler) error {
		server := serve(t, h)
		service, err := storage.NewService(t.Context(), option.WithEndpoint(server.URL), option.WithHTTPClient(server.Client()))
		must(t, err)
		return service.Buckets.Delete("bucket").Context(t.Context()).Do()
	}
	says := func(message string) error {
		return remove(reply(404, fmt.Sprintf(`{"error":{"code":404,"message":%q,"errors":[{"reason":"notFound"}]}}`, message)))
	}
	lacks := func(path string) error { return says("The resource '" + path + "' was not found") }
	// This is what formatBucketError and formatObjectErr of cloud.google.com/go/storage v1.71.1 do.
	labelled := func(kind string, err error) error {
		return fmt.Errorf("%w: %w", errors.New("storage: "+kind+" doesn't exist"), err)
	}
	const unknown = "Unknown (notFound)"
	notFound := []string{"notFound"}

	return []testCase{
		{name: "instance", err: lacks("projects/p/zones/z/instances/i"), want: "NotFound (notFound)"},
		{name: "network named like a scope", err: lacks("projects/p/global/networks/project"), want: "NotFound (notFound)"},
		{name: "cluster", err: says("Not found: projects/p/locations/l/clusters/c."), want: "NotFound (notFound)"},
		{name: "bucket", err: labelled("bucket", says("The specified bucket does not exist.")), want: "NotFound (notFound)", optIn: "notFound"},

		{trap: true, name: "method", err: says("Method not found."), want: "Unknown (404 route)", refuse: notFound},
		{trap: true, name: "project", err: lacks("projects/mistyped"), want: unknown},
		{trap: true, name: "project, with no quotes", err: says("Resource projects/mistyped could not be found."), want: unknown},
		{trap: true, name: "project, in words", err: says("The project mistyped does not exist."), want: unknown},
		{trap: true, name: "zone", err: lacks("projects/p/zones/mistyped"), want: unknown},
		{trap: true, name: "operation", err: lacks("projects/p/zones/z/operations/operation-1"), want: "Unknown (OperationPoll)", refuse: notFound},
		{trap: true, name: "no access", err: says("Requested entity was not found or user does not have access to it"), want: unknown},
		{trap: true, name: "object", err: says("No such object: bucket/key"), want: unknown, optIn: "notFound"},
		{trap: true, name: "object, by its client", err: labelled("object", says("Not Found")), want: unknown, optIn: "notFound"},
		{trap: true, name: "secret", err: says("Secret [projects/1/secrets/key] not found or has no versions."), want: unknown, optIn: "notFound"},
		{trap: true, name: "page that the client calls a missing bucket", err: labelled("bucket", remove(proxyPage)), want: "Unknown (404)", refuse: []string{"404"}},
		{trap: true, name: "project in a failed operation", err: cloud.Error("RESOURCE_NOT_FOUND", "The resource 'projects/p' was not found"), want: "Unknown (RESOURCE_NOT_FOUND)"},
	}
}
