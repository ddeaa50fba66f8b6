package pause

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/object"
)

// State says what may be done to an object. The zero value allows nothing.
type State int

const (
	// Unknown means that the check failed.
	Unknown State = iota
	// Active allows everything.
	Active
	// Paused means the cluster.x-k8s.io/paused annotation, whatever its value.
	Paused
	// ClusterPaused means the Cluster's spec.paused or, for IPAM objects
	// alone, the paused annotation on the Cluster.
	ClusterPaused
	// Moving means that clusterctl move is deleting this copy of the object.
	// Its resources belong to the other copy.
	Moving
	// External means the cluster.x-k8s.io/managed-by annotation.
	// Write nothing to such an object.
	External
	// ClusterMissing means that the Cluster is named but does not exist.
	// It allows cleanup.
	ClusterMissing
	// ClusterAwaited is ClusterMissing under [Config.RequireCluster].
	// It allows nothing.
	ClusterAwaited
	// Suspended means that [Config.Rule] allows nothing.
	Suspended
	// ProvisioningSuspended means that it allows only cleanup.
	ProvisioningSuspended
	// CleanupSuspended means that it allows only provisioning.
	CleanupSuspended
)

// CanProvision reports whether resources may be created or changed.
func (s State) CanProvision() bool { return s == Active || s == CleanupSuspended }

// CanCleanUp reports whether resources may be deleted.
func (s State) CanCleanUp() bool {
	return s == Active || s == ClusterMissing || s == ProvisioningSuspended
}

// String gives the cause of the state, in words fit for a condition.
func (s State) String() string {
	switch s {
	case Active:
		return "not paused"
	case Paused:
		return "the " + capi.PausedAnnotation + " annotation is set"
	case ClusterPaused:
		return "the Cluster is paused"
	case Moving:
		return "clusterctl move is moving the object"
	case External:
		return "the " + capi.ManagedByAnnotation + " annotation is set"
	case ClusterMissing, ClusterAwaited:
		return "the Cluster does not exist"
	case Suspended, ProvisioningSuspended, CleanupSuspended:
		return "the object's own settings suspend it"
	default:
		return "the pause state is not known"
	}
}

// Condition returns Cluster API's Paused condition for obj. There is none for Unknown and External.
func (s State) Condition(obj client.Object) (_ metav1.Condition, ok bool) {
	if s == Unknown || s == External || object.IsNil(obj) {
		return metav1.Condition{}, false
	}
	c := metav1.Condition{Type: ConditionPaused, Status: metav1.ConditionFalse, Reason: ReasonNotPaused, ObservedGeneration: obj.GetGeneration()}
	held := !s.CanProvision()
	if object.Deleting(obj) {
		held = !s.CanCleanUp()
	}
	if held && s != ClusterMissing && s != ClusterAwaited {
		c.Status, c.Reason, c.Message = metav1.ConditionTrue, ReasonPaused, s.String()
		if object.Deleting(obj) {
			c.Message = "deletion is held: " + c.Message
		}
	}
	return c, true
}

// SetCondition sets that condition in memory, and reports whether that changed
// it. It does nothing for Unknown or External, or given nil.
func (s State) SetCondition(obj client.Object, conditions *[]metav1.Condition) bool {
	c, ok := s.Condition(obj)
	if !ok {
		return false
	}
	return meta.SetStatusCondition(conditions, c)
}
