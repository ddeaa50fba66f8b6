// Package telemetry tells people about deletions, by metrics, events and log
// lines. It has the library's only global state, on which no decision depends.
package telemetry

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
)

// Reporter reports for one finalizer on one kind.
type Reporter struct {
	kind      schema.GroupKind
	finalizer string
	recorder  report.Recorder
}

// NewReporter returns a Reporter. The recorder may be unset.
func NewReporter(kind schema.GroupKind, finalizer string, recorder report.Recorder) *Reporter {
	return &Reporter{kind: kind, finalizer: finalizer, recorder: recorder}
}

// Wait is what a deletion waits for.
type Wait struct {
	Step, Reason, Message string
	// EventType is that of the event when the wait is news. Empty means no event.
	EventType string
	// Fleeting keeps the wait from replacing an earlier one in the metrics.
	Fleeting bool
}

// Held reports that the deletion of obj waits.
func (r *Reporter) Held(ctx context.Context, obj client.Object, wait Wait) {
	var isNews bool
	deletions.update(ctx, r, obj, func(d *trackedDeletion) {
		d.running = nil
		if d.gone || wait.Fleeting && d.reason != "" {
			return
		}
		if d.step != wait.Step || d.reason != wait.Reason {
			d.since = obj.GetDeletionTimestamp().Time
			d.step, d.reason, d.announcedAt = wait.Step, wait.Reason, time.Time{}
		}
		isNews = wait.EventType != "" && d.takeEvent(clock.Now(ctx), wait.Message)
	})
	if isNews {
		r.recorder.Event(obj, wait.EventType, wait.Reason, actionFor(wait.Step), wait.Message)
		log.FromContext(ctx).Info("Deletion is held", "reason", wait.Reason, "message", wait.Message)
	}
}

// actionFor names the step, since the events API takes two events of one reason and action for a repeat, and drops the second message.
func actionFor(step string) string {
	if step == "" {
		return "Delete"
	}
	return "Delete/" + step
}

// Warn is Notice for a Warning.
func (r *Reporter) Warn(ctx context.Context, obj client.Object, reason, message string) {
	r.Notice(ctx, obj, corev1.EventTypeWarning, reason, message)
}

// Notice leaves an event and a log line, unless the last one about obj had the same message. With no type, it does nothing.
func (r *Reporter) Notice(ctx context.Context, obj client.Object, eventType, reason, message string) {
	var isNews bool
	deletions.update(ctx, r, obj, func(d *trackedDeletion) {
		isNews = eventType != "" && d.warned != message && d.events.Take(clock.Now(ctx), eventsOfAnObject)
		if isNews {
			d.warned = message
		}
	})
	if isNews {
		r.recorder.Event(obj, eventType, reason, "Reconcile", message)
		log.FromContext(ctx).Info("The object waits", "reason", reason, "message", message)
	}
}

// Interject is Notice in the middle of a deletion's pass, after which Held says again what the object waits for.
func (r *Reporter) Interject(ctx context.Context, obj client.Object, reason, message string) {
	r.Notice(ctx, obj, corev1.EventTypeNormal, reason, message)
	deletions.update(ctx, r, obj, func(d *trackedDeletion) { d.announcedAt = time.Time{} })
}

// NoteUnfinished keeps the names of the steps that are not done, in case someone removes the finalizer.
func (r *Reporter) NoteUnfinished(ctx context.Context, obj client.Object, steps []string) {
	deletions.update(ctx, r, obj, func(d *trackedDeletion) { d.unfinished = ptr.To(strings.Join(steps, ",")) })
}

// Unfinished returns what NoteUnfinished was last told about obj.
func (r *Reporter) Unfinished(obj client.Object) (steps []string, known bool) {
	deletions.mu.Lock()
	defer deletions.mu.Unlock()
	d := deletions.entries[keyOf(r, obj)]
	if d == nil || d.uid != obj.GetUID() || d.unfinished == nil {
		return nil, false
	}
	return strings.FieldsFunc(*d.unfinished, func(r rune) bool { return r == ',' }), true
}

// StillRunning shows a slow step in the metrics until the pass ends, unless they name it already.
func (r *Reporter) StillRunning(ctx context.Context, obj client.Object, wait Wait) {
	deletions.update(ctx, r, obj, func(d *trackedDeletion) {
		d.running = nil
		if !d.gone && (d.step != wait.Step || d.reason == "") {
			d.since = obj.GetDeletionTimestamp().Time
			d.running = &wait
		}
	})
}

// StepFailed counts a failed attempt at a step.
func (r *Reporter) StepFailed(step, class string) {
	stepFailures.WithLabelValues(r.kind.Kind, step, class).Inc()
}

// AbandonedStep is a step that was given up.
type AbandonedStep struct{ Step, Cause string }

// Abandoned leaves an event, a log line and a metric that name what is left
// behind, once however often the release is tried. The token may be empty.
func (r *Reporter) Abandoned(ctx context.Context, obj client.Object, steps []AbandonedStep, token string) {
	items := make([]string, len(steps))
	for i, s := range steps {
		items[i] = fmt.Sprintf("%s (%s)", s.Step, s.Cause)
	}
	message := "left behind: " + strings.Join(items, ", ")
	if token != "" {
		message = report.Cut(message, report.MaxMessage-200) + "; ownership token " + token + ", with which a new object takes them back, as its annotation safedelete/token"
	}

	var isNews bool
	deletions.update(ctx, r, obj, func(d *trackedDeletion) {
		isNews = d.abandoned != message
		d.abandoned = message
	})
	if !isNews {
		return
	}
	r.recorder.Event(r.pastTheSpamFilter(obj), corev1.EventTypeWarning, "ResourcesAbandoned", "Delete", message)
	log.FromContext(ctx).Info("Giving up on resources", "namespace", obj.GetNamespace(), "name", obj.GetName(), "left", items, "token", token)
	for _, s := range steps {
		abandonedSteps.WithLabelValues(r.kind.Kind, s.Step, s.Cause).Inc()
	}
}

// pastTheSpamFilter returns the object of an event that must not be lost. client-go drops those
// beyond 25 for one object, whoever has sent them, and takes another API version for another object.
func (r *Reporter) pastTheSpamFilter(obj client.Object) client.Object {
	if r.recorder.Core == nil {
		return obj
	}
	versionless := object.Copy(obj)
	versionless.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{Kind: r.kind.Kind})
	return versionless
}

// Released reports that we have removed the finalizer from obj.
func (r *Reporter) Released(ctx context.Context, obj client.Object) {
	log.FromContext(ctx).Info("Removed the finalizer", "finalizer", r.finalizer, "from", obj.GetName())
	r.Forget(obj)
	if object.Deleting(obj) {
		took := clock.Now(ctx).Sub(obj.GetDeletionTimestamp().Time)
		deletionDuration.WithLabelValues(r.kind.Kind).Observe(max(0, took.Seconds()))
	}
}

// Forget takes obj out of the metrics.
func (r *Reporter) Forget(obj client.Object) { deletions.forget(r, obj) }

// Removed is Forget for a watch, beside which a pass may still run for up to
// passTimeout and report obj again.
func (r *Reporter) Removed(obj client.Object, passTimeout time.Duration) {
	deletions.markGone(r, obj, passTimeout)
}
