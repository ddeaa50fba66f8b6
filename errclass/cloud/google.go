package cloud

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/safedelete/safedelete/errclass"
)

// Google is the rule for Google Cloud's REST clients and for gRPC statuses.
// With [Error] it also knows the upper-case codes of Compute Engine operations.
// With k8s-cloud-provider, add [GoogleCloudProvider].
//
// A not-found is Unknown if its message is about a method, a project, a location, an
// operation, a stored object or a secret, or says that access may be lacking.
//
// The Code of a REST error is its reason, such as "notFound", or else its
// status name, such as "NOT_FOUND". That of a gRPC error is its status name.
func Google(node error) (errclass.Verdict, bool) {
	// gax's APIError is passed over for the error that it wraps: it makes up a
	// gRPC NotFound for any 404 page.
	return judge("Google", node, googleREST, grpcStatus, googleItem, googleStorage)
}

func googleItem(node error) (errclass.Verdict, bool) {
	v, ok := googleCodes.inBody(node)
	if ok {
		v = googleMissing(v, node.(*bodyError).message)
	}
	return v, ok
}

func googleREST(node error) (errclass.Verdict, bool) {
	e := viewOf(node)
	if !e.is("google.golang.org/api/googleapi", "Error") || codeOfFailedOperation(e) != "" {
		return errclass.Verdict{}, false
	}
	status := as[int](e.get("Code"))
	var reasons []string
	for _, item := range e.get("Errors").items() {
		reasons = append(reasons, as[string](item.get("Reason")))
	}
	reasons = slices.Compact(reasons)
	body := readGoogleBody(as[string](e.get("Body")))
	v := googleMissing(googleCodes.verdict(googleCode(reasons, body), status), as[string](e.get("Message")))
	for _, detail := range body.Details {
		v = googlePrecondition(v, detail.Reason)
	}
	switch {
	case len(reasons) > 1 && mayBeGone(v):
		v = statusVerdict(status) // The other reasons may be about something that is there.
	case len(reasons) > 1 && canBeNamed(v):
		v.Code += " and more" // So that GoneIf does not accept it.
	}
	v.RetryAfter = retryAfter(as[http.Header](e.get("Header")))
	return v, true
}

type googleBody struct {
	Status  string
	Details []struct{ Reason string }
}

func readGoogleBody(text string) googleBody {
	var reply struct{ Error googleBody }
	if json.Unmarshal([]byte(text), &reply) != nil {
		return googleBody{}
	}
	return reply.Error
}

// googleCode picks the most specific of the three places that hold a code.
func googleCode(reasons []string, body googleBody) string {
	if len(reasons) > 0 {
		return reasons[0]
	}
	for _, detail := range body.Details {
		if _, ok := googleCodes[detail.Reason]; ok {
			return detail.Reason
		}
	}
	return body.Status
}

// googlePrecondition makes a failed precondition InUse if the reason in its
// ErrorInfo is that of a GKE cluster that is busy with another operation.
func googlePrecondition(v errclass.Verdict, reason string) errclass.Verdict {
	if reason == "CLUSTER_ALREADY_HAS_OPERATION" && (v.Code == "FAILED_PRECONDITION" || v.Code == "failedPrecondition") {
		v.Class = errclass.InUse
	}
	return v
}

var googleCodes = tableOf(map[errclass.Class][]string{
	errclass.NotFound: {"notFound", "NOT_FOUND", "RESOURCE_NOT_FOUND"},
	errclass.InUse: {
		"containerNotEmpty", "operationInProgress", "resourceInUseByAnotherResource", "resourceNotReady",
		"RESOURCE_IN_USE_BY_ANOTHER_RESOURCE", "RESOURCE_NOT_READY",
	},
	errclass.AlreadyExists: {"alreadyExists", "duplicate", "ALREADY_EXISTS", "RESOURCE_ALREADY_EXISTS"},
	errclass.Conflict:      {"aborted", "conditionNotMet", "ABORTED", "CONDITION_NOT_MET"},
	errclass.Throttled: {
		"rateLimitExceeded", "userRateLimitExceeded",
		"RATE_LIMIT_EXCEEDED", "RESOURCE_EXHAUSTED", "RESOURCE_OPERATION_RATE_EXCEEDED",
	},
	errclass.Transient: {"DEADLINE_EXCEEDED", "INTERNAL", "INTERNAL_ERROR", "UNAVAILABLE"},
	errclass.Denied:    {"accessNotConfigured", "forbidden", "PERMISSION_DENIED", "UNAUTHENTICATED"},
	errclass.Invalid:   {"badRequest", "invalid", "required", "INVALID_ARGUMENT", "OUT_OF_RANGE", "UNIMPLEMENTED"},
	errclass.Canceled:  {"CANCELLED"},
	errclass.Unknown:   {"quotaExceeded", "QUOTA_EXCEEDED"}, // A 403 that is not about permissions.
})
