package errclass

import (
	"slices"
	"time"
)

// Classifier classifies by its own rules first and the built-in ones after.
// The zero value has the built-in rules alone. It is safe for concurrent use.
type Classifier struct{ rules []Rule }

// New returns a Classifier with the given rules. The first to match wins.
func New(rules ...Rule) Classifier {
	return Classifier{slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return r == nil })}
}

// With returns a Classifier that tries more rules after its own.
func (c Classifier) With(rules ...Rule) Classifier { return New(slices.Concat(c.rules, rules)...) }

// Of returns the class of err. That of nil is Unknown.
func (c Classifier) Of(err error) Class {
	w := walk{rules: c.rules}
	return w.run(err).classes.class()
}

// IsNotFound reports whether err, in every branch, is NotFound.
func (c Classifier) IsNotFound(err error) bool { return c.Of(err) == NotFound }

// IsFromRead reports whether a branch of err answers a request that only read. See [Verdict.Read].
func (c Classifier) IsFromRead(err error) bool {
	w := walk{rules: c.rules}
	return w.run(err).read
}

// IgnoreNotFound returns nil if err is NotFound, and otherwise err.
func (c Classifier) IgnoreNotFound(err error) error {
	if c.IsNotFound(err) {
		return nil
	}
	return err
}

// RetryAfter returns the longest delay that a server asked for in err, and
// whether there is one.
func (c Classifier) RetryAfter(err error) (time.Duration, bool) {
	w := walk{rules: c.rules}
	delay := w.run(err).delay
	return delay, delay > 0
}

// Summary describes err by class and provider code, as in "Throttled
// (RequestLimitExceeded)", after what [Explain] has added. It takes nothing
// from the error's text, so it is safe to publish and stays the same when a failure repeats. That of nil is
// empty.
func (c Classifier) Summary(err error) string {
	if err == nil {
		return ""
	}
	w := walk{rules: c.rules, wantCodes: true}
	return w.run(err).summary()
}

// Hint returns the advice that a rule has for err, or "". The rules of package
// cloud say here how to opt in to a code that may mean "gone". Log it with the error.
func (c Classifier) Hint(err error) string {
	w := walk{rules: c.rules}
	return w.run(err).hint
}

// Of is [Classifier.Of] with the built-in rules.
func Of(err error) Class { return Classifier{}.Of(err) }

// IsNotFound is [Classifier.IsNotFound] with the built-in rules.
func IsNotFound(err error) bool { return Classifier{}.IsNotFound(err) }

// IgnoreNotFound is [Classifier.IgnoreNotFound] with the built-in rules.
func IgnoreNotFound(err error) error { return Classifier{}.IgnoreNotFound(err) }

// RetryAfter is [Classifier.RetryAfter] with the built-in rules.
func RetryAfter(err error) (time.Duration, bool) { return Classifier{}.RetryAfter(err) }

// Summary is [Classifier.Summary] with the built-in rules.
func Summary(err error) string { return Classifier{}.Summary(err) }
