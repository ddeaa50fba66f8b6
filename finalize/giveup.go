package finalize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
)

// The causes of giving up, as events and metrics name them.
const (
	causeRetain     = "retain"
	causeAbandon    = "abandon"
	causeDeadline   = "deadline"
	causeBestEffort = "best-effort"
	causeOrphan     = "orphan"
)

// allSteps stands for the whole plan, in the abandon annotation and in reports.
const allSteps = "all"

var errNoRecorder = errors.New("giving up must leave an event, and the controller has set neither Recorder nor EventsRecorder")

// leftover is a step that was given up.
type leftover struct{ step, cause string }

// orders say how far a cleanup may give up. The zero value says not at all.
type orders struct {
	skip  string   // The cause for running no step.
	all   string   // The cause for going past any step that is not done.
	steps []string // The folded names of those to go past.
}

// ordersOf reads the orders on obj.
func (k *keeper) ordersOf(ctx context.Context, obj client.Object) (o orders, err error) {
	annotations := obj.GetAnnotations()
	if text, ok := annotations[policyAnnotation]; ok {
		if o.skip, ok = parsePolicy(text); !ok || fold(text) == "" {
			return orders{}, badValue(policyAnnotation, text, `"retain" or "delete"`)
		}
	}
	if k.deletionPolicy != nil {
		text := k.deletionPolicy(obj)
		skip, ok := parsePolicy(text)
		if !ok {
			return orders{}, fmt.Errorf(`the deletion policy is %.80q: want "retain" or "delete"`, text)
		}
		o.skip = cmp.Or(o.skip, skip)
	}
	if k.deadline > 0 && object.Deleting(obj) && clock.Now(ctx).Sub(obj.GetDeletionTimestamp().Time) >= k.deadline {
		o.all = causeDeadline
	}
	if text, ok := annotations[abandonAnnotation]; ok {
		for name := range strings.SplitSeq(text, ",") {
			if name = fold(name); name == allSteps {
				o.all = causeAbandon
			} else if name != "" {
				o.steps = append(o.steps, name)
			}
		}
		if o.all != causeAbandon && o.steps == nil {
			return orders{}, badValue(abandonAnnotation, text, `"all" or names of steps`)
		}
	}
	if (o.skip != "" || o.all != "" || o.steps != nil) && !k.recorder.IsSet() {
		return orders{}, errNoRecorder
	}
	return o, nil
}

func parsePolicy(text string) (skip string, ok bool) {
	if fold(text) == causeRetain {
		return causeRetain, true
	}
	return "", fold(text) == "delete" || fold(text) == ""
}

// under adds the orders of a related object. Its step names are about its own plan.
func (o orders) under(other orders) orders {
	return orders{cmp.Or(o.skip, other.skip), cmp.Or(o.all, other.all), o.steps}
}

// check returns an error if the orders name a step that the plan lacks.
func (o orders) check(steps []Step) error {
	var known []string
	for _, s := range flatten(steps) {
		known = append(known, fold(s.Name))
	}
	for _, name := range o.steps {
		if !slices.Contains(known, name) {
			return fmt.Errorf("the annotation %s names %.80q: want %q or one of %q", abandonAnnotation, name, allSteps, known)
		}
	}
	return nil
}

// excuse returns the cause for going past a step that is not done, if there is one.
func (o orders) excuse(step string) string {
	if slices.Contains(o.steps, fold(step)) {
		return causeAbandon
	}
	return o.all
}

// announce leaves an event, a log line and a metric. It comes before the
// release, after which there may be no second chance.
func (k *keeper) announce(ctx context.Context, obj client.Object, left []leftover) {
	if len(left) == 0 {
		return
	}
	items := make([]string, len(left))
	for i, l := range left {
		items[i] = fmt.Sprintf("%s (%s)", l.step, l.cause)
	}
	message := "left behind: " + strings.Join(items, ", ")
	if record, _ := readIntent(obj); record.Token != "" {
		message = report.Cut(message, report.MaxMessage-100) + "; ownership token " + record.Token
	}
	if !deletions.announces(ctx, k, obj, message) {
		return
	}
	k.recorder.Event(obj, corev1.EventTypeWarning, "ResourcesAbandoned", "Delete", message)
	log.FromContext(ctx).Info("Giving up on resources", "name", obj.GetName(), "left", items)
	for _, l := range left {
		abandoned.WithLabelValues(k.kind.Kind, l.step, l.cause).Inc()
	}
}
