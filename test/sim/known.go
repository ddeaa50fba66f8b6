package sim

import (
	"slices"

	"github.com/safedelete/safedelete/test/sim/internal/oracle"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// KnownFailure is a kind of failure that the library has. A test fails when its
// seed no longer does, so the list can only shrink.
type KnownFailure struct {
	Name string
	// Seed generates one, and Shrunk is what is left of its traits.
	Seed   uint64
	Shrunk string
	// Every failure of the kind has all the traits of Needs, and one of the Symptoms.
	Needs    []trait.Trait
	Symptoms []oracle.Symptom
}

// Covers reports whether a failure may be of this kind.
func (k KnownFailure) Covers(l Lifecycle, symptom oracle.Symptom) bool {
	return slices.Contains(k.Symptoms, symptom) && l.Traits.HasAll(k.Needs...)
}

func needs(traits ...trait.Trait) []trait.Trait { return traits }

func shows(symptoms ...oracle.Symptom) []oracle.Symptom { return symptoms }

var (
	hangs = shows(oracle.Stuck, oracle.Misleading)
)

// KnownFailures lists them.
var KnownFailures = []KnownFailure{
	{"extra-pass-creates-twice", 7980, "plan-from-status,creates-by-hand,lagging-reads", needs(trait.CreatesByHand, trait.LaggingReads), shows(oracle.WorseThanByHand)},
	{"alternating-errors-are-quiet", 22423, "errors", needs(trait.Errors), shows(oracle.HotLoop)},
	{"throttled-method-never-backs-off", 1865, "around,existing-method,cluster,plan-from-spec,shared-scope,own-condition,generation-filter,several-objects,lagging-reads,rate-limit,pause,cluster-pause,add-to-spec", needs(trait.ExistingMethod, trait.RateLimit), hangs},
	{"rebuilt-conditions-are-quiet", 5, "around,rebuilt-conditions", needs(trait.RebuiltConditions), shows(oracle.HotLoop)},
	{"own-condition-is-quiet", 288, "around,own-condition", needs(trait.OwnCondition), shows(oracle.HotLoop)},
	{"event-keeps-an-old-cause", 1827, "around,existing-method,no-conditions,hangs,missing-secret", needs(trait.NoConditions), shows(oracle.Misleading)},
	{"heartbeat-sets-the-pace", 4251, "attachment,heartbeat", needs(trait.Heartbeat), shows(oracle.HotLoop)},
}
