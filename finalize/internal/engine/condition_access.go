package engine

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

// ConditionList is Config.Conditions, which may return nil.
type ConditionList func(client.Object) *[]metav1.Condition

// Get implements records.ConditionAccess.
func (list ConditionList) Get(obj client.Object, conditionType string) metav1.Condition {
	conditions := list(obj)
	if conditions == nil {
		return metav1.Condition{}
	}
	return ptr.Deref(meta.FindStatusCondition(*conditions, conditionType), metav1.Condition{})
}

// Set implements records.ConditionAccess.
func (list ConditionList) Set(obj client.Object, condition metav1.Condition) {
	meta.SetStatusCondition(list(obj), condition)
}

// Differs implements records.ConditionAccess.
func (list ConditionList) Differs(obj client.Object, condition metav1.Condition) bool {
	stored := list.Get(obj, condition.Type)
	stored.LastTransitionTime = condition.LastTransitionTime
	return list(obj) != nil && stored != condition
}

// MaxMessage is the limit of metav1.Condition.
func (ConditionList) MaxMessage() int { return 32768 }

// ConditionSetter is Config.SetCondition, for conditions of any Go type.
type ConditionSetter func(client.Object, metav1.Condition)

// Get implements records.ConditionAccess.
func (ConditionSetter) Get(obj client.Object, conditionType string) metav1.Condition {
	return StoredCondition(obj, conditionType)
}

// StoredCondition reads status.conditions, whose fields have the same names in every type.
func StoredCondition(obj client.Object, conditionType string) metav1.Condition {
	var content struct {
		Status struct{ Conditions []metav1.Condition }
	}
	data, _ := json.Marshal(obj)
	_ = json.Unmarshal(data, &content) // Conditions that cannot be read count as absent.
	return ptr.Deref(meta.FindStatusCondition(content.Status.Conditions, conditionType), metav1.Condition{})
}

// Set keeps the time of the last transition, unless the status changes.
func (setter ConditionSetter) Set(obj client.Object, condition metav1.Condition) {
	stored := setter.Get(obj, condition.Type)
	condition.LastTransitionTime = stored.LastTransitionTime
	if stored.Status != condition.Status {
		condition.LastTransitionTime = metav1.Now().Rfc3339Copy()
	}
	setter(obj, condition)
}

// Differs leaves out the time, which some setters renew whenever they are called.
func (setter ConditionSetter) Differs(obj client.Object, condition metav1.Condition) bool {
	changed := object.Copy(obj)
	setter.Set(changed, condition)
	before, after := setter.Get(obj, condition.Type), setter.Get(changed, condition.Type)
	if after.Type == "" { // The setter keeps it elsewhere, or not at all.
		return !equality.Semantic.DeepEqual(obj, changed)
	}
	after.LastTransitionTime = before.LastTransitionTime
	return before != after
}

// MaxMessage is the limit of Cluster API's v1beta1 conditions.
func (ConditionSetter) MaxMessage() int { return 10240 }
