package siblings

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/clock"
)

// departure is one pass over members that leave their parent: all of them in a
// teardown, or one by itself. Either way the algorithm is the same:
//
//  1. cleanMembers runs each member's own plan.
//  2. The caller sets unused to what has no user left, under the parent's lock.
//  3. cleanUpShared runs the plans for that.
//  4. release takes the finalizer off the members and, if none is left, off the parent.
type departure struct {
	group  *Group
	parent loadedParent
	// parentGiveUp is the parent's policy, which its members inherit.
	parentGiveUp plan.GiveUpPolicy
	roster       *roster
	// alone is the member, unless this is a teardown.
	alone  *engine.Subject
	unused sets.Set[string]
	// retainedElsewhere has those of the unused keys that a member of another parent may have retained.
	retainedElsewhere sets.Set[string]
	remembered        *familyMemory
	firstEra          int
	slow              *engine.SlowCalls

	// shared is the cleanup of what all members share, once there is one.
	shared *engine.Cleanup
	// leftBehind is what the shared plans have given up, for the release of the member that reports it.
	leftBehind map[*rosterEntry][]plan.AbandonedStep

	mu sync.Mutex
	// complete has the members' cleanups that this pass has completed.
	complete map[*rosterEntry]*engine.Cleanup
}

// wholeParent stands, beside the keys, for what all members share: the resources of Shared, and the parent's finalizer.
const wholeParent = ""

func newDeparture(g *Group, r *roster, slow *engine.SlowCalls) *departure {
	return &departure{group: g, roster: r, slow: slow, leftBehind: map[*rosterEntry][]plan.AbandonedStep{}, complete: map[*rosterEntry]*engine.Cleanup{}}
}

func runStages(ctx context.Context, stages ...func(context.Context) blocker.List) blocker.List {
	for _, stage := range stages {
		if blockers := stage(ctx); blockers != nil {
			return blockers
		}
	}
	return nil
}

// familyMemory is what passes leave for each other about a parent or, if that is gone, about its last member.
type familyMemory struct {
	shared engine.CleanupMemory
	keyed  map[string]*engine.CleanupMemory
	// roster is a teardown's.
	roster *roster
}

// voidSharedLooks makes the release wait for another look at each ID of the shared plans.
func (f *familyMemory) voidSharedLooks() {
	f.shared.VoidLastLook()
	for _, keyed := range f.keyed {
		keyed.VoidLastLook()
	}
}

// runWithMemory runs work with what earlier passes have left, and keeps that only if the work is still blocked. The
// last looks are void after a wait of the object whose pass this is, and those of the shared plans after an era's end.
func (d *departure) runWithMemory(ctx context.Context, holder client.Object, passes *engine.Memory, work func(context.Context) blocker.List) blocker.List {
	f := d.group.memory.Take(clock.Now(ctx), holder.GetUID())
	d.remembered = f
	if d.alone == nil {
		if f.roster == nil || !f.roster.canBeKept() {
			f.roster = newRoster()
			f.voidSharedLooks() // They are those of a last member, which may have waited since.
		}
		d.roster = f.roster
	}
	if passes.HasWaited {
		passes.HasWaited = false
		d.roster.voidLastLook()
		f.voidSharedLooks()
	}
	d.firstEra = d.roster.era
	blockers := work(ctx)
	if d.hasEraEnded() || blockers.HasWait() { // Another member, or a teardown, may be the next to take the memory.
		f.voidSharedLooks()
	}
	if blockers != nil && !blockers.IsGone() {
		d.group.memory.Put(clock.Now(ctx), holder.GetUID(), f)
	}
	return blockers
}

// hasEraEnded reports whether the work of runWithMemory has seen a resource.
func (d *departure) hasEraEnded() bool { return d.roster.era != d.firstEra }
