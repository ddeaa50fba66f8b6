package deletetest

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/safedelete/safedelete/deletetest/internal/timeline"
	"github.com/safedelete/safedelete/errclass"
)

var (
	errCloud     = errors.New("deletetest: injected failure")
	errAPI       = apierrors.NewServiceUnavailable("deletetest: injected failure")
	errCrashed   = errors.New("deletetest: the process has crashed")
	errThrottled = errclass.Mark(errors.New("deletetest: over the quota"), errclass.Throttled)
)

// faultNotes end the timeline's line for a call that was made.
var faultNotes = map[Fault]string{
	CrashAfter:   ", then a CRASH",
	StaleRestart: ", then a CRASH",
	LoseReply:    ", but the REPLY IS LOST",
	Stale:        ", STALE",
	VeryStale:    ", VERY STALE",
}

// intercept makes a call, with the faults that the schedule has for it. Do is
// given the call's own fault, so that a cached read knows to be stale.
func (r *run) intercept(ctx context.Context, c call, do func(Fault) error) error {
	if r.hung.Load() {
		return errCrashed
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.process
	if p != nil && p.crashed {
		return errCrashed
	}
	if p == nil || p.pass == nil || isOfASource(ctx) { // A constructor, a mapper or a source is calling.
		err := do(noFault)
		c.runAfterCall()
		return err
	}

	r.learnKind(c)
	fault := r.injectAt(c)
	if p.crashed { // Under another worker.
		return errCrashed
	}
	r.notePassCall(c)
	var stack timeline.Stack
	if r.keepsStacks {
		stack = timeline.Capture(c.place == toCloud)
	}
	switch {
	case fault == CrashBefore:
		r.timeline.AddResult("CRASH before "+c.shown, nil, "", stack)
		p.crash()
		return errCrashed
	case fault == Fail:
		r.timeline.AddResult(c.shown, nil, ": FAILS", stack)
		return c.failure()
	case c.place == toCloud && r.isOverQuota():
		r.timeline.AddResult(c.shown, nil, ": THROTTLED", stack)
		return errThrottled
	}

	err := do(fault)
	r.timeline.AddResult(c.shown, err, faultNotes[fault], stack)
	if c.place == toCloud {
		r.checkCloudCall(c)
	}
	c.runAfterCall()

	switch fault {
	case CrashAfter, StaleRestart:
		p.restartsStale = fault == StaleRestart
		p.crash()
		return errCrashed
	case LoseReply:
		return c.failure()
	default:
		return err
	}
}
