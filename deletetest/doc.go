// Package deletetest finds a controller's deletion bugs in go test. It works
// on any reconcile.Reconciler, and by default needs no servers.
//
// [Run] takes objects through create, settle, delete and settle: once cleanly,
// then once for every [Fault] at every API and cloud call, then with seeded
// combinations of faults. In each run it checks that no [Problem] occurs.
// Reconciles happen only for watch events and returned results, so a forgotten
// requeue shows as a stuck deletion. Time is virtual.
//
// A failure gives the shortest timeline that shows it, and the value of
// [Config.Replay] that repeats just that run.
package deletetest
