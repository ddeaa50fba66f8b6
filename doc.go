// Package safedelete is the root of a library of finalizer and
// deletion-safety primitives for Kubernetes controllers. Its promise: when the
// object is gone, its cloud resources are gone; until then, the object says
// what it waits for; and nothing is destroyed that nobody meant to delete.
//
// The code is in the packages below, each of which can be adopted alone:
//
//   - finalize: finalizers, cleanup steps and sibling teardown. Start here.
//   - errclass: what kind of failure is this?
//   - errclass/cloud: the same, for the errors of cloud SDKs.
//   - retry: when to try again.
//   - terminal: states that no retry changes.
//   - pause: may this object be touched now?
//   - leftover: cloud resources that no object claims.
//   - deletetest: fault injection that finds any reconciler's leaks in go test.
package safedelete
