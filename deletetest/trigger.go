package deletetest

import (
	"github.com/safedelete/safedelete/deletetest/internal/cause"
)

// noteTrigger records what a fault adds to the cause of any problem that follows.
func (r *run) noteTrigger(in injection, c call) {
	trigger, implied := r.describeTrigger(in, c)
	r.triggers.Insert(r.setup.withoutSiblingNames(trigger))
	r.impliedTriggers.Insert(implied...)
}

// describeTrigger is as exact as it takes to tell bugs apart: a failed call is
// handled where it is made, but a crash or a pause is the same anywhere.
func (r *run) describeTrigger(in injection, c call) (trigger string, implied []string) {
	phase := ""
	if c.place != atRest && r.passIsInDeletion() {
		phase = " in the deletion"
	}
	name, early := string(in.fault), string(DeleteEarly)
	switch in.fault {
	case CrashBefore, CrashAfter:
		return "crash" + phase, nil
	case StaleRestart:
		return name + phase, []string{"crash" + phase}
	case Fail, LoseReply:
		return "failed " + c.subject() + phase, nil
	case Stale, VeryStale:
		return "stale " + c.kind.Kind, nil
	case Recreate, DeleteOne:
		return name, []string{early}
	case PauseOne:
		return name, []string{string(Pause)}
	case StaleMove:
		return name, []string{string(Move)}
	case Vanish:
		return name + " " + cause.WithoutIDs(r.resourceAt(in.target)) + phase, nil
	case Replace, ForceRemove, Edit, DeleteCRD:
		return name + " " + r.setup.kindOf(r.objectLabelled(in.target)).Kind, nil
	case DeleteGiven:
		return name + " " + r.setup.kindOf(r.objectLabelled(in.target)).Kind, []string{early}
	case DeleteNamespace:
		implied = []string{early}
		for _, obj := range r.setup.given {
			implied = append(implied, string(DeleteGiven)+" "+r.setup.kindOf(obj).Kind)
		}
		return name, implied
	default:
		return name, nil
	}
}
