package engine

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/safedelete/safedelete/finalize/internal/census"
	"github.com/safedelete/safedelete/finalize/internal/plan"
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
	pace pace
	// OrphanedAt is set by package siblings.
	OrphanedAt census.Moment
	// HasWaited says that a pass has ended in a wait. Package siblings clears it, once it has voided its own last looks.
	HasWaited bool
	// shownSlow has the steps that the condition has shown as slow.
	shownSlow []string
}

// CleanupMemory is the progress of one plan on one object.
type CleanupMemory struct {
	Inputs cleanupInputs
	steps  plan.Memory
	// refusals is how far the plan has got against the cloud's refusals.
	refusals throttle.History
	// refusal is set while the cleanup waits for its turn, and place from then until the cloud serves it.
	refusal *refusal
	place   *throttle.Caller
	// listedAt is when the Dependents steps last forgot what they wait for.
	listedAt time.Time
	// Quota is empty until it is known.
	Quota string
	// remaining has what each Dependents step waits for, by the step's name.
	remaining []*RemainingDependents
	// cleaned is the input of the last complete run of an around function, and cleanedBefore the last other one.
	cleaned, cleanedBefore plan.Digest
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
		m.refusal = nil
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

func (m *CleanupMemory) noteCleaned() {
	if m.cleaned != m.Inputs.Object {
		m.cleanedBefore, m.cleaned = m.cleaned, m.Inputs.Object
	}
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

// ForgetCleanup frees what is remembered of an object's cleanup.
func (e *Engine) ForgetCleanup(uid types.UID) {
	e.memory.Forget(uid)
	e.pausedInCleanup.Forget(uid)
	if e.AlsoForget != nil {
		e.AlsoForget(uid)
	}
}

// forget frees all that is remembered of an object that is gone or released.
func (e *Engine) forget(uid types.UID) {
	e.ForgetCleanup(uid)
	e.betweenWrites.Forget(uid)
	e.Records.Forget(uid)
	e.Conditions.given.Forget(uid)
}
