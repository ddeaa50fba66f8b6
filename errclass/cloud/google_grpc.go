package cloud

import (
	"time"

	"github.com/safedelete/safedelete/errclass"
)

// grpcNames holds the names of the status codes, by number.
var grpcNames = [...]string{
	"OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS",
	"PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED",
	"INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED",
}

func grpcStatus(node error) (v errclass.Verdict, ok bool) {
	e := viewOf(node)
	if !e.is("google.golang.org/grpc/internal/status", "Error") {
		return v, false
	}
	status := e.get("GRPCStatus()")
	if code := as[uint32](status.get("Code()")); code < uint32(len(grpcNames)) {
		v = googleMissing(googleCodes.verdict(grpcNames[code], 0), as[string](status.get("Message()")))
	}
	for _, item := range as[[]any](status.get("Details()")) {
		const errdetails = "google.golang.org/genproto/googleapis/rpc/errdetails"
		switch detail := viewOf(item); {
		case detail.is(errdetails, "RetryInfo"):
			v.RetryAfter = as[time.Duration](detail.get("RetryDelay").get("AsDuration()"))
		case detail.is(errdetails, "ErrorInfo"):
			v = googlePrecondition(v, as[string](detail.get("Reason")))
		}
	}
	return v, true
}
