// Package report makes text fit for conditions and events.
package report

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/tools/record"
)

// MaxMessage is the API server's limit, in bytes, on the note of an event.
// Conditions allow more, but share their text with events.
const MaxMessage = 1024

// SeeTheLog stands for an error that has no class, and no text that is safe to publish.
const SeeTheLog = "it failed; the controller's log has the error"

// Cut returns s as valid UTF-8 of at most limit bytes.
func Cut(s string, limit int) string {
	const ellipsis = "..."
	if s = strings.ToValidUTF8(s, "?"); len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit-len(ellipsis)], "") + ellipsis
}

// OneLine puts a single space for each run of white space, and trims the ends.
func OneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

// Few is how many items a message names.
const Few = 5

// JoinFirst joins the first few items and counts the rest.
func JoinFirst(items []string, separator string) string {
	if len(items) <= Few {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:Few], separator), separator, len(items)-Few)
}

// Recorder sends events to whichever of client-go's two recorders is set.
type Recorder struct {
	Core   record.EventRecorder
	Events events.EventRecorder
}

// Manager is a manager of controller-runtime, which this package need not import.
type Manager interface{ GetScheme() *runtime.Scheme }

// RecorderOf returns the one kind of recorder that every supported version of a manager has,
// or nil. That kind is deprecated, so the library must still build once it is gone.
func RecorderOf(mgr Manager, name string) record.EventRecorder {
	provider, ok := mgr.(interface {
		GetEventRecorderFor(string) record.EventRecorder
	})
	if !ok {
		return nil
	}
	return provider.GetEventRecorderFor(name)
}

// Event records one event.
func (r Recorder) Event(obj runtime.Object, eventType, reason, action, message string) {
	const maxReason = 128
	reason, message = Cut(reason, maxReason), Cut(message, MaxMessage)
	switch {
	case r.Events != nil:
		r.Events.Eventf(obj, nil, eventType, reason, action, "%s", message)
	case r.Core != nil:
		r.Core.Event(obj, eventType, reason, message)
	}
}
