package terminal

import (
	"github.com/safedelete/safedelete/internal/declared"
	"github.com/safedelete/safedelete/internal/errtree"
)

// NeedsCreate tells "not created yet" from "was provisioned and is gone", so
// that a lost instance is never silently replaced. Give it the instance's ID,
// empty if there never was one, and the error from looking the instance up.
// Take the ID from the spec: clusterctl move drops the status.
//
//   - The lookup found it: false and nil.
//   - NotFound, with no ID: true and nil.
//   - NotFound, with an ID: an [Error] with the reason InstanceNotFound.
//   - Any other error, a Kubernetes NotFound included: that error.
//
// With package finalize, declare the resource instead, which also doubts a NotFound.
func (h *Handler) NeedsCreate(id string, lookup error) (bool, error) {
	switch {
	case !h.cfg.Classifier.IsNotFound(lookup) || errtree.FromKubernetes(lookup):
		return false, lookup
	case id == "":
		return true, nil
	}
	return false, declared.Lost(id, lookup)
}
