package finalize

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/pause"
	"github.com/safedelete/safedelete/retry"
)

const (
	// pausedPoll is a safety net for controllers that do not watch for unpausing.
	pausedPoll = time.Minute
	// soon gives the cache time to see a write.
	soon = 500 * time.Millisecond
)

var errNilObject = errors.New("the object is nil")

// Outcome is what a pass decided. The zero value does not proceed.
type Outcome struct {
	proceed, released bool
	reason, step      string
	message           string
	result            reconcile.Result
	err               error
}

// Proceed reports whether the caller may provision. If not, it should return
// [Outcome.Result].
func (o Outcome) Proceed() bool { return o.proceed }

// Released reports that the deletion no longer waits for this finalizer. The
// object may be gone, so saving it may fail.
func (o Outcome) Released() bool { return o.released }

// Result is what Reconcile should return: a delay or an error, never both.
// The error is never a reconcile.TerminalError.
func (o Outcome) Result() (reconcile.Result, error) { return o.result, o.err }

// Reason says in one CamelCase word why the pass ended. It is empty if the
// pass proceeds.
func (o Outcome) Reason() string { return o.reason }

// Message names the step and what blocks it. It has at most 1024 bytes, holds
// no text from an SDK's error, and stays the same while the cause does.
func (o Outcome) Message() string { return o.message }

// SetCondition sets the Deleting condition in memory if obj is deleting and held,
// and reports whether that changed it. It is for callers that leave
// [Config.Conditions] unset and save the status themselves.
func (o Outcome) SetCondition(obj client.Object, conditions *[]metav1.Condition) bool {
	return !o.released && o.record(obj, conditions)
}

func (o Outcome) record(obj client.Object, conditions *[]metav1.Condition) bool {
	// A pass that merely goes round again leaves the last real blocker in place.
	if object.IsNil(obj) || conditions == nil || !object.Deleting(obj) || o.reason == "" || o.reason == reasonRequeued {
		return false
	}
	return meta.SetStatusCondition(conditions, metav1.Condition{
		Type: capi.DeletingCondition, Status: metav1.ConditionTrue, ObservedGeneration: obj.GetGeneration(),
		Reason: o.reason, Message: o.message,
	})
}

func released() Outcome {
	return Outcome{released: true, reason: reasonCompleted, message: "the cleanup is complete"}
}

// held is the outcome of a pass that stopped short. It always requeues: when
// a server has said, or else by an error, or else when the first wait is over.
func (k *keeper) held(ctx context.Context, blockers ...blocker) Outcome {
	var (
		messages []string
		failures []error
		soonest  = time.Duration(math.MaxInt64)
		earliest time.Duration // That servers allow.
		backOff  bool
	)
	for _, b := range blockers {
		result, err := k.policy.Result(b.err)
		switch class := k.policy.Classifier.Of(b.err); {
		case err != nil:
			backOff = true
		case class == errclass.Throttled, class == errclass.Transient:
			earliest = max(earliest, result.RequeueAfter)
		default:
			soonest = min(soonest, result.RequeueAfter)
		}
		if _, waits := waitsFor(b.err); !waits || err != nil {
			failures = append(failures, b.err)
		}
		messages = append(messages, b.message)
	}
	lead := slices.MinFunc(blockers, byUrgency)
	out := Outcome{reason: lead.reason, step: lead.step, message: report.Cut(report.Some(messages, "; "), report.MaxMessage)}
	if backOff && earliest == 0 {
		out.err = seal(k.policy.Classifier, failures...)
		return out
	}
	out.result.RequeueAfter = cmp.Or(earliest, soonest)
	if failures != nil { // No error is returned, so nobody else logs these.
		log.FromContext(ctx).Info("Trying again later", "after", out.result.RequeueAfter, "cause", seal(k.policy.Classifier, failures...).Error())
	}
	return out
}

// failed is the outcome of a failed request to the API server.
func (k *keeper) failed(ctx context.Context, during string, err error) Outcome {
	if errors.Is(err, errGone) {
		return released()
	}
	return k.held(ctx, k.blocked(reasonAPIError, during, err))
}

// again is the outcome of a pass that ends only to start afresh.
func (k *keeper) again(ctx context.Context, why string) Outcome {
	return k.held(ctx, blocker{reason: reasonRequeued, message: why, err: retry.Wait(soon, why)})
}

func pausedBy(state pause.State) blocker {
	b := blocker{reason: reasonPaused, message: state.String(), err: retry.Wait(pausedPoll, state.String())}
	if state == pause.ClusterMissing || state == pause.ClusterAwaited {
		b.reason = reasonClusterMissing
	}
	return b
}
