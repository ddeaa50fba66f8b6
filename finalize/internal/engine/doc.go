// Package engine is one pass over one object. It may read and write that object,
// call the author's functions and report. It never looks up parents, members or
// dependencies: packages siblings and related pass those in.
//
// A pass is a sequence of stages. A stage returns blockers, which say why the pass
// stops and when to come back, or nil to let the next stage run. Start at passes.go:
//
//	an object that stays:    Check, EnsureFinalizer    provision.go
//	an object that goes:     LoadForCleanup            deletion.go
//	                         Cleanup.Run               cleanup.go
//	                         Cleanup.Release           release.go
//	either way, at the end:  End                       outcome.go
//
// What goes into the record is in record.go. What retain, abandon and deadlines mean for one object is decided in giveup.go,
// and whether anyone has meant its resources to go in intent.go.
package engine
