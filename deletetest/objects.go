package deletetest

import (
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

// recordChange reads an object that may have been written, and adds any change
// to the history. Before and after are the same if there was none.
func (r *run) recordChange(id identity) (before, after client.Object) {
	before = r.history.current[id]
	after = r.setup.emptyObject(id)
	err := r.backend.Get(r.ctx, id.key, after)
	if apierrors.IsNotFound(err) {
		after = nil
	} else if err != nil {
		r.recordError(err)
		return before, before
	}
	if sameVersion(before, after) {
		return before, before
	}
	r.history.add(change{id: id, before: before, after: after})
	if after != nil {
		r.noteVersion(id, after)
	}
	return before, after
}

// noteVersion keeps track of what goes with the Objects, and of whether they were protected.
func (r *run) noteVersion(id identity, obj client.Object) {
	isObject := slices.Contains(r.objectIDs, id)
	isOurs := func(owner metav1.OwnerReference) bool { return r.goesWithObjects.Has(owner.UID) }
	if isObject || r.setup.originals[id] == nil && slices.ContainsFunc(obj.GetOwnerReferences(), isOurs) {
		r.goesWithObjects.Insert(obj.GetUID())
	}
	if isObject && object.Deleting(obj) && r.hasControllersFinalizer(obj) {
		r.wasGuarded = true
	}
}

// sameVersion takes nil for an object that does not exist.
func sameVersion(a, b client.Object) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return a.GetResourceVersion() == b.GetResourceVersion()
}

// trackChange is recordChange, and what follows if the object has gone.
func (r *run) trackChange(id identity) {
	before, after := r.recordChange(id)
	if before != nil && after == nil {
		r.handleRemoval(id)
	}
}

// trackAllChanges is for writes that could have touched any object.
func (r *run) trackAllChanges() {
	for _, obj := range r.existingObjects() {
		r.trackChange(r.setup.identify(obj))
	}
}

func (r *run) handleRemoval(id identity) {
	r.addToTimeline("%s is gone", id)
	if len(r.awaitedObjects()) == 0 {
		r.checkLeak()
		r.recreateIfDue()
	}
}

// remainingObjects returns those of Config.Objects that exist.
func (r *run) remainingObjects() (found []client.Object) {
	for _, id := range r.objectIDs {
		if current := r.history.current[id]; current != nil {
			found = append(found, current)
		}
	}
	return found
}

// awaitedObjects adds what the controllers have made for the Objects and given
// a finalizer, and is the garbage collector's to delete.
func (r *run) awaitedObjects() []client.Object {
	awaited := r.remainingObjects()
	keepsIt := func(owner metav1.OwnerReference) bool {
		return !r.goesWithObjects.Has(owner.UID) || r.orphaning.Has(owner.UID)
	}
	for _, obj := range r.existingObjects() {
		owners := obj.GetOwnerReferences()
		collected := r.goesWithObjects.Has(obj.GetUID()) && len(owners) > 0 && !slices.ContainsFunc(owners, keepsIt)
		if collected && len(obj.GetFinalizers()) > 0 && !slices.Contains(awaited, obj) {
			awaited = append(awaited, obj)
		}
	}
	return awaited
}

// existingObjects returns what the run has created and still exists, newest first.
func (r *run) existingObjects() (found []client.Object) {
	for _, id := range slices.Backward(r.history.created) {
		if current := r.history.current[id]; current != nil {
			found = append(found, current)
		}
	}
	return found
}

// objectLabelled returns the target of a fault, or nil.
func (r *run) objectLabelled(label string) client.Object {
	for _, id := range r.history.created {
		if strings.EqualFold(r.setup.label(id), label) {
			return r.history.current[id]
		}
	}
	return nil
}

// hasControllersFinalizer leaves out that of the Interfere fault, and those of the Config unless they are an old fleet's.
func (r *run) hasControllersFinalizer(obj client.Object) bool {
	id := r.setup.identify(obj)
	others := []string{foreignFinalizer}
	if original := r.setup.originals[id]; original != nil && (!r.setup.isOldFleet || !slices.Contains(r.setup.objectIDs, id)) {
		others = append(others, original.GetFinalizers()...)
	}
	return slices.ContainsFunc(obj.GetFinalizers(), func(finalizer string) bool { return !slices.Contains(others, finalizer) })
}
