package errclass

import (
	"reflect"
	"time"

	"github.com/safedelete/safedelete/internal/errtree"
)

// Verdict is what is known about an error.
type Verdict struct {
	Class Class
	// Code is the provider's name for the failure, if it has one. It appears
	// in conditions, so it must hold no request ID and no secret.
	Code string
	// Detail is text that is safe to publish, as [Explain] adds.
	Detail string
	// RetryAfter is the delay that the server asked for, or zero.
	RetryAfter time.Duration
	// Read says that the request only read. Its NotFound shows that the thing
	// which was read is missing, and not that a delete has nothing left to do.
	Read bool
	// Hint is advice for the controller's author, which goes to the log.
	Hint string
}

// Rule judges one node of an error tree, outermost first. It returns false to
// leave the node to later rules and then to what the node wraps.
//
// A rule must use a type assertion, not errors.As or errors.Is: those take the
// first match in a multi-error and miss the other branches.
type Rule func(node error) (Verdict, bool)

// Sentinel returns a rule that gives target a class.
func Sentinel(target error, class Class) Rule {
	canCompare := target != nil && reflect.ValueOf(target).Comparable()
	return func(node error) (Verdict, bool) {
		if canCompare && node == target {
			return Verdict{Class: class}, true
		}
		// The Is method of a multi-error answers for any one branch.
		is, ok := node.(interface{ Is(error) bool })
		return Verdict{Class: class}, ok && !errtree.Forks(node) && is.Is(target)
	}
}

// Type returns a rule that judges every error of type E.
func Type[E error](judge func(E) Verdict) Rule {
	return func(node error) (Verdict, bool) {
		e, ok := node.(E)
		if !ok {
			return Verdict{}, false
		}
		return judge(e), true
	}
}

// Mark returns err with the given class, which overrides every rule. Its
// text, code and delay stay as they were. Mark of nil is nil.
func Mark(err error, class Class) error {
	return Verdict{Class: class}.Mark(err)
}

// Mark returns err with this verdict. An empty Code, Detail or RetryAfter is taken
// from err. Mark of nil is nil.
func (v Verdict) Mark(err error) error {
	if err == nil {
		return nil
	}
	return &marked{err, v}
}

type marked struct {
	error
	verdict Verdict
}

func (m *marked) Unwrap() error { return m.error }

// Explain returns err with text that is safe for conditions and events, such as
// the name of what is in the way. They quote no other text of an error, which
// may hold a secret. Up to 256 bytes are shown; leave out request IDs, so that
// it stays the same when the failure repeats. Explain of nil is nil.
func Explain(err error, safe string) error {
	if err == nil {
		return nil
	}
	return &explained{err, safe}
}

type explained struct {
	cause  error
	detail string
}

func (e *explained) Error() string { return e.detail + ": " + e.cause.Error() }
func (e *explained) Unwrap() error { return e.cause }
