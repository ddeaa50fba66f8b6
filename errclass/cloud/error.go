package cloud

import (
	"errors"

	"github.com/safedelete/safedelete/errclass"
)

// Error returns an error for a failure that arrives inside a successful
// response: an Unsuccessful item of EC2, an error of a Compute Engine
// operation, a failed Hetzner action.
//
// The first rule to know the code gives the class. If none does, it is Unknown.
// The code appears in summaries and the message does not.
func Error(code, message string) error {
	var unlisted errclass.Verdict
	if publishable(code) {
		unlisted.Code = code
	}
	return &bodyError{code, message, withHint("All", unlisted).Mark(errors.New(code + ": " + message))}
}

type bodyError struct {
	code, message string
	// The classifier reaches this only if no rule knows the code.
	error
}

func (e *bodyError) Unwrap() error { return e.error }
