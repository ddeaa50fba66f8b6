package kube

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// collectAfter runs the garbage collector soon after a change that may give it work.
func (s *Server) collectAfter(change Change) {
	if change.Old != nil && change.New != nil && IsDeleting(change.Old) == IsDeleting(change.New) &&
		len(change.Old.GetOwnerReferences()) == len(change.New.GetOwnerReferences()) {
		return
	}
	delay := s.stage.Duration("collector", time.Millisecond, 500*time.Millisecond)
	s.stage.Go(func() {
		s.stage.Sleep(delay)
		s.collect()
	})
}

func (s *Server) collect() {
	objects := s.List("Cluster", "Network", "Machine")
	for _, obj := range objects {
		for _, ref := range obj.GetOwnerReferences() { // No object here has two.
			owner := s.Get(Key{Kind: ref.Kind, Namespace: obj.GetNamespace(), Name: ref.Name})
			isGone := owner == nil || owner.GetUID() != ref.UID
			if !IsDeleting(obj) && (isGone || waitsForDependents(owner)) {
				s.stage.Note(s.Name + ": the garbage collector deletes " + KeyOf(obj).String())
				s.Delete(KeyOf(obj), !isGone && ownsAny(obj, objects))
			}
		}
	}
	for _, obj := range objects {
		if waitsForDependents(obj) && !ownsAny(obj, objects) {
			s.Edit(KeyOf(obj), func(obj client.Object) { controllerutil.RemoveFinalizer(obj, metav1.FinalizerDeleteDependents) })
		}
	}
}

func waitsForDependents(obj client.Object) bool {
	return IsDeleting(obj) && controllerutil.ContainsFinalizer(obj, metav1.FinalizerDeleteDependents)
}

func ownsAny(owner client.Object, objects []client.Object) bool {
	return slices.ContainsFunc(objects, func(obj client.Object) bool { return metav1.IsControlledBy(obj, owner) })
}
