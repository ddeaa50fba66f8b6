package pause

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/object"
)

// Predicate passes creations, deletions, and updates that pause or unpause an
// object, change its link to a Cluster, give it an order such as retain, or wipe
// a finalizer or safedelete's record, as a replace does. None of that need raise the generation,
// so combine it with a generation filter:
//
//	predicate.Or(predicate.GenerationChangedPredicate{}, pause.Predicate())
func Predicate() predicate.Predicate {
	c := newChecker(Config{})
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld, e.ObjectNew
		if before == nil || after == nil || object.HasNewOrders(before, after) || hasLostFinalizer(before, after) {
			return true
		}
		for _, key := range [...]string{capi.PausedAnnotation, capi.ManagedByAnnotation, capi.MoveAnnotation} {
			if hasAnnotation(before, key) != hasAnnotation(after, key) {
				return true
			}
		}
		return c.specPaused(before) != c.specPaused(after) || c.clusterName(before) != c.clusterName(after)
	}}
}

// hasLostFinalizer leaves out those of a deleting object, which cannot be put back.
func hasLostFinalizer(before, after client.Object) bool {
	isLost := func(finalizer string) bool { return !slices.Contains(after.GetFinalizers(), finalizer) }
	return !object.Deleting(after) && slices.ContainsFunc(before.GetFinalizers(), isLost)
}
