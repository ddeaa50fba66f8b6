package kube

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// note puts on the timeline what the controller has written, and that an object is gone.
// The world tells of its own writes.
func (s *Server) note(change Change) {
	name := s.Name + ": " + KeyOf(change.Last()).String()
	switch {
	case change.New == nil:
		s.stage.Note(name + " is gone")
	case !change.ByController:
	case !slices.Equal(change.Old.GetFinalizers(), change.New.GetFinalizers()):
		s.stage.Note(fmt.Sprint(name, " now has the finalizers ", change.New.GetFinalizers()))
	case Says(change.Old) != Says(change.New):
		s.stage.Note(name + " says: " + Says(change.New))
	case !maps.Equal(change.Old.GetAnnotations(), change.New.GetAnnotations()):
		s.stage.Note(name + " gets new annotations")
	default:
		s.stage.Note(name + " gets a new status")
	}
}

// Says returns the reason and message of the Deleting condition, or "" if there is none.
func Says(obj client.Object) string {
	condition := meta.FindStatusCondition(Content(obj).Status.Conditions, "Deleting")
	if condition == nil {
		return ""
	}
	return condition.Reason + ": " + condition.Message
}
