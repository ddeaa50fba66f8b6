package engine

import (
	"errors"
	"fmt"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
)

// A deletion timestamp is usually an order to destroy. This file decides when it is not.

// doubts are the signs that nobody has meant an object's resources to go.
type doubts struct {
	// copied is set for an object that has another's record.
	copied error
	// deletedCRD is the kind whose CRD is being deleted, and crdsUnknown says why the look at them has failed.
	deletedCRD, crdsUnknown string
	// parentGone says what has become of the parent of a member that nobody has deleted.
	parentGone string
	// leftBehind says that the Cluster has vanished while it was paused.
	leftBehind     bool
	retainVanished bool
}

// decideIntent returns the policy under which a cleanup may run, or else holds the object.
// Giving up never destroys what a hold protects: it runs no step.
func decideIntent(object annotation.Identity, d doubts, orders plan.GiveUpPolicy) (plan.GiveUpPolicy, blocker.List) {
	reason, what := d.first()
	switch {
	case reason == "", orders.LeavesCloudUntouched():
		return orders, nil
	case orders.Destroy && d.copied == nil:
		return orders, nil
	case orders.AnyStepCause != "":
		orders.SkipAllCause = orders.AnyStepCause
		return orders, nil
	case d.copied != nil:
		return orders, blocker.Invalid(reason, d.copied)
	}
	return orders, blocker.WaitingFor(blocker.PausedPoll, reason, fmt.Sprintf(
		"%s, so nothing is deleted. To keep the resources, run: %s. To delete them, run that with destroy in place of retain",
		what, annotation.Command(object, annotation.DeletionPolicyKey, "retain")))
}

// first returns "" if there is no doubt.
func (d doubts) first() (reason, what string) {
	switch {
	case d.copied != nil:
		return blocker.ReasonInvalidValue, d.copied.Error()
	case d.deletedCRD == clusterKind.String():
		return blocker.ReasonCRDDeleted, "the CRD of " + d.deletedCRD + " is being deleted or is gone (a controller outside Cluster API must set IgnoreCluster)"
	case d.deletedCRD != "":
		return blocker.ReasonCRDDeleted, "the CRD of " + d.deletedCRD + " is being deleted or is gone, as in an uninstall"
	case d.leftBehind:
		return blocker.ReasonLeftBehind, "the Cluster has vanished while it was paused, as when clusterctl move leaves an object behind"
	case d.parentGone != "":
		return blocker.ReasonNoParent, d.parentGone
	case d.retainVanished:
		return blocker.ReasonRetainVanished, retainHasVanished
	case d.crdsUnknown != "":
		return blocker.ReasonAPIError, d.crdsUnknown
	}
	return "", ""
}

const retainHasVanished = "the deletion policy retain has been removed, as GitOps tools do, and not set to delete"

// asCopy returns nil unless the blockers say that an object is a copy.
func asCopy(unusable blocker.List) error {
	var copied annotation.CopyError
	if errors.As(unusable.Err(), &copied) {
		return copied
	}
	return nil
}
