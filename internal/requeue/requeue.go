// Package requeue has what controller-runtime makes of a Reconcile's result and error.
package requeue

import (
	"errors"
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/internal/errtree"
)

// IsAsked reports whether result asks for another pass. Its IsZero is false for a priority alone.
func IsAsked(result reconcile.Result) bool {
	return result.RequeueAfter > 0 || result.Requeue //nolint:staticcheck // The field is deprecated, but callers still set it.
}

// WithOptionsOf returns result with the other fields of asked, such as the Priority of newer versions.
func WithOptionsOf(asked, result reconcile.Result) reconcile.Result {
	asked.Requeue, asked.RequeueAfter = result.Requeue, result.RequeueAfter //nolint:staticcheck // As above.
	return asked
}

var terminal = reconcile.TerminalError(nil)

// IsTerminal reports whether every branch of err is a reconcile.TerminalError.
func IsTerminal(err error) bool {
	all := err != nil
	errtree.Walk(err, func(node error) bool {
		if isTerminalError(node) {
			return false
		}
		branches, cause := errtree.Causes(node)
		all = all && (len(branches) > 0 || cause != nil)
		return all
	})
	return all
}

func isTerminalError(node error) bool { return reflect.TypeOf(node) == reflect.TypeOf(terminal) }

// Retried returns err in a form that controller-runtime retries. It would drop one with a single terminal branch.
func Retried(err error) error {
	found := false
	errtree.Walk(err, func(node error) bool {
		found = found || isTerminalError(node)
		return !found
	})
	if !found {
		return err
	}
	return NonTerminal(err.Error(), err)
}

// NonTerminal returns an error with the text, which matches all that cause does except a reconcile.TerminalError.
func NonTerminal(text string, cause error) error { return &nonTerminal{text: text, cause: cause} }

// nonTerminal has no Unwrap, through which errors.Is would find one.
type nonTerminal struct {
	text  string
	cause error
}

func (e *nonTerminal) Error() string      { return e.text }
func (e *nonTerminal) As(target any) bool { return errors.As(e.cause, target) }
func (e *nonTerminal) Is(target error) bool {
	return !isTerminalError(target) && errors.Is(e.cause, target)
}
