// Package deletetest finds a controller's deletion bugs in go test. It works
// on any reconcile.Reconciler, and by default needs no servers.
//
// [Run] takes objects through create, settle, delete and settle: once cleanly,
// then once for every [Fault] at every API and cloud call, then with pairs and
// seeded combinations of faults. In each run it checks that no [Problem] occurs.
// Reconciles happen only for watch events and returned results, so a forgotten
// requeue shows as a stuck deletion. Time is virtual.
//
// Each distinct cause of failure is shown once: its shortest timeline, the value
// of [Config.Replay] that repeats just that run, and its name for [Config.Accept].
package deletetest
