package memcloud

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"

	"github.com/safedelete/safedelete/errclass"
)

// Error is a failed call.
type Error struct {
	Status    int
	RequestID string
}

// NewError returns an error with a new request ID.
func NewError(status int) *Error { return &Error{status, fmt.Sprintf("req-%08x", rand.Uint32())} }

func (e *Error) Error() string {
	return fmt.Sprintf("memcloud: %d %s (request %s)", e.Status, http.StatusText(e.Status), e.RequestID)
}

// Classifier knows this cloud's errors. It shows how to write a rule for an SDK.
var Classifier = errclass.New(errclass.Type(func(e *Error) errclass.Verdict {
	return errclass.Verdict{Class: classes[e.Status], Code: strings.ReplaceAll(http.StatusText(e.Status), " ", "")}
}))

var classes = map[int]errclass.Class{
	http.StatusBadRequest:         errclass.Invalid,
	http.StatusForbidden:          errclass.Denied,
	http.StatusNotFound:           errclass.NotFound,
	http.StatusConflict:           errclass.InUse,
	http.StatusTooManyRequests:    errclass.Throttled,
	http.StatusServiceUnavailable: errclass.Transient,
}
