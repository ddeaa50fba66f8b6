package terminal

// The conditions that a [Handler] sets.
const (
	ConditionReady = "Ready"
	// ConditionTerminal remembers the state, since callers write Ready too.
	ConditionTerminal = "Terminal"
)

// ReasonInstanceNotFound is that of the [Error] from [Handler.NeedsCreate] and the Ensure of a declared resource.
const ReasonInstanceNotFound = "InstanceNotFound"
