package explore

import (
	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/examples/internal/harness"
	"github.com/safedelete/safedelete/examples/memcloud"
)

// The mistakes of the careful reconcilers.
const (
	trustsStatus            bug = "cleanup skipped unless ready"
	trustsStatusAndResyncs  bug = "the same, with a periodic requeue"
	neverFinishes           bug = "provisioning never finishes"
	skipsFailedMachines     bug = "failed machine never cleaned up"
	asksClusterForPause     bug = "only the cluster's pause heeded"
	looksForPauseOnce       bug = "pause heeded only at the start of a pass"
	leavesMoveToCluster     bug = "move seen only as the cluster's pause"
	protectsOnlyOnce        bug = "finalizer added only to a new object"
	leavesSecretUnheld      bug = "secret not held"
	needsOpenNamespace      bug = "cleanup must create an object"
	releasesOldVersion      bug = "release of the version from before the cleanup"
	needsOneFlawlessPass    bug = "every resource looked up in every pass"
	trustsCacheAfterRestart bug = "stale cache guarded against in memory"
	countsOnLastMember      bug = "parent released only by its last member"
	ignoresParentsDeletion  bug = "member provisions under a deleting parent"
	takesNoLock             bug = "teardown beside provisioning"
	takesZoneAlong          bug = "one member takes the shared zone"
)

// manyDisks take more calls than a throttled cloud allows at once.
const manyDisks = 10

func carefulConfig(b bug, disks int) deletetest.Config[*memcloud.Cloud] {
	_, m := harness.Machines(namespace, "web")
	m.OwnerReferences = nil
	return withEveryFault(config(objects{m}, objects{harness.Cluster(namespace), harness.Credentials(namespace)}, careful(b, disks)))
}

// SubtleBugs returns hand-written reconcilers that each make one
// mistake that takes a pair of faults, or one that [Bugs] skips. Those with
// none show that the mistake is what is caught.
func SubtleBugs() []Case {
	const deleteBeforeRetry = "lose-reply at cloud: create server web #1; delete at "
	single := func(b bug, want deletetest.Problem, by string) Case {
		return Case{"bug: " + string(b), carefulConfig(b, 1), want, by}
	}
	inFamily := func(b bug, want deletetest.Problem, by string) Case {
		parent, members := family()
		return Case{"bug: " + string(b), withEveryFault(config(append(objects{parent}, members...), nil, carefulFamily(b)), endpoint("c")), want, by}
	}
	cases := []Case{
		single("none, one machine", "", ""),
		single(trustsStatus, deletetest.Leak, deleteBeforeRetry),
		single(trustsStatusAndResyncs, deletetest.Leak, deleteBeforeRetry),
		single(skipsFailedMachines, deletetest.Stuck, "vanish "),
		single(asksClusterForPause, deletetest.DeletedWhilePaused, "pause-one "),
		single(looksForPauseOnce, deletetest.DeletedWhilePaused, "pause-one CloudMachine/web at cloud: delete"),
		single(leavesMoveToCluster, deletetest.DeletedDuringMove, "stale-move "),
		single(protectsOnlyOnce, deletetest.Leak, "replace "),
		single(leavesSecretUnheld, deletetest.Stuck, "delete-given Secret"),
		single(needsOpenNamespace, deletetest.Stuck, "delete-namespace "),
		single(releasesOldVersion, deletetest.Stuck, "status-churn "),
		single(trustsCacheAfterRestart, deletetest.CreatedTwice, "stale-restart "),
		{"bug: none, many disks", carefulConfig(none, manyDisks), "", ""},
		{"bug: " + string(needsOneFlawlessPass), carefulConfig(needsOneFlawlessPass, manyDisks), deletetest.Stuck, "throttle "},
		inFamily("none, a family", "", ""),
		inFamily(countsOnLastMember, deletetest.Stuck, "force-remove "),
		inFamily(ignoresParentsDeletion, deletetest.Leak, "arrive-late "),
		inFamily(takesNoLock, deletetest.Leak, "; interleave "),
		inFamily(takesZoneAlong, deletetest.DeletedTooMuch, "delete-one "),
	}
	for i := range cases {
		cases[i].Config.Combinations, cases[i].Config.Skip = 50, []deletetest.Fault{deletetest.DeleteCRD, deletetest.Copy} // They know neither.
	}
	return cases
}
