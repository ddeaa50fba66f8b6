package conformance_test

import (
	"net/http"
	"testing"

	"google.golang.org/api/googleapi"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/errclass/cloud"
)

// The errors are built as pkg/cloud/op.go of k8s-cloud-provider v1.34.0 builds them.
func TestGoogleCloudProvider(t *testing.T) {
	for name, tt := range map[string]struct {
		err  *googleapi.Error
		want string
	}{
		"in use":                     {&googleapi.Error{Code: 400, Message: "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE - it is"}, "InUse (RESOURCE_IN_USE_BY_ANOTHER_RESOURCE)"},
		"throttled":                  {&googleapi.Error{Code: 403, Message: "RESOURCE_OPERATION_RATE_EXCEEDED - slow"}, "Throttled (RESOURCE_OPERATION_RATE_EXCEEDED)"},
		"a quota":                    {&googleapi.Error{Code: 403, Message: "QUOTA_EXCEEDED - CPUS"}, "Unknown (QUOTA_EXCEEDED)"},
		"gone":                       {&googleapi.Error{Code: 404, Message: "RESOURCE_NOT_FOUND - it is"}, "NotFound (RESOURCE_NOT_FOUND)"},
		"an ordinary reply":          {&googleapi.Error{Code: 404, Errors: []googleapi.ErrorItem{{Reason: "notFound"}}}, "NotFound (notFound)"},
		"a bare 404":                 {&googleapi.Error{Code: 404}, "Unknown (404)"},
		"the code later in the text": {&googleapi.Error{Code: 404, Message: "see RESOURCE_NOT_FOUND - it is"}, "Unknown (404)"},
		"a server's words":           {&googleapi.Error{Code: 404, Message: "RESOURCE_NOT_FOUND - it is", Header: http.Header{}}, "Unknown (404)"},
	} {
		for _, rule := range []errclass.Rule{cloud.GoogleCloudProvider, cloud.All} {
			equal(t, name, tt.want, errclass.New(rule).Summary(tt.err))
		}
	}
}
