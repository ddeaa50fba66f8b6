package finalize

import (
	"cmp"
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/object"
)

// A clean member leaves its parent. For each thing that it shares, either a
// sibling takes that over, or the member is its last user and cleans it up.

// wholeParent stands, beside the keys, for what all members share: the resources of Shared, and the parent's finalizer.
const wholeParent = ""

// leaveParent releases a clean member, after whatever it is the last to use.
func (g *siblingGroup) leaveParent(ctx context.Context, own *cleanup, remembered *objectMemory, parent loadedParent) blocker.List {
	member := own.spec.subject.obj
	leaving := g.departures.begin(parent.ref.key, client.ObjectKeyFromObject(member))
	defer leaving.end()
	// To be the last, a member needs the lock from before the list. To hand
	// over it needs none, so neither busy nor leaving siblings keep it waiting.
	unlock, locked := g.locks.TryLock(parent.ref.key)
	if locked {
		unlock = sync.OnceFunc(unlock)
		defer unlock()
	}

	lastUserOf, blockers := g.handOverShared(ctx, leaving, member, parent)
	switch {
	case blockers != nil:
		return blockers
	case lastUserOf.Len() > 0 && !locked:
		return blocker.Again("a sibling is busy")
	case lastUserOf.Len() > 0:
		return g.leaveAsLastUser(ctx, own, remembered, parent.ref, lastUserOf)
	}
	if locked {
		unlock()
	}
	return own.release(ctx)
}

// handOverShared looks in a live list for siblings who will clean up in their
// turn, and returns the keys for which there is none. It blocks if a sibling that
// cannot take one of those over may still be using it.
func (g *siblingGroup) handOverShared(ctx context.Context, leaving departure, member client.Object, parent loadedParent) (sets.Set[string], blocker.List) {
	remaining := sets.New(g.keysOf(member)...).Insert(wholeParent)
	inTheWay := map[string]blocker.List{}
	err := g.link.visitLiveMembers(ctx, parent.ref, func(sibling client.Object) (keepLooking bool) {
		name := client.ObjectKeyFromObject(sibling)
		if name == client.ObjectKeyFromObject(member) || !g.mightDependOnShared(sibling) {
			return true
		}
		// It is paused, and can no longer get the finalizer, so it will never clean up.
		neverCleansUp := !g.members.hasFinalizer(sibling) && (!parent.stays() || object.Deleting(sibling))
		for key := range remaining.Intersection(sets.New(g.keysOf(sibling)...).Insert(wholeParent)) {
			if neverCleansUp {
				inTheWay[key] = pausedBy(g.members.annotatedState(sibling)).About(relativeName(name, member))
				continue
			}
			handedOver := leaving.tryHandOver(key, name)
			if handedOver {
				remaining.Delete(key)
			} else if inTheWay[key] == nil {
				inTheWay[key] = blocker.Again("a sibling is leaving")
			}
		}
		return remaining.Len() > 0
	})
	if err != nil {
		return nil, g.members.apiError("listing the siblings", err)
	}
	for _, key := range sets.List(remaining) {
		if inTheWay[key] != nil {
			return nil, inTheWay[key]
		}
	}
	return remaining, nil
}

// leaveAsLastUser cleans the shared resources of the keys, and releases the member.
// The last member of all then releases the parent. The caller holds the parent's lock alone.
func (g *siblingGroup) leaveAsLastUser(ctx context.Context, own *cleanup, remembered *objectMemory, ref parentRef, keys sets.Set[string]) blocker.List {
	// The member's cleanup took time, and the first read was not under the lock.
	parent, blockers := g.loadParent(ctx, ref)
	if blockers != nil {
		return blockers
	}
	abandoned, blockers := g.cleanUpSharedForLastUser(ctx, own, remembered, parent, keys)
	if blockers != nil {
		return blockers
	}
	releasesParent := keys.Has(wholeParent) && parent.exists() && g.parents.hasFinalizer(parent.live.obj)
	if releasesParent {
		blockers = g.keepDependencies(ctx, parent.live, g.members.heldDependenciesOf(own.spec.subject.obj))
		if blockers != nil {
			return blockers
		}
	}

	// The member goes first: while the parent has the finalizer, its teardown can finish the job.
	blockers = own.release(ctx, abandoned...)
	if blockers != nil || !releasesParent {
		return blockers
	}
	_, blockers = parent.live.release(ctx, nil)
	if blockers != nil { // The finalizer is merely idle, until a teardown removes it.
		log.FromContext(ctx).Info("The parent keeps its finalizer", "cause", blockers.Err().Error())
	}
	return nil
}

// cleanUpSharedForLastUser removes the shared resources, and returns what it
// leaves behind. If the member is retained or gives up on every step, so do they.
func (g *siblingGroup) cleanUpSharedForLastUser(ctx context.Context, own *cleanup, remembered *objectMemory, parent loadedParent, keys sets.Set[string]) (abandoned []plan.AbandonedStep, _ blocker.List) {
	abandoned = g.sharedLeftBehind(parent, keys)
	if parent.isReplaced() { // Resources that go by the parent's name would now be its successor's.
		return abandoned, nil
	}
	run := func(remembered *objectMemory) blocker.List {
		keyed := map[string]cleanupSpec{}
		for key := range keys.Clone().Delete(wholeParent) {
			spec := g.keyedSpec(key, own.spec.subject, parent.live, remembered)
			spec.inherited, spec.alsoNamedBy, spec.slow = own.spec.inherited, own.spec.inherited, own.spec.slow
			keyed[key] = spec
		}
		byKey, _, blockers := cleanUpKeyed(ctx, keyed)
		for _, key := range sets.List(keys) {
			abandoned = append(abandoned, byKey[key]...)
		}
		if blockers != nil || !keys.Has(wholeParent) {
			return blockers
		}
		shared, blockers := runCleanup(ctx, g.sharedSpecForLastMember(ctx, own, parent, remembered))
		if blockers == nil {
			abandoned = append(abandoned, shared.abandoned...)
		}
		return blockers
	}
	if !parent.exists() {
		blockers := run(remembered)
		return abandoned, blockers
	}
	// The memory is the parent's, so that a sibling that provisions meanwhile can clear it.
	blockers := g.parents.withMemory(ctx, parent.live.obj, run)
	if blockers.IsGone() {
		return nil, blocker.Again("the parent is gone")
	}
	return abandoned, blockers
}

// sharedSpecForLastMember describes the cleanup of Shared or, with no parent, of SharedByOrphan.
func (g *siblingGroup) sharedSpecForLastMember(ctx context.Context, own *cleanup, parent loadedParent, remembered *objectMemory) cleanupSpec {
	member := own.spec.subject
	spec := cleanupSpec{quota: own.quota(ctx), slow: own.spec.slow}
	if parent.exists() {
		spec.subject, spec.memory = parent.live, &remembered.own
		spec.steps = stepSource{plan: g.parents.spec.plan}
		spec.users = []*subject{member}
		spec.inherited, _ = g.members.giveUpPolicyOf(ctx, member.obj) // Its own cleanup has validated it.
		spec.acceptAnyNames = g.sharedKeys != nil
		return spec
	}
	remembered.shared = cmp.Or(remembered.shared, &cleanupMemory{})
	spec.subject, spec.memory = member, remembered.shared
	spec.steps = stepSource{plan: g.sharedByOrphan}
	spec.progressNames = g.members.progressNamesFor("shared")
	spec.ignoreNamedSteps = true
	return spec
}
