// Package errclass says what kind of failure an error is.
//
//	switch errclass.Of(err) {
//	case errclass.NotFound: // it is gone
//	case errclass.InUse:    // something else must go first
//	}
//
// The package-level functions know Kubernetes errors, the standard library's
// and those given a class by [Mark]. A [Classifier] adds rules for others.
//
// A false NotFound leaks a cloud resource, so types and codes decide, never
// message text, and whatever is in doubt is Unknown. These are not NotFound:
// a 404 page from a route or proxy, anything beneath a *url.Error, a DNS
// failure, a missing file.
//
// The whole error tree counts, in any order. A multi-error is NotFound,
// AlreadyExists or Invalid only if every branch is. With one retryable branch
// it is retryable, and has the longest delay of all. A branch that is plain
// text, as a sentinel that labels an error is, vetoes only NotFound. Cycles, typed nil
// pointers and methods that panic give Unknown.
package errclass
