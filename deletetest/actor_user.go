package deletetest

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// deleteAsUser deletes the Objects, unless the user already has.
func (r *run) deleteAsUser() {
	if r.actors.deleted {
		return
	}
	r.actors.deleted = true
	r.actors.spared = nil
	for _, obj := range r.remainingObjects() {
		r.deleteByUser(obj)
	}
}

func (r *run) deleteByUser(obj client.Object) {
	r.actors.anyDeleted = true
	r.timeline.Mark()
	r.addToTimeline("the user deletes %s", r.setup.identify(obj))
	r.deleteObject(obj)
}

func (r *run) deleteOne(label string) {
	obj := r.objectLabelled(label)
	r.actors.spared = r.sparedByDeleting(r.setup.identify(obj))
	r.deleteByUser(obj)
}

func (r *run) edit(label string) {
	obj := r.objectLabelled(label)
	id := r.setup.identify(obj)
	r.actors.edited = append(r.actors.edited, id)
	r.addToTimeline("the user edits %s", id)
	r.patchObject(obj, r.setup.edits[id])
}

func (r *run) deleteGiven(label string) {
	r.actors.givenDeleted = true
	r.deleteByUser(r.objectLabelled(label))
}

// deleteNamespace takes the oldest objects first, so a Secret goes before its users do.
func (r *run) deleteNamespace() {
	r.actors.namespaceGone = true
	r.actors.givenDeleted = true
	r.actors.anyDeleted = true
	r.addToTimeline("the user deletes the namespace")
	for _, obj := range slices.Backward(r.existingObjects()) {
		if obj.GetNamespace() != "" {
			r.deleteObject(obj)
		}
	}
	r.actors.deleted = !slices.ContainsFunc(r.remainingObjects(), func(obj client.Object) bool { return obj.GetNamespace() == "" })
}

func (r *run) recreateIfDue() {
	if !r.actors.willRecreate || r.hasEnded() {
		return
	}
	if r.actors.pauseStarted() || r.actors.moveStarted() || len(r.awaitedObjects()) > 0 {
		return
	}
	r.actors.willRecreate = false
	r.actors.deleted = false
	r.wasGuarded = false
	r.addToTimeline("the user creates the objects again")
	r.createOwnersFirst(r.setup.objects)
}

// createLate adds to the Objects those that none of them owns, so the user will delete them too.
func (r *run) createLate() {
	r.actors.lateArrived = true
	for _, obj := range r.setup.late {
		id := r.setup.identify(obj)
		r.addToTimeline("the user creates %s", id)
		if !slices.ContainsFunc(r.setup.objects, func(owner client.Object) bool { return r.setup.owns(owner, obj) }) {
			r.objectIDs = append(slices.Clip(r.objectIDs), id)
			r.actors.deleted = false
		}
	}
	r.createOwnersFirst(r.setup.late)
}

func (r *run) ownersOfLateExist() bool {
	for _, owner := range r.setup.allObjects() {
		ownsLate := slices.ContainsFunc(r.setup.late, func(obj client.Object) bool { return r.setup.owns(owner, obj) })
		if ownsLate && r.history.current[r.setup.identify(owner)] == nil {
			return false
		}
	}
	return true
}
