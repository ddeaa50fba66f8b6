package testenv

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Patience is shorter than the poll of a paused object, so that a test of
// waking up cannot pass by that poll.
const Patience = 45 * time.Second

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test if got differs from want. Nil and empty are equal.
func Equal[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Contains fails the test if text lacks one of the parts.
func Contains(t testing.TB, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s is %q, want it to contain %q", what, text, part)
		}
	}
}

// ErrorContains ends the test if err is nil, and fails it if err lacks one of the parts.
func ErrorContains(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one that contains %q", parts)
	}
	Contains(t, "the error", err.Error(), parts...)
}

// Eventually waits until get returns want.
func Eventually[T any](t testing.TB, what string, want T, get func() T) {
	t.Helper()
	EventuallyWithin(t, Patience, what, want, get)
}

// EventuallyWithin is Eventually for what takes longer than Patience.
func EventuallyWithin[T any](t testing.TB, patience time.Duration, what string, want T, get func() T) {
	t.Helper()
	var diff string
	err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		diff = cmp.Diff(want, get(), cmpopts.EquateEmpty())
		return diff == "", nil
	})
	if err != nil {
		t.Fatalf("timed out waiting for %s (-want +got):\n%s", what, diff)
	}
}
