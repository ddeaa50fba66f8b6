package deletetest

import (
	"fmt"
	"slices"
	"strings"
)

// injection is a fault at a call. A call goes by its description and its count
// among equal ones, which other calls and their order do not change.
type injection struct {
	fault Fault
	// target is an object's label or, for Vanish, a place in the sorted inventory.
	target string
	call   string
}

func (in injection) String() string {
	if in.target == "" {
		return string(in.fault) + " at " + in.call
	}
	return string(in.fault) + " " + in.target + " at " + in.call
}

// schedule is the faults of one run.
type schedule []injection

// cleanRun is the text of the empty schedule.
const cleanRun = "clean"

// String gives the form that [Config.Replay] takes.
func (s schedule) String() string {
	if len(s) == 0 {
		return cleanRun
	}
	parts := make([]string, len(s))
	for i, in := range s {
		parts[i] = in.String()
	}
	return strings.Join(parts, "; ")
}

func (s schedule) with(in injection) schedule { return append(slices.Clip(s), in) }

func (s schedule) without(i int) schedule { return slices.Delete(slices.Clone(s), i, i+1) }

func parseSchedule(text string) (s schedule, err error) {
	if strings.EqualFold(strings.TrimSpace(text), cleanRun) {
		return nil, nil
	}
	for part := range strings.SplitSeq(text, ";") {
		what, call, ok := strings.Cut(part, " at ")
		fault, target, _ := strings.Cut(strings.TrimSpace(what), " ")
		in := injection{fault: Fault(strings.ToLower(fault)), target: strings.TrimSpace(target), call: strings.TrimSpace(call)}
		switch {
		case !ok || !slices.Contains(allFaults, in.fault) || in.target != "" && !in.fault.hasTarget():
			return nil, fmt.Errorf(`Replay: %q is not "FAULT at CALL" with one of %v`, part, allFaults)
		case in.target == "" && in.fault.hasTarget():
			return nil, fmt.Errorf(`Replay: %q is not "%s TARGET at CALL"`, part, in.fault)
		}
		s = append(s, in)
	}
	return s, nil
}
