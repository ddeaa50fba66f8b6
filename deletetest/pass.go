package deletetest

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/deletetest/internal/cause"
	"github.com/safedelete/safedelete/deletetest/internal/timeline"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/internal/requeue"
)

// pass is one reconcile.
type pass struct {
	item queueItem
	id   identity

	// These say how the run stood when it began.
	firstLine, firstCandidate, progressAtStart int
	collectsFromStart                          bool // The schedule was used up.
	// These are as of its first call, before which it knows nothing.
	beganPaused, beganMoving, beganInDeletion bool

	calls             int
	calledCloud       bool
	kindsRead         sets.Set[schema.GroupVersionKind]
	readStale         bool // A cached read has missed a change.
	deletedSincePause bool
	err               error // What it returned.
}

// runPass calls a reconciler, and does what a controller does with the result.
func (r *run) runPass(item queueItem) {
	p := r.process
	current := r.beginPass(item)
	result, panicked, returnedInTime := r.callReconciler(current)
	if !returnedInTime {
		r.recordError(errCrashed)
		return
	}
	p.endPass(current)
	r.recordError(r.ctx.Err())

	switch err := current.err; {
	case p.crashed: // Nothing that the pass has done since counts, a panic included.
	case panicked != nil:
		r.reportViolation(symptom{problem: Panicked, subjects: sets.New(panicked.subject())}, "%s\n%s", panicked.value, panicked.stack)
	case errors.Is(err, reconcile.TerminalError(nil)):
		r.timeline.AddResult("returns a terminal error", err, "", timeline.Stack{})
	case err != nil:
		r.timeline.AddResult("returns an error", err, "", timeline.Stack{})
		p.requeueAt(item, r.clock.Now())
	case requeue.IsAsked(result):
		r.addToTimeline("  returns a requeue")
		p.requeueAt(item, r.clock.Now().Add(result.RequeueAfter))
	}
	if r.setup.server != nil { // Kubernetes' own controllers write too.
		r.trackAllChanges()
	}
	resources := r.cloudResources()
	if len(resources) > len(r.peak) {
		r.peak = resources
	}
	r.dropCandidatesOfRepeat(current, resources)
}

func (r *run) beginPass(item queueItem) *pass {
	current := &pass{
		item:              item,
		id:                identity{kind: r.process.controllers[item.controller].kind, key: item.request.NamespacedName},
		firstLine:         r.timeline.Len(),
		firstCandidate:    len(r.candidates),
		progressAtStart:   r.history.progress,
		collectsFromStart: len(r.pending) == 0,
		kindsRead:         sets.New[schema.GroupVersionKind](),
	}
	r.process.pass = current
	r.timeline.AddPass("reconcile "+current.id.String(), r.clock.Now().Sub(r.clock.start).Round(time.Second))
	return current
}

// endPass keeps the pass as the last of its object.
func (p *process) endPass(ended *pass) {
	p.pass = nil
	p.lastPasses = slices.DeleteFunc(p.lastPasses, func(last *pass) bool { return last.item == ended.item })
	p.lastPasses = append(p.lastPasses, ended)
}

// notePassCall is called for each call of the current pass, once others have done their part.
func (r *run) notePassCall(c call) {
	p := r.process.pass
	if p.calls == 0 {
		p.beganPaused, p.beganMoving = r.isPaused(p.id), r.actors.moveStarted()
		p.beganInDeletion = r.passIsInDeletion()
	}
	p.calls++
	if c.place != toCloud && !c.writes {
		p.kindsRead.Insert(c.kind)
	}
	if c.place == toCloud && !p.calledCloud {
		p.calledCloud = true
		r.churn()
	}
}

// passIsInDeletion reports whether any object was being deleted at the current pass's first call.
func (r *run) passIsInDeletion() bool {
	if p := r.process.pass; p.calls > 0 {
		return p.beganInDeletion
	}
	return slices.ContainsFunc(r.existingObjects(), object.Deleting)
}

// recovered is a reconciler's panic.
type recovered struct{ value, stack string }

func (p *recovered) subject() string {
	return cause.WithoutIDs(report.Cut(report.OneLine(p.value), 80))
}

// callReconciler leaves the reconciler's error in the pass.
func (r *run) callReconciler(current *pass) (result reconcile.Result, panicked *recovered, returnedInTime bool) {
	reconciler := r.process.controllers[current.item.controller].Reconciler
	ctx, cancel := context.WithCancel(r.process.passContext)
	defer cancel()
	watchdog := time.AfterFunc(r.setup.passTimeout, func() {
		r.hung.Store(true)
		r.finish(runResult{err: fmt.Errorf("the reconcile of %s did not return within PassTimeout (%v)", current.id, r.setup.passTimeout)})
	})
	var err error
	r.unlocked(func() {
		defer func() {
			if value := recover(); value != nil {
				panicked = &recovered{value: fmt.Sprint(value), stack: string(debug.Stack())}
			}
		}()
		result, err = reconciler.Reconcile(ctx, current.item.request)
	})
	current.err = err
	return result, panicked, watchdog.Stop()
}

// controllerContext has the virtual clock, and a logger that discards. That is
// not logr.Discard, which is the zero Logger: providers replace that with one that prints.
func (r *run) controllerContext() context.Context {
	return log.IntoContext(clock.With(r.ctx, r.clock), logr.New(log.NullLogSink{}))
}
