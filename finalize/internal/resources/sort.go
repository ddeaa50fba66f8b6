package resources

import (
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/throttle"
)

// Sort is one declared sort of resource, which the author's SDK describes with the type R.
type Sort[R any] struct {
	engine *engine.Engine
	spec   Spec[R]
	// waits are those of Ensure, which must not use up the patience of the cleanups.
	waits *throttle.Waits
}

// Spec is what the author has given. Await and Adopt may be nil.
type Spec[R any] struct {
	Name                 string
	Want                 func(context.Context, client.Object) ([]annotation.Entry, error)
	Find                 func(context.Context, Call) ([]R, error)
	Describe             func(R) Description
	Create               func(context.Context, Call) (R, error)
	Delete               func(context.Context, Call, R) error
	Await                func(context.Context, Call) (bool, error)
	Adopt                func(context.Context, Call, R) (bool, error)
	Untagged, Idempotent bool
	// LacksFunctions says that some come only in a pass, so none may be called.
	LacksFunctions bool
}

// Call is what each of the author's functions is about.
type Call struct {
	Obj   client.Object
	Entry annotation.Entry
	Token string
}

// Description is finalize.Description.
type Description struct {
	ID, Token string
	Deleting  bool
}

// Running is the error of a create that goes on as a long operation.
type Running struct{ Operation string }

func (Running) Error() string { return "the create is still running" }

// NotSent is the error of a create that has failed before its request.
type NotSent struct{ Err error }

func (e *NotSent) Error() string { return e.Err.Error() }
func (e *NotSent) Unwrap() error { return e.Err }

// Declare adds a sort to the engine.
func Declare[R any](e *engine.Engine, spec Spec[R]) (*Sort[R], error) {
	if err := plan.ValidateStepName(spec.Name); err != nil {
		return nil, err
	}
	s := &Sort[R]{engine: e, spec: spec, waits: &throttle.Waits{}}
	return s, e.Declare(s)
}

// With returns the same sort, with other functions.
func (s *Sort[R]) With(spec Spec[R]) *Sort[R] {
	return &Sort[R]{engine: s.engine, spec: spec, waits: s.waits}
}

// checkFunctions returns an error if the author has not given them all.
func (s *Sort[R]) checkFunctions() error {
	if s.spec.LacksFunctions {
		return fmt.Errorf("resource %q lacks Find, Describe, Create or Delete: give them to Declare, or use the Ensure and the Step of Declared.With", s.spec.Name)
	}
	return nil
}

// Name is the sort's name in entries.
func (s *Sort[R]) Name() string { return annotation.Normalize(s.spec.Name) }

// maxField bounds each text of an entry.
const maxField = 2048

// wanted returns the entries that obj's spec asks for.
func (s *Sort[R]) wanted(ctx context.Context, obj client.Object) ([]annotation.Entry, error) {
	if err := s.checkFunctions(); err != nil {
		return nil, invalid("%v", err)
	}
	entries, err := s.spec.Want(ctx, obj)
	if err != nil {
		return nil, err
	}
	seen := map[[2]string]bool{}
	for i, entry := range entries {
		entries[i].Name = s.Name()
		identity := [2]string{entry.Key, entry.Locator}
		if seen[identity] {
			return nil, invalid("Want lists the key %.80q twice", entry.Key)
		}
		seen[identity] = true
		if text := entry.Key + entry.Locator + entry.ID; len(text) > maxField || !utf8.ValidString(text) {
			return nil, invalid("the entry %.80q has over %d bytes, or is not UTF-8", entry.Key, maxField)
		}
	}
	return entries, nil
}

func invalid(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	return errclass.Verdict{Class: errclass.Invalid, Code: err.Error()}.Mark(err)
}

// recorded returns the entries of this sort.
func (s *Sort[R]) recorded(record engine.Record) []annotation.Entry {
	return slices.DeleteFunc(slices.Clone(record.Own.Entries), func(entry annotation.Entry) bool { return entry.Name != s.Name() })
}

// asFailure keeps a NotFound about something else from passing for the absence of a resource.
func (s *Sort[R]) asFailure(err error) error {
	classifier := s.engine.Settings.Policy.Classifier
	if !plan.IsCloudNotFound(classifier, err) {
		return err
	}
	return errclass.Verdict{Code: classifier.Summary(err)}.Mark(err)
}
