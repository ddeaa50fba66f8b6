// Package declared is the error by which a caller says that no retry changes a
// state. Package terminal handles it.
package declared

import (
	"fmt"

	"github.com/safedelete/safedelete/errclass"
)

// State is such an error. Its reason is fit for a condition.
type State struct {
	Reason string
	Cause  error
}

func (s *State) Error() string { return fmt.Sprintf("%s: %v", s.Reason, s.Cause) }
func (s *State) Unwrap() error { return s.Cause }

// Lost is the state of a resource that had an ID, and that a lookup no longer finds.
func Lost(id string, lookup error) error {
	return &State{Reason: "InstanceNotFound", Cause: errclass.Explain(lookup, "instance "+id+" was provisioned and is gone")}
}
