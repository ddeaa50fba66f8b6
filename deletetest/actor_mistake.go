package deletetest

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/deletetest/internal/cause"
	"github.com/safedelete/safedelete/internal/object"
)

// Deletions that are no order to destroy anything. Each ends the run, since the objects may rightly be held.

const copySuffix = "-copy"

func (a *actors) isMistake() bool { return a.mustStay != nil }

// mayBeginMistake is true when the cloud has resources, and nothing else is going on.
func (r *run) mayBeginMistake() bool {
	a := &r.actors
	return !a.anyDeleted && !a.pauseStarted() && !a.interfering && len(r.cloudResources()) > 0
}

// hasCRD goes by the group, since Kubernetes' own have no dot or end in .k8s.io.
func hasCRD(kind schema.GroupVersionKind) bool {
	return strings.Contains(kind.Group, ".") && !strings.HasSuffix(kind.Group, ".k8s.io")
}

func (r *run) deleteCRD(label string) {
	kind := r.setup.kindOf(r.objectLabelled(label))
	r.actors.mustStay, r.actors.uninstalled = r.cloudResources(), kind.GroupKind()
	r.addToTimeline("an uninstall deletes the CRD of %s, and so every object of that kind", kind.Kind)
	for _, obj := range slices.Backward(r.existingObjects()) {
		if r.setup.kindOf(obj) == kind {
			r.deleteObject(obj)
		}
	}
}

// restoreCopy leaves out what the controllers have made, which they make again.
func (r *run) restoreCopy() {
	r.actors.mustStay = r.cloudResources()
	r.addToTimeline("a rehearsal restores the objects into another namespace")
	var copies []client.Object
	for _, obj := range slices.Backward(r.existingObjects()) {
		id := r.setup.identify(obj)
		if r.setup.originals[id] == nil || obj.GetNamespace() == "" {
			continue
		}
		copied := object.Copy(obj)
		copied.SetNamespace(obj.GetNamespace() + copySuffix)
		copied.SetUID("")
		copied.SetManagedFields(nil)
		copies = append(copies, copied)
		if slices.Contains(r.objectIDs, id) {
			r.actors.copies = append(r.actors.copies, r.setup.identify(copied))
		}
	}
	r.createOwnersFirst(copies)
}

func (r *run) deleteCopies() {
	for _, id := range r.actors.copies {
		if current := r.history.current[id]; current != nil {
			r.deleteByUser(current)
		}
	}
	r.actors.copies = nil
}

// checkNothingIsLost is called after each cloud call, and at the end.
func (r *run) checkNothingIsLost() {
	if !r.actors.isMistake() {
		return
	}
	lost := without(r.actors.mustStay, r.cloudResources())
	if len(lost) == 0 {
		return
	}
	found := symptom{problem: DeletedTooMuch, manner: "for a copy", subjects: cause.Excess(lost, nil)}
	why := "only a copy has been made and deleted"
	if !r.actors.uninstalled.Empty() {
		found.manner, why = "in an uninstall", "only the CRD has been deleted"
	}
	r.reportViolation(found, "%s, and the cloud has lost %q", why, lost)
}
