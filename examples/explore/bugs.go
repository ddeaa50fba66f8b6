package explore

import (
	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/examples/internal/harness"
)

// bug is one mistake that a hand-written reconciler can be told to make.
type bug string

const (
	none              bug = "none"
	lateFinalizer     bug = "finalizer saved after create"
	unlockedPatch     bug = "unlocked finalizer patch"
	unfencedRelease   bug = "unfenced release on stale status"
	anyErrorIsGone    bug = "any error taken as gone"
	skipWithoutClient bug = "cleanup skipped without clients"
	acceptedIsDone    bug = "accepted delete taken as done"
	ignoresPause      bug = "pause ignored"
	ignoresMove       bug = "move ignored"
	swallowsConflict  bug = "conflict swallowed, no requeue"
	noLookup          bug = "create without a lookup"
	firstReleases     bug = "first sibling releases the parent"
	leavesShared      bug = "shared resource left to the other"
)

// beyondPlainLoops are the faults that these reconcilers do not survive even with no mistake.
var beyondPlainLoops = []deletetest.Fault{
	deletetest.Vanish, deletetest.PauseOne, deletetest.ForceRemove, deletetest.Replace, deletetest.DeleteOne, deletetest.DeleteNamespace,
	deletetest.StatusChurn, deletetest.Throttle, deletetest.StaleRestart, deletetest.Interleave, deletetest.DeleteCRD, deletetest.Copy,
}

// Bugs returns hand-written reconcilers that use nothing of package finalize.
// Each makes one mistake. Those with none show that the mistake is what is caught.
func Bugs() []Case {
	_, m := harness.Machines(namespace, "web")
	m.OwnerReferences = nil
	parent, members := family()
	single := func(b bug, want deletetest.Problem, by string) Case {
		return Case{"bug: " + string(b), config(objects{m}, objects{harness.Credentials(namespace)}, handWritten(b)), want, by}
	}
	cases := []Case{
		single(none, "", ""),
		single(lateFinalizer, deletetest.Leak, "delete at "),
		single(unlockedPatch, deletetest.LostFinalizer, "interfere at "),
		single(unfencedRelease, deletetest.Leak, "; stale at get CloudMachine"),
		single(anyErrorIsGone, deletetest.Leak, " at cloud: "),
		single(skipWithoutClient, deletetest.Leak, "fail at get Secret"),
		single(acceptedIsDone, deletetest.Leak, "clean"),
		single(ignoresPause, deletetest.DeletedWhilePaused, "pause at "),
		single(ignoresMove, deletetest.DeletedDuringMove, "move at "),
		single(swallowsConflict, deletetest.Stuck, "interfere at "),
		single(noLookup, deletetest.CreatedTwice, " at "),
		{"bug: none, parent deleted", config(objects{parent}, members, handWrittenSiblings(none)), "", ""},
		{"bug: " + string(firstReleases), config(objects{parent}, members, handWrittenSiblings(firstReleases)), deletetest.Leak, "clean"},
		{"bug: none, members deleted", config(members, objects{parent}, handWrittenSiblings(none)), "", ""},
		{"bug: " + string(leavesShared), config(members, objects{parent}, handWrittenSiblings(leavesShared)), deletetest.Leak, " at "},
	}
	for i := range cases {
		cases[i].Config.Combinations, cases[i].Config.Skip = 50, beyondPlainLoops
	}
	return cases
}
