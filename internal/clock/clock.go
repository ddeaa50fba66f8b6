// Package clock is the library's source of time. A test harness can replace
// it for one reconcile, with no wiring in the reconciler.
package clock

import (
	"context"
	"time"
)

// Virtual is a clock that a harness drives.
type Virtual interface {
	Now() time.Time
	// Sleep returns at once, as if d had passed.
	Sleep(d time.Duration)
}

type key struct{}

// With returns a context under which time comes from v.
func With(ctx context.Context, v Virtual) context.Context {
	return context.WithValue(ctx, key{}, v)
}

// Now returns the current time.
func Now(ctx context.Context) time.Time {
	if v, ok := ctx.Value(key{}).(Virtual); ok {
		return v.Now()
	}
	return time.Now()
}

// Sleep returns after d, or when ctx ends.
func Sleep(ctx context.Context, d time.Duration) {
	if v, ok := ctx.Value(key{}).(Virtual); ok {
		v.Sleep(d)
		return
	}
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
