package terminal

import (
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"strings"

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
// The text of cause becomes the condition's message, cut to 1024 bytes. Where
// cause is or wraps an error that the Handler's Classifier knows, that error
// is given by its summary, to keep request IDs and secrets out.
func Error(reason string, cause error) error {
	if cause == nil {
		cause = errors.New("no retry changes this state")
	}
	if err := validate(ConditionReady, reason); err != nil {
		return fmt.Errorf("terminal: %w (declaring: %w)", err, cause)
	}
	return &declared.State{Reason: reason, Cause: cause}
}

// messageOf is the part of the cause that is fit to publish.
func messageOf(d *declared.State, c errclass.Classifier) string {
	text, summary := fmt.Sprint(d.Cause), c.Summary(d.Cause)
	if _, hasURL := errtree.Find[*url.Error](d.Cause); hasURL || summary != errclass.Unknown.String() {
		// Keep only the words that the caller put in front, with fmt.Errorf.
		own, ok := strings.CutSuffix(text, fmt.Sprint(errors.Unwrap(d.Cause)))
		if !ok || reflect.TypeOf(d.Cause) != reflect.TypeOf(fmt.Errorf("%w", d)) {
			own = ""
		}
		text = own + summary
	}
	return report.Cut(text, report.MaxMessage)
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
