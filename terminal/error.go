package terminal

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/declared"
	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/internal/report"
)

// Error declares a state that no retry changes. The reason is a condition
// reason in CamelCase; if the API server would reject it, the result is an
// ordinary error that says so.
//
// The condition does not quote the text of cause, which may hold a secret and
// goes to the log. It has the class and code, and what errclass.Explain has added.
func Error(reason string, cause error) error {
	if cause == nil {
		return Because(reason, "no retry changes this state")
	}
	if err := validate(ConditionReady, reason); err != nil {
		return fmt.Errorf("terminal: %w (declaring: %w)", err, cause)
	}
	return &declared.State{Reason: reason, Cause: cause}
}

// Because is [Error] for a state that you describe yourself. The message is published, up to 256 bytes.
func Because(reason, message string) error {
	return Error(reason, errclass.Verdict{Detail: message}.Mark(errors.New(message)))
}

// messageOf is the part of the cause that is fit to publish.
func messageOf(d *declared.State, c errclass.Classifier) string {
	if summary := c.Summary(d.Cause); summary != errclass.Unknown.String() {
		return summary
	}
	return report.SeeTheLog
}

// split returns the terminal state in err, if any, and the branches that
// declare none. Of several states it takes the first by reason, so that the
// order of a join changes nothing.
func split(err error) (state *declared.State, rest []error) {
	errtree.Walk(err, func(node error) bool {
		if d, ok := node.(*declared.State); ok {
			if state == nil || d.Reason < state.Reason {
				state = d
			}
			return false
		}
		_, leadsToOne := errtree.Find[*declared.State](node)
		if !leadsToOne {
			rest = append(rest, node)
		}
		return leadsToOne
	})
	return state, rest
}

// validate applies the API server's rules for a condition.
func validate(conditionType, reason string) error {
	return validation.ValidateCondition(metav1.Condition{
		Type: conditionType, Reason: reason, Status: metav1.ConditionFalse, LastTransitionTime: metav1.Now(),
	}, field.NewPath("condition")).ToAggregate()
}
