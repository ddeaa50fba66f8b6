// Package waiting holds the error behind retry.Wait.
package waiting

// Error says "not yet". Its text is the caller's own, so it may be published.
type Error struct{ Why string }

func (e *Error) Error() string { return "waiting: " + e.Why }
