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
	leaks = shows(oracle.Leak, oracle.SharedLeak)
	hangs = shows(oracle.Stuck, oracle.Misleading)
)

// KnownFailures lists them.
var KnownFailures = []KnownFailure{
	{"extra-pass-creates-twice", 7980, "plan-from-status,creates-by-hand,lagging-reads", needs(trait.CreatesByHand, trait.LaggingReads), shows(oracle.WorseThanByHand)},
	{"forced-removal-in-the-first-pass", 14776, "siblings,creates-by-hand,same-pass,forced-removal", needs(trait.ForcedRemoval), leaks},
	{"restored-paused-user", 19619, "hold,cluster,move,delete-namespace", needs(trait.Hold, trait.Move), hangs},
	{"alternating-errors-are-quiet", 22423, "errors", needs(trait.Errors), shows(oracle.HotLoop)},
	{"retain-in-a-pass", 2008, "rate-limit,retain", needs(trait.Retain), shows(oracle.DeletedRetained)},
	{"abandon-overrules-a-restore", 88690, "siblings,restore,restored-with-old-owners,abandon", needs(trait.StaleOwners, trait.Abandon), shows(oracle.DeletedUnmeant)},
	{"crd-deletion-holds", 94, "delete-crd", needs(trait.DeleteCRD), shows(oracle.DeletedUnmeant)},
	{"left-behind-by-move", 193, "cluster,move,left-behind", needs(trait.LeftBehind), shows(oracle.DeletedUnmeant, oracle.DeletedRetained, oracle.DeletedPaused)},
	{"mistyped-parent-keeps-resources", 48, "siblings,label-link,mistyped-parent", needs(trait.MistypedParent), shows(oracle.DeletedUnmeant, oracle.DeletedPaused)},
	{"members-restored-first", 4703, "siblings,label-link,restore,members-first", needs(trait.MembersFirst), shows(oracle.DeletedUnmeant)},
	{"retained-copy-holds-parent", 3619, "siblings,copy,delete-parent", needs(trait.Copy, trait.Siblings), hangs},
	{"retain-stripped-then-pruned", 127, "retain,retain-stripped", needs(trait.RetainStripped), shows(oracle.DeletedRetained)},
	{"retained-member-keeps-shared", 4056, "siblings,several-objects,retain", needs(trait.Siblings), shows(oracle.DeletedRetained)},
	{"shared-key-dropped", 124, "siblings,shared-keys,change-key", needs(trait.ChangeKey), shows(oracle.SharedLeak)},
	{"restore-drops-owner-references", 4098, "siblings,shared-keys,restore,restored-without-owners", needs(trait.Siblings, trait.NoOwners), shows(oracle.Leak, oracle.SharedLeak, oracle.DeletedPaused, oracle.Stuck, oracle.Misleading)},
	{"secret-goes-before-parent", 5208, "siblings,hold,missing-secret", needs(trait.Siblings, trait.Hold), hangs},
	{"throttled-method-never-backs-off", 1865, "around,existing-method,cluster,plan-from-spec,shared-scope,own-condition,generation-filter,several-objects,lagging-reads,rate-limit,pause,cluster-pause,add-to-spec", needs(trait.ExistingMethod, trait.RateLimit), hangs},
	{"rebuilt-conditions-are-quiet", 5, "around,rebuilt-conditions", needs(trait.RebuiltConditions), shows(oracle.HotLoop)},
	{"own-condition-is-quiet", 288, "around,own-condition", needs(trait.OwnCondition), shows(oracle.HotLoop)},
	{"event-keeps-an-old-cause", 1827, "around,existing-method,no-conditions,hangs,missing-secret", needs(trait.NoConditions), shows(oracle.Misleading)},
	{"replaced-member", 2830, "siblings,shared-keys,replace,replace-drops-owners", needs(trait.Siblings, trait.ReplaceOwners), shows(oracle.Leak, oracle.SharedLeak, oracle.Stuck)},
	{"heartbeat-sets-the-pace", 4251, "attachment,heartbeat", needs(trait.Heartbeat), shows(oracle.HotLoop)},
}
