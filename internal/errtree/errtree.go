// Package errtree walks error trees within fixed bounds. Unlike errors.Is and
// errors.As it sees inside every common multi-error, and survives cycles and
// methods that panic.
package errtree

import (
	"io"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// The bounds of a walk. What lies beyond them is unrecognised.
const (
	MaxDepth = 200
	MaxNodes = 200_000
)

// Causes returns what err wraps: the branches of a multi-error, or one cause.
func Causes(err error) (branches []error, cause error) {
	defer func() { _ = recover() }() // A typed nil wraps nothing.

	// Multi-error methods come first: hashicorp's type also has a single
	// Unwrap, which presents the branches as a chain.
	switch e := err.(type) {
	case interface{ Unwrap() []error }:
		return e.Unwrap(), nil
	case interface{ Errors() []error }:
		return e.Errors(), nil
	case interface{ WrappedErrors() []error }:
		return e.WrappedErrors(), nil
	case interface{ Unwrap() error }:
		return nil, e.Unwrap()
	}
	return nil, nil
}

// IsPlain reports whether err is only text, as errors.New makes it.
func IsPlain(err error) bool { return reflect.TypeOf(err) == reflect.TypeOf(io.EOF) }

// Walk calls visit on err and, wherever visit returns true, on what lies beneath.
func Walk(err error, visit func(error) bool) {
	budget := MaxNodes
	var walk func(error, int)
	walk = func(err error, depth int) {
		budget--
		if err == nil || depth > MaxDepth || budget < 0 || !visit(err) {
			return
		}
		branches, cause := Causes(err)
		walk(cause, depth+1)
		for _, branch := range branches {
			walk(branch, depth+1)
		}
	}
	walk(err, 0)
}

// Find returns the first error of type E in the tree.
func Find[E any](err error) (match E, found bool) {
	Walk(err, func(node error) bool {
		if !found {
			match, found = node.(E)
		}
		return !found
	})
	return match, found
}

// Has reports whether target itself is in the tree.
func Has(err, target error) (found bool) {
	Walk(err, func(node error) bool {
		found = found || node == target
		return !found
	})
	return found
}

// Forks reports whether the tree holds a multi-error.
func Forks(err error) (forks bool) {
	Walk(err, func(node error) bool {
		branches, _ := Causes(node)
		forks = forks || len(branches) > 1
		return !forks
	})
	return forks
}

// InTerminatingNamespace reports whether the tree holds the refusal of a create in a namespace that is being deleted.
func InTerminatingNamespace(err error) (found bool) {
	Walk(err, func(node error) bool {
		if status, ok := node.(*apierrors.StatusError); ok && status != nil {
			found = found || apierrors.HasStatusCause(status, "NamespaceTerminating")
		}
		return !found
	})
	return found
}

// FromKubernetes reports whether the tree holds an answer of the Kubernetes
// API. Such a NotFound, of a Secret for example, says nothing about the cloud.
func FromKubernetes(err error) bool {
	_, found := Find[apierrors.APIStatus](err)
	return found
}
