package annotation

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AllSteps stands for the whole plan, in the abandon annotation and in reports.
const AllSteps = "all"

// Policy is a deletion policy. The zero value is none.
type Policy string

// The policies.
const (
	Retain Policy = "retain"
	// Delete withdraws a Retain, and is no more than that: charts ship it.
	Delete Policy = "delete"
	// Destroy also ends the holds for a deletion that nobody may have meant.
	Destroy Policy = "destroy"
)

const wantPolicy = `"retain", "delete" or "destroy"`

// Policies are those of an object's annotation, and of its own field.
type Policies struct{ Annotation, Field Policy }

// ReadPolicies takes the text of the field, which may be empty.
func ReadPolicies(obj metav1.Object, field string) (Policies, error) {
	text, found := obj.GetAnnotations()[DeletionPolicyKey]
	byAnnotation, isValid := parsePolicy(text)
	if found && !isValid {
		return Policies{}, badValue(DeletionPolicyKey, text, wantPolicy)
	}
	byField, isValid := parsePolicy(field)
	if !isValid && strings.TrimSpace(field) != "" {
		return Policies{}, fmt.Errorf("the deletion policy is %.80q: want %s", field, wantPolicy)
	}
	return Policies{Annotation: byAnnotation, Field: byField}, nil
}

func parsePolicy(text string) (_ Policy, isValid bool) {
	for _, policy := range [...]Policy{Retain, Delete, Destroy} {
		if strings.EqualFold(strings.TrimSpace(text), string(policy)) {
			return policy, true
		}
	}
	return "", false
}

// Has reports whether either is the policy.
func (p Policies) Has(policy Policy) bool { return p.Annotation == policy || p.Field == policy }

// RetainedBy is where a retain has been seen. The zero value is nowhere.
type RetainedBy string

// The places.
const (
	ByAnnotation RetainedBy = "annotation"
	ByField      RetainedBy = "field"
)

// Noted returns what the record should have now. A field's standing "delete" does not withdraw the annotation.
func (p Policies) Noted(before RetainedBy) RetainedBy {
	switch {
	case p.Annotation == Retain, before == ByAnnotation && p.Annotation == "":
		return ByAnnotation
	case p.Field == Retain, before == ByField && p == Policies{}:
		return ByField
	}
	return ""
}

// HasVanished reports whether a retain that the record has is gone, and was not withdrawn.
func (p Policies) HasVanished(noted RetainedBy) bool { return p.Noted(noted) != "" && !p.Has(Retain) }

// Abandon is what an operator has given up on. The zero value is nothing.
type Abandon struct {
	All   bool
	Steps []string // Normalized.
}

// ReadAbandon reads obj's abandon annotation.
func ReadAbandon(obj metav1.Object) (Abandon, error) {
	text, found := obj.GetAnnotations()[AbandonKey]
	if !found {
		return Abandon{}, nil
	}
	var abandon Abandon
	for item := range strings.SplitSeq(text, ",") {
		name := Normalize(item)
		if name == AllSteps {
			abandon.All = true
		} else if name != "" {
			abandon.Steps = append(abandon.Steps, name)
		}
	}
	if !abandon.All && abandon.Steps == nil {
		return Abandon{}, badValue(AbandonKey, text, `"all" or names of steps`)
	}
	return abandon, nil
}
