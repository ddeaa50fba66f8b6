package finalize

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/throttle"
)

// forgetAfter frees the memory of an object that someone else has removed.
// A held object comes round sooner, even under the stock rate limiter.
const forgetAfter = 30 * time.Minute

// objectMemory is what the passes of one deletion leave for each other.
// Losing it costs time, never safety.
type objectMemory struct {
	own cleanupMemory
	// shared is for SharedByOrphan, on a member.
	shared *cleanupMemory
	// keyed is for SharedByKey, on a parent or an orphan.
	keyed map[string]*cleanupMemory
	// roster is for a parent.
	roster *roster
	// shownSlow has the steps that the condition has shown as slow.
	shownSlow []string
}

// cleanupMemory is the progress of one plan on one object.
type cleanupMemory struct {
	inputs cleanupInputs
	steps  plan.Memory
	// refusals is how far the plan has got against the cloud's refusals.
	refusals throttle.History
	// listedAt is when the Dependents steps last forgot what they wait for.
	listedAt time.Time
	// quota is empty until it is known.
	quota string
	// remaining has what each Dependents step waits for, by the step's name.
	remaining []*remainingDependents
	// churn is nil until a release has lost to one.
	churn *churn
}

// cleanupInputs are all that a plan is made from.
type cleanupInputs struct {
	object, parentSpec plan.Digest
	generation         int64
}

// startPass forgets what depends on the inputs, if those have changed. The IDs
// that are gone stay, or a heartbeat would keep a long list from ever ending.
func (m *cleanupMemory) startPass(now time.Time, inputs cleanupInputs) {
	if inputs.generation != m.inputs.generation || inputs.parentSpec != m.inputs.parentSpec {
		m.steps.VoidLastLook() // The same ID may be another resource in another region.
	}
	if inputs != m.inputs {
		m.steps.NoteNewInput()
		m.quota = ""
	}
	if inputs != m.inputs || now.Sub(m.listedAt) > plan.StaleAfter {
		m.remaining, m.listedAt = nil, now
	}
	m.inputs = inputs
}

// remainingFor returns the entry of a Dependents step, which it makes if need be.
func (m *cleanupMemory) remainingFor(step string) *remainingDependents {
	for _, remaining := range m.remaining {
		if remaining.step == step {
			return remaining
		}
	}
	remaining := &remainingDependents{step: step}
	m.remaining = append(m.remaining, remaining)
	return remaining
}

// withMemory runs a pass that sets out to release obj. It keeps the memory only if the object is still held.
func (e *engine) withMemory(ctx context.Context, obj client.Object, pass func(*objectMemory) blocker.List) blocker.List {
	remembered := e.memory.Take(clock.Now(ctx), obj.GetUID())
	blockers := pass(remembered)
	if blockers != nil && !blockers.IsGone() {
		e.memory.Put(clock.Now(ctx), obj.GetUID(), remembered)
	}
	return blockers
}

// forgetProgress drops what is stored about an earlier cleanup of an object
// that is about to be provisioned again. It reports whether it wrote to the object.
func (e *engine) forgetProgress(ctx context.Context, obj client.Object) (wrote bool, err error) {
	if _, found := obj.GetAnnotations()[annotation.ProgressKey]; !found {
		return false, nil
	}
	names := e.spec.finalizer.All()
	cleared := annotation.ClearProgress(object.Copy(obj), names)
	if !cleared {
		return false, nil
	}
	_, err = e.editRecords(ctx, obj, func(live client.Object) error {
		annotation.ClearProgress(live, names)
		return nil
	})
	return true, err
}

// progressNamesFor is where a member stores the progress of another plan than its own.
func (e *engine) progressNamesFor(otherPlan string) []string {
	names := e.spec.finalizer.All()
	for i := range names {
		names[i] += "#" + otherPlan
	}
	return names
}
