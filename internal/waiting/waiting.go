// Package waiting holds the error behind retry.Wait, and the measures of a wait.
package waiting

import "time"

// DefaultPoll is how often a wait is looked at, unless the caller says.
const DefaultPoll = 5 * time.Second

// MaxDelay caps a server's hint: some name the time at which a whole quota is
// restored, up to an hour away.
const MaxDelay = 5 * time.Minute

// Jitter is the most that is added to a delay, as a part of it.
const Jitter = 0.1

// Error says "not yet". Its text is the caller's own, so it may be published.
type Error struct{ Why string }

func (e *Error) Error() string { return "waiting: " + e.Why }
