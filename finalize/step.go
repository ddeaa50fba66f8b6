package finalize

import (
	"context"
	"time"

	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/finalize/internal/related"
)

// Step removes one resource. It is done when the cloud says that the resource is
// gone: Observe reports Absent or NotOurs or, with no Observe, Delete returns an
// error of class NotFound from a request that is no mere read. A nil from Delete means only that the cloud has
// accepted the request, so Delete is called again.
//
// A step must be idempotent, since the finalizer comes off only after one run of
// the whole plan from its first step. Steps may share variables, and a context stays good after its step.
//
// A NotFound from the Kubernetes API finishes no step, since it is usually about
// a Secret; see [NotFoundIsGone] and [Dependents]. Return retry.Wait to wait with
// a reason of your own. Every other error, and a panic, holds the object.
type Step struct {
	// Name appears in conditions, events and metric labels, so it should hold
	// no ID. It is unique in its plan, whatever the letter case, and has at
	// most 63 bytes and no comma. "all" is reserved.
	Name string
	// Delete asks for the resource to be removed.
	Delete func(ctx context.Context) error
	// Observe looks at the resource, before Delete and after it, and alone decides
	// whether the step is done. A NotFound counts as Absent. A step with Observe
	// alone waits for someone else to remove the resource. While it reports
	// Deleting, a poll may call it without the earlier steps.
	Observe func(ctx context.Context) (Presence, error)
	// Immediate declares that the resource is gone when Delete returns nil. It is
	// for a step with no Observe whose Delete succeeds for what is missing.
	Immediate bool
	// BestEffort gives up on the step if it fails, with a Warning event, and
	// goes on. If the cloud answers InUse or Throttled, it first waits for
	// Deadline, which is then 5 minutes by default. A delete that is under way
	// is waited for, unless Deadline is set.
	BestEffort bool
	// Deadline gives up on this step alone, with a Warning event, once it has
	// been blocked for so long. The time outlives a restart. Default: never.
	Deadline time.Duration
	// Once stores on the object that the step is done, and never runs it again.
	// It is for a step that a later one makes impossible, such as draining a
	// server that is then deleted.
	Once bool

	chains      [][]Step // Of Independent.
	readyMade   related.Step
	each        []plan.Item
	declared    func(engine.Target) plan.Step
	onlySuccess bool // Of Func.
}

// Presence is what [Step.Observe] sees.
type Presence int

const (
	// Present means that the resource exists, so Delete is called.
	Present Presence = iota
	// Deleting means that it is on its way out, so Delete is not repeated.
	Deleting
	// Absent means that it is gone.
	Absent
	// NotOurs means that it belongs to someone else, and is left alone.
	NotOurs
)

// Independent groups chains of steps that do not depend on each other. Each
// chain runs in order, and one that is blocked does not hold up the others.
// The steps after the group wait for all of it. Set fields on the steps, and not on the group.
func Independent(chains ...[]Step) Step {
	return Step{chains: append([][]Step{}, chains...)}
}
