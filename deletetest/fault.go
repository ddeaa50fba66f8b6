package deletetest

import (
	"fmt"
	"slices"
	"strings"
)

// Fault is something that goes wrong at one call.
type Fault string

const (
	// CrashBefore ends the process before the call, and starts a new one.
	CrashBefore Fault = "crash-before"
	// CrashAfter does so after the call has taken effect.
	CrashAfter Fault = "crash-after"
	// Fail makes the call fail with no effect.
	Fail Fault = "fail"
	// LoseReply makes it take effect, and then fail.
	LoseReply Fault = "lose-reply"
	// Stale makes a cached read miss the last change to its kind.
	Stale Fault = "stale"
	// VeryStale makes it miss every change since the kind was last read.
	VeryStale Fault = "very-stale"
	// Interfere has another controller add its finalizer to the Objects, or a
	// label if they are deleting. It lets go once the deletion has settled.
	Interfere Fault = "interfere"
	// DeleteEarly has the user delete the Objects now.
	DeleteEarly Fault = "delete"
	// Recreate does so too, and creates them again the moment they are gone.
	Recreate Fault = "recreate"
	// Pause puts Cluster API's paused annotation on every object, until the
	// deletion has settled.
	Pause Fault = "pause"
	// PauseCluster sets spec.paused instead, if there is a Cluster.
	PauseCluster Fault = "pause-cluster"
	// Move annotates, deletes and strips every object as clusterctl move does,
	// as seen by a cache that misses the Cluster's pause.
	Move Fault = "move"
)

var faults = []Fault{CrashBefore, CrashAfter, Fail, LoseReply, Stale, VeryStale, Interfere, DeleteEarly, Recreate, Pause, PauseCluster, Move}

// injection is a fault at a call. A call goes by its description and its count
// among equal ones, which other calls and their order do not change.
type injection struct {
	fault Fault
	call  string
}

type schedule []injection

const cleanRun = "clean"

func (s schedule) String() string {
	if len(s) == 0 {
		return cleanRun
	}
	parts := make([]string, len(s))
	for i, in := range s {
		parts[i] = string(in.fault) + " at " + in.call
	}
	return strings.Join(parts, "; ")
}

func (s schedule) with(in injection) schedule { return append(slices.Clip(s), in) }

func parseSchedule(text string) (s schedule, err error) {
	if strings.EqualFold(strings.TrimSpace(text), cleanRun) {
		return nil, nil
	}
	for part := range strings.SplitSeq(text, ";") {
		fault, call, ok := strings.Cut(part, " at ")
		in := injection{Fault(strings.ToLower(strings.TrimSpace(fault))), strings.TrimSpace(call)}
		if !ok || !slices.Contains(faults, in.fault) {
			return nil, fmt.Errorf(`Replay: %q is not "FAULT at CALL" with one of %v`, part, faults)
		}
		s = append(s, in)
	}
	return s, nil
}
