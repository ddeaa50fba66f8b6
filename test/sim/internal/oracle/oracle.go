// Package oracle judges a lifecycle by the library's promise alone. It sees what
// a person could: the stored objects, the events, the calls to the cloud, and
// what people meant. It imports nothing of the library.
//
// Its methods need the stage's lock.
package oracle

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/stage"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// Symptom is one way to break the promise.
type Symptom string

// The symptoms, by rule.
const (
	// 1. An object that is gone has left nothing, unless someone ordered that, and it was announced.
	Leak       Symptom = "leak"
	SharedLeak Symptom = "shared-leak"
	// 2. Nothing is deleted that is a stranger's, retained, paused, or whose owner nobody meant to delete.
	DeletedStrangers Symptom = "deleted-strangers"
	DeletedRetained  Symptom = "deleted-retained"
	DeletedPaused    Symptom = "deleted-paused"
	DeletedUnmeant   Symptom = "deleted-unmeant"
	// 3. Once the faults stop, each deletion ends in bounded time, or is held for a cause that a person must remove.
	Stuck Symptom = "stuck"
	// 4. A held object says what really blocks it.
	Misleading Symptom = "misleading"
	// 5. Cloud calls and writes per minute are bounded.
	HotLoop Symptom = "hot-loop"
	// 6. It never leaks where a plain hand-written loop over the same steps does not.
	WorseThanByHand Symptom = "worse-than-by-hand"
	// 7. A scan reports no resource that has a living owner, and each with a token that has outlived its owner.
	FalseReport Symptom = "false-report"
	Unreported  Symptom = "unreported"
	// No code of the simulation's controller panics, so the library has.
	Panic Symptom = "panic"
)

// Violation is a broken promise.
type Violation struct {
	Symptom Symptom
	Detail  string
}

// Oracle is one lifecycle's.
type Oracle struct {
	// Violation is the first, which ends the lifecycle.
	Violation *Violation

	stage *stage.Stage
	// deadline is the controller's own, after which it may give up.
	deadline time.Duration

	owners    map[string]*owner
	instances map[types.UID]*instance
	// inOrder has the instances by age.
	inOrder []*instance
	// users has the members that have provisioned each shared resource.
	users map[*cloud.Resource][]*owner
	// missed has the resources that came back in time for a cleanup to see them.
	missed map[*cloud.Resource]bool
	// unrecorded has those that the status did not name yet, when a replace and a restart took the record.
	unrecorded map[*cloud.Resource]bool
	rates      rates
	// reports has, for each scanner, the IDs that it has reported.
	reports map[trait.Trait]map[string]bool

	troubles   int
	quietSince time.Time
	// downtimes are when no process ran, or one was just starting.
	downtimes history
	// otherAccount is when the Secret named another account.
	otherAccount history
	cloud        *cloud.Cloud
}

// New returns an Oracle for a controller with the given deadline, if it has that trait.
func New(s *stage.Stage, deadline time.Duration) *Oracle {
	return &Oracle{
		stage: s, deadline: deadline,
		owners: map[string]*owner{}, instances: map[types.UID]*instance{},
		users: map[*cloud.Resource][]*owner{}, missed: map[*cloud.Resource]bool{}, unrecorded: map[*cloud.Resource]bool{},
		reports: map[trait.Trait]map[string]bool{},
	}
}

// Watch gives the Oracle the cloud whose witness it is.
func (o *Oracle) Watch(c *cloud.Cloud) { o.cloud = c }

// Panicked implements kube.Witness.
func (o *Oracle) Panicked(message string) { o.report(Panic, "%s", text(message)) }

func (o *Oracle) report(symptom Symptom, format string, args ...fmt.Stringer) {
	if o.Violation != nil {
		return
	}
	texts := make([]any, len(args))
	for i, arg := range args {
		texts[i] = arg.String()
	}
	o.Violation = &Violation{Symptom: symptom, Detail: fmt.Sprintf(format, texts...)}
	o.stage.Note("VIOLATION: " + o.Violation.Detail)
	o.stage.End()
}
