// Package terminal handles states that no retry changes, such as a server that
// was provisioned and has vanished.
//
// Only the caller declares such a state, with [Error]; no class of error
// implies one. A [Handler] ends the pass:
//
//	err := r.provision(ctx, m)
//	return r.terminal.Handle(m, &m.Status.Conditions, err)
//
// It changes the conditions in memory, and the caller saves them. It touches
// nothing else, so the resource's ID stays for the cleanup to use.
package terminal
