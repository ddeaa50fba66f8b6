package deletetest

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/capi"
)

func (r *run) startPause(in injection) {
	r.actors.pausedBy, r.actors.pausedAt = in.fault, len(r.history.changes)
	if in.fault != PauseOne && len(r.clusters()) > 0 {
		r.actors.pausedCluster = true
	}
	if in.fault == PauseOne {
		r.actors.pausedOne = r.setup.identify(r.objectLabelled(in.target))
	}
	r.setPaused("pauses", true)
}

func (r *run) endPause() {
	r.setPaused("unpauses", false)
	r.actors.pausedBy = noFault
}

// orderDestroy ends the hold of objects whose Cluster has vanished while it was paused, or before they saw the pause end.
func (r *run) orderDestroy() {
	r.actors.pausedCluster = false
	r.addToTimeline("the Cluster that was paused is gone, so the user sets the deletion policy destroy")
	for _, obj := range r.existingObjects() {
		r.patchObject(obj, mergePatch(`{"metadata":{"annotations":{"safedelete/deletion-policy":"destroy"}}}`))
	}
}

// setPaused pauses or unpauses, in the way that actors.pausedBy names.
func (r *run) setPaused(verb string, paused bool) {
	switch r.actors.pausedBy {
	case PauseCluster:
		r.addToTimeline("the user %s the Cluster", verb)
		r.setClustersPaused(paused)
	case PauseOne:
		r.addToTimeline("the user %s %s", verb, r.actors.pausedOne)
		r.patchObject(r.setup.emptyObject(r.actors.pausedOne), pausedAnnotationPatch(paused))
	default:
		r.addToTimeline("the user %s every object", verb)
		for _, obj := range r.existingObjects() {
			r.patchObject(obj, pausedAnnotationPatch(paused))
		}
	}
}

func (r *run) setClustersPaused(paused bool) {
	for _, cluster := range r.clusters() {
		r.patchObject(cluster, mergePatch(fmt.Sprintf(`{"spec":{"paused":%t}}`, paused)))
	}
}

func pausedAnnotationPatch(paused bool) client.Patch {
	value := "null"
	if paused {
		value = `"true"`
	}
	return mergePatch(`{"metadata":{"annotations":{"` + capi.PausedAnnotation + `":` + value + `}}}`)
}

// isPaused reports whether a pass of an object must stop. It allows for what was paused having gone since.
func (r *run) isPaused(id identity) bool {
	switch r.actors.pausedBy {
	case PauseCluster:
		return len(r.clusters()) > 0
	case PauseOne:
		return id == r.actors.pausedOne && r.history.current[id] != nil
	case Pause: // What has been made since has no annotation.
		return !slices.ContainsFunc(r.history.changes[r.actors.pausedAt:], func(c change) bool { return c.id == id && c.before == nil })
	default:
		return false
	}
}

func (r *run) clusters() []client.Object {
	clusterKind := schema.GroupKind{Group: capi.Group, Kind: "Cluster"}
	var clusters []client.Object
	for _, id := range slices.Backward(r.history.created) {
		if current := r.history.current[id]; current != nil && id.kind.GroupKind() == clusterKind {
			clusters = append(clusters, current)
		}
	}
	return clusters
}
