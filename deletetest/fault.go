package deletetest

import "slices"

// Fault is something that goes wrong at one call.
type Fault string

// The faults. All but the last two are tried by default, where the Config has a place for them.
const (
	// CrashBefore ends the process before the call, and starts a new one.
	CrashBefore Fault = "crash-before"
	// CrashAfter does so after the call has taken effect.
	CrashAfter Fault = "crash-after"
	// Fail makes the call fail with no effect. A read from the cache never fails.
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
	// Move pauses the Cluster, if there is one, and then annotates, deletes and
	// strips every object, as clusterctl move does.
	Move Fault = "move"
	// Vanish takes a resource out of the cloud. It needs [Config.Vanish].
	Vanish Fault = "vanish"
	// PauseOne puts the paused annotation on one object alone. Skipping Pause skips it too.
	// If it is listed in [Config.Also], a pass that is under way must stop too, after at most one more delete.
	PauseOne Fault = "pause-one"
	// ForceRemove strips the finalizers of one deleting object. Its resources
	// may leak, but no other object may be left with nothing to wake it.
	ForceRemove Fault = "force-remove"
	// Replace overwrites an object with its original, as kubectl replace does,
	// which wipes its finalizers and annotations. Nothing is deleted until the
	// controllers have settled.
	Replace Fault = "replace"
	// ArriveLate creates the objects of [Config.Late].
	ArriveLate Fault = "arrive-late"
	// DeleteOne deletes one of the Objects before the others, whose resources must stay.
	DeleteOne Fault = "delete-one"
	// DeleteNamespace deletes every object that has a namespace, and refuses new ones.
	DeleteNamespace Fault = "delete-namespace"
	// StatusChurn has another writer change a condition's message during every
	// pass that calls the cloud. It needs a reconciled kind with status.conditions.
	StatusChurn Fault = "status-churn"
	// Throttle limits the cloud to ten calls a second from now on. Any more fail
	// with an error of the class errclass.Throttled, or over HTTP with a 429.
	Throttle Fault = "throttle"
	// StaleRestart is CrashAfter, and the first passes of the new process read
	// a cache that lacks the old one's last write, and all that followed.
	StaleRestart Fault = "stale-restart"
	// Interleave has a second worker run the passes of other objects before the call is made.
	Interleave Fault = "interleave"
	// Edit changes an object into its version in [Config.Edited].
	Edit Fault = "edit"
	// DeleteCRD deletes the CRD of one of the Objects, as an uninstall does. The cloud must lose nothing.
	DeleteCRD Fault = "delete-crd"
	// Copy restores all objects into another namespace, without their status, and then deletes the
	// copies of the Objects. The originals must keep their resources.
	Copy Fault = "copy"

	// DeleteGiven deletes one of the Given objects, such as a Secret or an owner.
	// Give that a finalizer if in real life one holds it.
	DeleteGiven Fault = "delete-given"
	// StaleMove is Move, seen by a cache that misses the Cluster's pause.
	// Skipping Move skips it too.
	StaleMove Fault = "stale-move"
)

// noFault is what most calls get.
const noFault Fault = ""

var allFaults = []Fault{
	CrashBefore, CrashAfter, Fail, LoseReply, Stale, VeryStale, Interfere, DeleteEarly, Recreate, Pause, PauseCluster, Move,
	Vanish, PauseOne, StaleMove, ForceRemove, Replace, ArriveLate, DeleteOne, DeleteGiven, DeleteNamespace,
	StatusChurn, Throttle, StaleRestart, Interleave, Edit, DeleteCRD, Copy,
}

// goesWith has the faults that are skipped with another.
var goesWith = map[Fault]Fault{PauseOne: Pause, StaleMove: Move}

func enabledFaults(skip, also []Fault, knowsClusterAPI bool) []Fault {
	off := []Fault{DeleteGiven, StaleMove}
	if !knowsClusterAPI {
		off = append(off, Pause, PauseCluster, PauseOne, Move)
	}
	return slices.DeleteFunc(slices.Clone(allFaults), func(f Fault) bool {
		return slices.Contains(skip, f) || slices.Contains(skip, goesWith[f]) || slices.Contains(off, f) && !slices.Contains(also, f)
	})
}

// needsItsMoment reports whether a fault stays pending while it cannot start. The others are then used up.
func (f Fault) needsItsMoment() bool {
	return slices.Index(allFaults, f) >= slices.Index(allFaults, Vanish)
}

// strikesTheCall tells the faults of the call itself from what others do just before it.
func (f Fault) strikesTheCall() bool {
	switch f {
	case CrashBefore, CrashAfter, Fail, LoseReply, Stale, VeryStale, StaleRestart:
		return true
	default:
		return false
	}
}

// hasTarget reports whether a fault is about one object or resource.
func (f Fault) hasTarget() bool {
	switch f {
	case Vanish, PauseOne, ForceRemove, Replace, DeleteOne, DeleteGiven, Edit, DeleteCRD:
		return true
	default:
		return false
	}
}
