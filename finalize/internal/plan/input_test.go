package plan_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

func TestInput(t *testing.T) {
	type widget = testkind.Widget
	clearAll := plan.InputRules{Clear: func(obj plan.Object) {
		w := obj.(*widget)
		w.Spec.Value, w.Annotations = "", nil
	}}
	annotate := func(key string) func(*widget) { return func(w *widget) { w.Annotations = map[string]string{key: "x"} } }
	reword := func(w *widget) {
		w.Status.Conditions[0].Message, w.Status.Conditions[0].LastTransitionTime = "x", metav1.Now()
	}
	for name, tt := range map[string]struct {
		rules   plan.InputRules
		change  func(*widget)
		changed []string
	}{
		"bookkeeping":  {change: func(w *widget) { w.Finalizers, w.ResourceVersion, w.Kind = []string{"a"}, "2", "Widget" }},
		"our progress": {change: annotate("safedelete/progress")},
		"our record":   {change: annotate("safedelete/record")},
		"our conditions": {change: func(w *widget) {
			w.Status.Conditions = append([]metav1.Condition{{Type: "Deleting"}, {Type: "Paused"}}, w.Status.Conditions...)
		}},
		"a condition's text":   {change: reword},
		"a condition's reason": {change: func(w *widget) { w.Status.Conditions[0].Reason = "x" }, changed: []string{"status.conditions.Ready.reason"}},
		"an ID and a label": {
			change:  func(w *widget) { w.Status.ID, w.Labels = "i-1", map[string]string{"a": "b"} },
			changed: []string{"metadata.labels.a", "status.id"},
		},
		"a cleared field":           {rules: clearAll, change: func(w *widget) { w.Spec.Value, w.Generation = "x", 2 }},
		"a cleared annotation":      {rules: clearAll, change: annotate("heartbeat")},
		"an order is never cleared": {rules: clearAll, change: annotate("safedelete/abandon"), changed: []string{"metadata.annotations.safedelete/abandon"}},
	} {
		before := &widget{Status: testkind.Status{Conditions: []metav1.Condition{{Type: "Ready"}}}}
		after := object.Copy(before)
		tt.change(after)
		testenv.Equal(t, name, tt.changed, tt.rules.ChangedPaths(before, after))
		testenv.Equal(t, name+" is the same", tt.changed == nil, tt.rules.Same(before, after))
	}
}
