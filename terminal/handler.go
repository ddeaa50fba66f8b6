package terminal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/declared"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/internal/requeue"
	"github.com/safedelete/safedelete/retry"
)

// Config configures a [Handler]. Every field is optional.
type Config struct {
	// AlsoFalse names conditions to set to False along with Ready.
	AlsoFalse []string
	// Recheck is how often a terminal state is tested again, so that a false
	// one heals. Jitter adds up to 10%. Default: 10 minutes. If it is negative,
	// only a watch event starts another pass.
	Recheck time.Duration
	// Poll is the requeue delay for retry.Wait and InUse. Default: 5 seconds.
	Poll time.Duration
	// Classifier classifies errors. Default: the built-in rules.
	Classifier errclass.Classifier
	// Recorder or EventsRecorder, whichever your manager gives, gets one
	// Warning for each transition. Default: no events.
	Recorder       record.EventRecorder
	EventsRecorder events.EventRecorder
}

// Handler turns the error of a pass into conditions and a result. It is safe
// for concurrent use.
type Handler struct {
	cfg    Config
	falses []string
	// announced holds the reason of the latest events, by UID. The condition
	// alone is not enough: the next pass may read a cache that lacks it.
	announced *lru.Cache
}

// New returns a Handler, or an error that names what is wrong with cfg.
func New(cfg Config) (*Handler, error) {
	if cfg.Recheck > 0 && cfg.Recheck < time.Millisecond {
		return nil, fmt.Errorf("terminal: Recheck is %v: it needs a unit, as in 10*time.Minute", cfg.Recheck)
	}
	if cfg.Poll != 0 && cfg.Poll < time.Millisecond {
		return nil, fmt.Errorf("terminal: Poll is %v: it must not be negative, and needs a unit, as in 5*time.Second", cfg.Poll)
	}
	for _, conditionType := range cfg.AlsoFalse {
		if conditionType == ConditionTerminal {
			return nil, errors.New("terminal: AlsoFalse names Terminal, which the Handler sets to True")
		}
		if err := validate(conditionType, "Valid"); err != nil {
			return nil, fmt.Errorf("terminal: AlsoFalse: %w", err)
		}
	}
	return &Handler{cfg, append([]string{ConditionReady}, cfg.AlsoFalse...), lru.New(1024)}, nil
}

// Handle ends a pass. Call it with every result, nil included.
//
// If err holds an [Error], Handle sets Ready=False and Terminal=True with its
// reason, and returns the recheck and no error. Other errors joined with it
// are still retried. Otherwise Handle returns what retry.Result does, and
// removes the conditions that it set if err is nil or the spec has changed.
//
// On a deleting object nothing is terminal, so that deletion keeps going.
func (h *Handler) Handle(obj client.Object, conditions *[]metav1.Condition, err error) (reconcile.Result, error) {
	if object.IsNil(obj) || conditions == nil {
		return reconcile.Result{}, errors.Join(errors.New("terminal: the object or its conditions pointer is nil"), err)
	}
	policy := retry.Policy{Classifier: h.cfg.Classifier, Poll: h.cfg.Poll}
	state, rest := split(err)
	if state == nil || object.Deleting(obj) {
		old := meta.FindStatusCondition(*conditions, ConditionTerminal)
		if old != nil && (err == nil || old.ObservedGeneration != obj.GetGeneration()) {
			h.clear(conditions, old.Reason)
			h.announced.Remove(obj.GetUID())
		}
		result, err := policy.Result(err)
		if object.Deleting(obj) {
			err = requeue.Retried(err)
		}
		return result, err
	}
	h.set(obj, conditions, state)
	if others := errors.Join(rest...); others != nil && !requeue.IsTerminal(others) || h.cfg.Recheck < 0 {
		return policy.Result(others)
	}
	return reconcile.Result{RequeueAfter: wait.Jitter(cmp.Or(h.cfg.Recheck, 10*time.Minute), 0.1)}, nil
}

// HandleWith is [Handler.Handle] for a kind that has no []metav1.Condition, but
// legacy conditions or a failureReason. It calls set with the reason and the
// message of a terminal state, and with two empty strings if err is nil. Clear
// the fields then, unless they have a reason that you set elsewhere.
func (h *Handler) HandleWith(obj client.Object, set func(reason, message string), err error) (reconcile.Result, error) {
	if object.IsNil(obj) || set == nil {
		return reconcile.Result{}, errors.Join(errors.New("terminal: the object or the function is nil"), err)
	}
	var conditions []metav1.Condition
	result, resultErr := h.Handle(obj, &conditions, err)
	if state := meta.FindStatusCondition(conditions, ConditionTerminal); state != nil {
		set(state.Reason, state.Message)
	} else if err == nil {
		h.announced.Remove(obj.GetUID())
		set("", "")
	}
	return result, resultErr
}

func (h *Handler) set(obj client.Object, conditions *[]metav1.Condition, state *declared.State) {
	c := metav1.Condition{
		Type: ConditionTerminal, Status: metav1.ConditionTrue, ObservedGeneration: obj.GetGeneration(),
		Reason: state.Reason, Message: messageOf(state, h.cfg.Classifier),
	}
	switch old := meta.FindStatusCondition(*conditions, ConditionTerminal); {
	case old == nil || old.Reason != c.Reason:
		if last, _ := h.announced.Get(obj.GetUID()); last != c.Reason || obj.GetUID() == "" {
			h.announced.Add(obj.GetUID(), c.Reason)
			log.Log.Error(state.Cause, "Terminal state", "object", client.ObjectKeyFromObject(obj), "reason", c.Reason)
			report.Recorder{Core: h.cfg.Recorder, Events: h.cfg.EventsRecorder}.
				Event(obj, corev1.EventTypeWarning, c.Reason, "Reconcile", c.Message)
		}
	case old.ObservedGeneration == c.ObservedGeneration:
		c.Message = old.Message // A cause that varies must not cause a write on each pass.
	}
	meta.SetStatusCondition(conditions, c)
	for _, conditionType := range h.falses {
		c.Type, c.Status = conditionType, metav1.ConditionFalse
		meta.SetStatusCondition(conditions, c)
	}
}

// clear removes what set wrote, except where the caller has written over it.
func (h *Handler) clear(conditions *[]metav1.Condition, reason string) {
	*conditions = slices.DeleteFunc(*conditions, func(c metav1.Condition) bool {
		return c.Type == ConditionTerminal ||
			c.Status == metav1.ConditionFalse && c.Reason == reason && slices.Contains(h.falses, c.Type)
	})
}
