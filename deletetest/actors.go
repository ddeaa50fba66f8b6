package deletetest

import (
	"slices"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/safedelete/safedelete/internal/object"
)

// actors is what the user, other controllers, clusterctl move and the cloud are in the middle of.
type actors struct {
	steps int // How many things they have done.

	deleted       bool // The user has deleted the Objects.
	anyDeleted    bool // The user has deleted anything, at any time.
	willRecreate  bool // The user creates the Objects again once they are gone.
	givenDeleted  bool
	namespaceGone bool
	lateArrived   bool
	forced        bool // Someone has stripped an object's finalizers.
	// replaced says that the controllers have yet to settle after a replace.
	replaced bool
	// spared is what the cloud must keep, since only one of the Objects has been deleted.
	spared *spared

	// mustStay is all that the cloud had before a DeleteCRD or a Copy.
	mustStay    []string
	uninstalled schema.GroupKind
	copies      []identity // Those of the Objects, until they are deleted.
	edited      []identity

	pausedBy  Fault    // Pause, PauseCluster, PauseOne or noFault.
	pausedOne identity // For PauseOne.
	// pausedCluster says that the pause has reached a Cluster.
	pausedCluster bool
	pausedAt      int // A position in the history.
	moveStepsDone int

	interfering bool // The other controller has yet to let go.
	churning    bool
	heartbeats  int
	quota       *rate.Limiter // Nil unless the cloud throttles.
}

func (a *actors) pauseStarted() bool { return a.pausedBy != noFault }

func (a *actors) moveStarted() bool { return a.moveStepsDone > 0 }

// canStart reports whether a fault would do anything now, and leaves the
// controller a way to be right.
func (r *run) canStart(in injection) bool {
	a := &r.actors
	switch {
	case in.fault == StaleRestart:
		return !a.moveStarted() && !a.replaced && r.process.lastWrite > 0
	case in.fault.strikesTheCall() || in.fault == Interleave:
		return true
	case a.moveStarted() || a.replaced || a.isMistake() || len(r.remainingObjects()) == 0 && len(r.awaitedObjects()) == 0:
		return false
	case in.fault == Vanish:
		return r.system.vanish != nil && r.resourceAt(in.target) != ""
	case in.fault.hasTarget():
		return r.canTarget(in.fault, in.target)
	}
	switch in.fault {
	case DeleteEarly:
		return !a.deleted
	case Recreate:
		return !a.willRecreate && !a.givenDeleted && !a.lateArrived
	case DeleteNamespace:
		return !a.willRecreate && !a.namespaceGone
	case ArriveLate:
		return len(r.setup.late) > 0 && !a.lateArrived && !a.willRecreate && !a.givenDeleted && !a.pauseStarted() && r.ownersOfLateExist()
	case Interfere:
		return !a.interfering
	case Pause:
		return !a.pauseStarted()
	case PauseCluster:
		return !a.pauseStarted() && len(r.clusters()) > 0
	case StaleMove:
		return a.pausedBy != PauseCluster && len(r.clusters()) > 0
	case StatusChurn:
		return !a.churning && len(r.objectsToChurn()) > 0
	case Copy:
		return r.mayBeginMistake() && !slices.ContainsFunc(r.objectIDs, func(id identity) bool { return id.key.Namespace == "" })
	case Throttle:
		return a.quota == nil
	default:
		return in.fault == Move
	}
}

// canTarget is canStart for a fault that is about one object.
func (r *run) canTarget(fault Fault, label string) bool {
	a, obj := &r.actors, r.objectLabelled(label)
	if obj == nil {
		return false
	}
	id := r.setup.identify(obj)
	switch fault {
	case PauseOne:
		return !a.pauseStarted() && r.process.reconciles(id.kind)
	case ForceRemove:
		return object.Deleting(obj) && r.hasControllersFinalizer(obj)
	case Replace:
		return !a.anyDeleted && !a.pauseStarted() && !a.interfering && r.setup.originals[id] != nil && r.hasControllersFinalizer(obj)
	case Edit:
		return r.setup.edits[id] != nil && !a.anyDeleted && !slices.Contains(a.edited, id)
	case DeleteCRD:
		i := slices.IndexFunc(r.objectIDs, func(first identity) bool { return first.kind == id.kind })
		return r.mayBeginMistake() && hasCRD(id.kind) && i >= 0 && r.objectIDs[i] == id
	case DeleteOne:
		return !a.anyDeleted && len(r.setup.objects) > 1 && slices.Contains(r.setup.objectIDs, id)
	default:
		return !a.willRecreate && !object.Deleting(obj) && slices.Contains(r.setup.givenIDs, id)
	}
}

// startActor starts any fault but the call's own.
func (r *run) startActor(in injection) {
	r.actors.steps++
	switch in.fault {
	case DeleteEarly:
		r.deleteAsUser()
	case Recreate:
		r.actors.willRecreate = true
		r.deleteAsUser()
	case DeleteOne:
		r.deleteOne(in.target)
	case DeleteGiven:
		r.deleteGiven(in.target)
	case DeleteNamespace:
		r.deleteNamespace()
	case ArriveLate:
		r.createLate()
	case ForceRemove:
		r.forceRemove(in.target)
	case Replace:
		r.replace(in.target)
	case Pause, PauseCluster, PauseOne:
		r.startPause(in)
	case Move, StaleMove:
		r.startMove(in.fault)
	case Interfere:
		r.startInterfering()
	case StatusChurn:
		r.startChurning()
	case Vanish:
		r.vanish(in.target)
	case Throttle:
		r.startThrottling()
	case Interleave:
		r.interleave()
	case Edit:
		r.edit(in.target)
	case DeleteCRD:
		r.deleteCRD(in.target)
	case Copy:
		r.restoreCopy()
	}
}

// advanceActors takes the next step after the controllers have settled, and
// reports whether one was left.
func (r *run) advanceActors() bool {
	switch {
	case r.actors.moveStepsDone == moveStepCount:
		return false
	case r.actors.moveStarted():
		r.advanceMove()
	case r.actors.copies != nil:
		r.deleteCopies()
	case r.actors.isMistake():
		return false
	case !r.actors.deleted:
		r.deleteAsUser()
	case r.actors.pauseStarted():
		r.endPause()
		r.recreateIfDue()
	case r.actors.interfering:
		r.stopInterfering()
	case r.actors.pausedCluster && len(r.clusters()) == 0 && len(r.heldObjects()) > 0:
		r.orderDestroy()
	default:
		return false
	}
	r.actors.steps++
	return true
}
