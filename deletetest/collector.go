package deletetest

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

// collectGarbage deletes the objects whose owners have all gone, and reports
// whether there were any. An owner that the run has never seen counts as being there.
//
// It is quick for what controllers have made. The Config's own objects wait
// until all else has settled, so that controllers also meet them as orphans.
func (r *run) collectGarbage(ofConfigToo bool) (collected bool) {
	for len(r.history.goneUIDs) > 0 && !r.hasEnded() && !r.actors.moveStarted() {
		existing := r.existingObjects()
		i := slices.IndexFunc(existing, func(obj client.Object) bool {
			return r.isGarbage(obj) && (ofConfigToo || r.setup.originals[r.setup.identify(obj)] == nil)
		})
		if i < 0 {
			break
		}
		r.addToTimeline("the garbage collector deletes %s", r.setup.identify(existing[i]))
		r.deleteObject(existing[i])
		collected = true
	}
	return collected
}

func (r *run) isGarbage(obj client.Object) bool {
	owners := obj.GetOwnerReferences()
	keepsIt := func(owner metav1.OwnerReference) bool {
		return !r.history.goneUIDs.Has(owner.UID) || r.orphaning.Has(owner.UID)
	}
	return len(owners) > 0 && !object.Deleting(obj) && !slices.ContainsFunc(owners, keepsIt)
}

// noteDeleteOptions remembers a delete that leaves what the object owns.
func (r *run) noteDeleteOptions(obj client.Object, opts []client.DeleteOption) {
	policy := (&client.DeleteOptions{}).ApplyOptions(opts).PropagationPolicy
	current := r.history.current[r.setup.identify(obj)]
	if current != nil && policy != nil && *policy == metav1.DeletePropagationOrphan {
		r.orphaning.Insert(current.GetUID())
	}
}
