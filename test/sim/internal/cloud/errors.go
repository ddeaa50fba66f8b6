package cloud

import "time"

// The codes of errors.
const (
	NotFound    = "NotFound"
	InUse       = "DependencyViolation"
	Throttled   = "RequestLimitExceeded"
	Denied      = "AccessDenied"
	Internal    = "InternalError"
	Unavailable = "ServiceUnavailable"
	// Taken answers a retry that has run into its own first try.
	Taken = "RangeTaken"
	// NoParameter answers a read that a delete needs first.
	NoParameter = "ParameterNotFound"
	// Strange is one that the provider has no rule for.
	Strange = "Strange"
)

// Error is the cloud's answer.
type Error struct {
	Code       string
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Code }
