package deletetest

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/safedelete/safedelete/deletetest/internal/cause"
	"github.com/safedelete/safedelete/internal/object"
)

// spared is what the deletion of one object must leave alone.
type spared struct {
	deleted identity
	others  []identity
	// resources are those of a run that never had the deleted object.
	resources []string
	// missing are those that the cloud lacked even before.
	missing sets.Set[string]
}

func (r *run) sparedByDeleting(id identity) *spared {
	s := &spared{deleted: id, resources: r.references.without[id]}
	s.missing = cause.Excess(s.resources, r.cloudResources())
	for _, obj := range r.setup.allObjectsWithout(id) {
		s.others = append(s.others, r.setup.identify(obj))
	}
	return s
}

// checkSpared holds for as long as none of the other objects is deleted.
func (r *run) checkSpared() {
	s := r.actors.spared
	if s == nil {
		return
	}
	isLeaving := func(id identity) bool { return r.history.current[id] == nil || object.Deleting(r.history.current[id]) }
	if slices.ContainsFunc(s.others, isLeaving) {
		r.actors.spared = nil
		return
	}
	left := r.cloudResources()
	lost := cause.Excess(s.resources, left).Difference(s.missing)
	// Names alone prove nothing, since they may be handed out in turn.
	if len(lost) > 0 && len(left) < len(s.resources) {
		r.reportViolation(symptom{problem: DeletedTooMuch, subjects: lost},
			"only %s was deleted, and the cloud has lost %q, which the other objects need", s.deleted, sets.List(lost))
	}
}
