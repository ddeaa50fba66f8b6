package engine

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/throttle"
)

// ForgetAfter frees the memory of an object that someone else has removed.
// A held object comes round sooner, even under the stock rate limiter.
const ForgetAfter = 30 * time.Minute

// Memory is what the passes of one deletion leave for each other.
// Losing it costs time, never safety.
type Memory struct {
	Own  CleanupMemory
	crds crdFinding
	// shownSlow has the steps that the condition has shown as slow.
	shownSlow []string
}

// CleanupMemory is the progress of one plan on one object.
type CleanupMemory struct {
	Inputs cleanupInputs
	steps  plan.Memory
	// refusals is how far the plan has got against the cloud's refusals.
	refusals throttle.History
	// listedAt is when the Dependents steps last forgot what they wait for.
	listedAt time.Time
	// Quota is empty until it is known.
	Quota string
	// remaining has what each Dependents step waits for, by the step's name.
	remaining []*RemainingDependents
	// churn is nil until a release has lost to another writer's change.
	churn *churn
}

// cleanupInputs are all that a plan is made from.
type cleanupInputs struct {
	Object, parentSpec plan.Digest
	generation         int64
}

// startPass forgets what depends on the inputs, if those have changed. The IDs
// that are gone stay, or a heartbeat would keep a long list from ever ending.
func (m *CleanupMemory) startPass(now time.Time, inputs cleanupInputs) {
	if inputs.generation != m.Inputs.generation || inputs.parentSpec != m.Inputs.parentSpec {
		m.steps.VoidLastLook() // The same ID may be another resource in another region.
	}
	if inputs != m.Inputs {
		m.steps.NoteNewInput()
		m.Quota = ""
	}
	if inputs != m.Inputs || now.Sub(m.listedAt) > plan.StaleAfter {
		m.remaining, m.listedAt = nil, now
	}
	m.Inputs = inputs
}

// VoidLastLook makes the release wait for another look at each ID.
func (m *CleanupMemory) VoidLastLook() { m.steps.VoidLastLook() }

// remainingFor returns the entry of a Dependents step, which it makes if need be.
func (m *CleanupMemory) remainingFor(step string) *RemainingDependents {
	for _, remaining := range m.remaining {
		if remaining.step == step {
			return remaining
		}
	}
	remaining := &RemainingDependents{step: step}
	m.remaining = append(m.remaining, remaining)
	return remaining
}

// DeletionPass runs a pass that sets out to release obj. It keeps the memory only
// if the object is still blocked, and ends the contexts of the author's calls.
func (e *Engine) DeletionPass(ctx context.Context, obj client.Object, pass func(context.Context, *Memory) blocker.List) blocker.List {
	ctx, endPass := context.WithCancel(ctx)
	defer endPass()
	remembered := e.memory.Take(clock.Now(ctx), obj.GetUID())
	blockers := pass(ctx, remembered)
	if blockers != nil && !blockers.IsGone() {
		e.memory.Put(clock.Now(ctx), obj.GetUID(), remembered)
	}
	return blockers
}

// ForgetCleanup frees what is remembered of an object's cleanup.
func (e *Engine) ForgetCleanup(uid types.UID) {
	e.memory.Forget(uid)
	e.pausedInCleanup.Forget(uid)
	if e.AlsoForget != nil {
		e.AlsoForget(uid)
	}
}
