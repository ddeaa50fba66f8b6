// Package fakeaws speaks as much of the EC2 and Route 53 wire protocols as the
// vpcendpoint example uses. It keeps its resources in a memcloud, with a
// project for each access key, and checks no signature.
package fakeaws

import (
	"errors"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/examples/memcloud"
)

// Error is a failure with an AWS code, for a memcloud interceptor to return.
type Error struct {
	Status     int
	Code       string
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Code }

var accessKey = regexp.MustCompile(`Credential=([^/]+)/`)

// Handler serves both APIs.
func Handler(cloud *memcloud.Cloud) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		serve, envelope := serveEC2, "<Response><Errors><Error>%s</Error></Errors></Response>"
		if strings.Contains(r.URL.Path, "/hostedzone/") {
			serve, envelope = serveRoute53, "<ErrorResponse><Error>%s</Error></ErrorResponse>"
		}
		var body string
		err := error(&Error{Status: http.StatusUnauthorized, Code: "AuthFailure"})
		if key := accessKey.FindStringSubmatch(r.Header.Get("Authorization")); key != nil {
			body, err = serve(cloud.Project(key[1]), r)
		}
		w.Header().Set("Content-Type", "text/xml")
		if err != nil {
			failure := awsError(err, "")
			if failure.RetryAfter > 0 {
				w.Header().Set("X-Amz-Retry-After", fmt.Sprint(failure.RetryAfter.Milliseconds()))
			}
			w.WriteHeader(failure.Status)
			body = fmt.Sprintf(envelope, element("Code", failure.Code)+element("Message", "it failed"))
		}
		_, _ = fmt.Fprint(w, body)
	})
}

// awsError translates a failure, given the code for a missing resource.
func awsError(err error, notFound string) *Error {
	var own *Error
	var failure *memcloud.Error
	switch {
	case errors.As(err, &own):
		return own
	case memcloud.Classifier.IsNotFound(err) && notFound != "":
		return &Error{Status: http.StatusBadRequest, Code: notFound}
	case memcloud.Classifier.Of(err) == errclass.Throttled:
		return &Error{Status: http.StatusBadRequest, Code: "Throttling"}
	case errors.As(err, &failure) && failure.Status == http.StatusConflict:
		return &Error{Status: http.StatusBadRequest, Code: "DependencyViolation"}
	}
	return &Error{Status: http.StatusInternalServerError, Code: "InternalError"}
}

func element(name, text string) string {
	return "<" + name + ">" + html.EscapeString(text) + "</" + name + ">"
}
