package deletetest

import (
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/capi"
)

// The steps of clusterctl move, in order.
const (
	moveAnnotate = iota
	moveDelete
	moveStripFinalizers
	moveStepCount
)

// startMove pauses the Cluster, and takes the first step.
func (r *run) startMove(fault Fault) {
	r.moved = true
	clusters, beforePause := r.clusters(), len(r.history.changes)
	if len(clusters) > 0 {
		r.addToTimeline("clusterctl move pauses the Cluster")
	}
	r.setClustersPaused(true)
	for _, cluster := range clusters {
		kind := r.setup.kindOf(cluster)
		if fault == StaleMove {
			r.addToTimeline("the cache MISSES that")
			r.process.frozenAt[kind] = beforePause
		} else {
			r.process.readUpTo[kind] = len(r.history.changes) // No stale read may miss it.
		}
	}
	r.advanceMove()
}

// advanceMove takes the next step of clusterctl move, for every object.
func (r *run) advanceMove() {
	step := r.actors.moveStepsDone
	r.actors.moveStepsDone++
	switch step {
	case moveAnnotate:
		if r.actors.pauseStarted() && r.actors.pausedBy != PauseCluster {
			r.actors.pausedBy = noFault
			r.addToTimeline("clusterctl move annotates every object, which ends their pause")
		} else {
			r.addToTimeline("clusterctl move annotates every object")
		}
		for _, obj := range r.existingObjects() {
			r.ensureMoveAnnotation(obj)
		}
	case moveDelete:
		r.addToTimeline("clusterctl move deletes every object")
		for _, obj := range r.existingObjects() {
			r.ensureMoveAnnotation(obj)
			// Secrets and the like go last, or their absence would shield the cloud.
			if len(obj.GetFinalizers()) > 0 {
				r.deleteObject(obj)
			}
		}
	case moveStripFinalizers:
		r.addToTimeline("clusterctl move strips the finalizers of every object")
		for _, obj := range r.existingObjects() {
			r.ensureMoveAnnotation(obj)
			r.forceDeleteObject(obj)
		}
	}
}

// ensureMoveAnnotation replaces all annotations, as clusterctl move does.
func (r *run) ensureMoveAnnotation(obj client.Object) {
	if _, ok := obj.GetAnnotations()[capi.MoveAnnotation]; ok {
		return
	}
	const patch = `[{"op":"add","path":"/metadata/annotations","value":{"` + capi.MoveAnnotation + `":""}}]`
	r.patchObject(obj, client.RawPatch(types.JSONPatchType, []byte(patch)))
}
