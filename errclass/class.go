package errclass

import "strconv"

// Class is a kind of failure.
type Class int

const (
	// Unknown is any error that no rule recognises. It is retried.
	Unknown Class = iota
	// NotFound means that the API itself said the thing does not exist.
	NotFound
	// Conflict means that a concurrent write won. Read again, then retry.
	Conflict
	// AlreadyExists means that the thing to create is there.
	AlreadyExists
	// InUse means that something else must finish or go first.
	InUse
	// Throttled means that the server asks for fewer requests.
	Throttled
	// Transient is an outage or a timeout. The request may have taken effect.
	Transient
	// Denied means that credentials or permissions are wrong. They may be fixed.
	Denied
	// Invalid means that the request is wrong and the same one will fail again.
	Invalid
	// Canceled means that the caller's context was cancelled.
	Canceled
)

var names = [...]string{
	"Unknown", "NotFound", "Conflict", "AlreadyExists", "InUse",
	"Throttled", "Transient", "Denied", "Invalid", "Canceled",
}

// String returns the name of the constant.
func (c Class) String() string {
	if !c.valid() {
		return "Class(" + strconv.Itoa(int(c)) + ")"
	}
	return names[c]
}

// Retryable reports whether the same request may well succeed within seconds:
// true for Unknown, Conflict, InUse, Throttled and Transient.
func (c Class) Retryable() bool {
	return c == Unknown || c == Conflict || c == InUse || c == Throttled || c == Transient
}

func (c Class) valid() bool { return c >= 0 && int(c) < len(names) }

// classSet holds the classes of the branches of an error.
type classSet uint16

// plain stands for a branch that is only text. That may be a label, as in
// fmt.Errorf("%w: %w", errDeleting, err), or a second failure, so it vetoes NotFound alone.
const plain classSet = 1 << len(names)

func (s classSet) has(c Class) bool { return s&(1<<c) != 0 }

// class gives the class of the whole. Retryable classes win. Those that a
// caller may take as final must be unanimous.
func (s classSet) class() Class {
	for _, c := range [...]Class{Throttled, Transient, Unknown, Conflict, InUse, Denied, Canceled} {
		if s.has(c) {
			return c
		}
	}
	switch {
	case s == 1<<NotFound:
		return NotFound
	case s&^plain == 1<<AlreadyExists:
		return AlreadyExists
	case s&^plain == 1<<Invalid:
		return Invalid
	}
	return Unknown
}
