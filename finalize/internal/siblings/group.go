package siblings

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/keylock"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/finalize/internal/memory"
	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

// Group is the members of one kind, and their parents of another.
type Group struct {
	Members *engine.Engine
	// Parents has the plan for the shared resources.
	Parents  *engine.Engine
	link     *link.Link
	Authored Spec

	// locks has one for each parent. Members that provision share it, and a
	// teardown has it alone. So has the last member to leave, for the shared steps.
	locks     keylock.Locks[client.ObjectKey]
	handovers handovers
	memory    *memory.Table[familyMemory]
	// listing lets one live list of members run at a time in each namespace.
	// keptLists has what a list found for other parents than the one that asked.
	listing   keylock.Mutexes
	keptLists *memory.Table[memberList]
	retains   *retains
}

// Spec is what the author has given. Any function may be nil, as may the parent that it gets.
type Spec struct {
	MemberPlan     func(ctx context.Context, parent, member client.Object) (engine.StepsFor, error)
	MemberAround   func(ctx context.Context, parent, member client.Object, pass engine.Pass) (reconcile.Result, error)
	SharedKeys     func(member client.Object) []string
	SharedByKey    func(ctx context.Context, parent, member client.Object, key string) (engine.StepsFor, error)
	SharedByOrphan engine.PlanFunc
	Parallelism    int
}

// New gives the members' engine its parents.
func New(members *engine.Engine, parentSpec engine.Spec, rule link.Rule, authored Spec) (*Group, error) {
	parentSpec.GuardsNoResources, parentSpec.SpansNamespaces = parentSpec.Plan == nil, rule.AllNamespaces
	parents, err := engine.NewRelated(members, parentSpec)
	if err != nil {
		return nil, err
	}
	g := &Group{
		Members:   members,
		Parents:   parents,
		Authored:  authored,
		memory:    memory.NewTable[familyMemory](engine.ForgetAfter),
		keptLists: memory.NewTable[memberList](listLasts),
		retains:   &retains{byParent: memory.NewTable[seenRetains](retainLasts)},
	}
	rule.Finalizer, rule.WasWiped = members.Spec.Finalizer, g.wasWipedUnder
	g.link = link.New(members.Settings.Store, members.Spec.Kind, parentSpec.Kind, rule)
	members.Parents, members.AddParent = parents, g.addParent
	members.RelatedKinds = append(members.RelatedKinds, parentSpec.Kind.GVK)
	parents.RelatedKinds = append(parents.RelatedKinds, members.Spec.Kind.GVK)
	parents.HasMembers, parents.AlsoOnForcedRemoval = g.hasCachedMembers, g.noteIfRetained
	members.AlsoForget = g.memory.Forget
	parents.AlsoForget = func(uid types.UID) {
		g.memory.Forget(uid)
		g.keptLists.Forget(uid)
	}
	return g, nil
}

// memberSteps gives a member's own steps, under a parent that may be nil.
func (g *Group) memberSteps(parent client.Object) engine.StepSource {
	switch {
	case g.Authored.MemberAround != nil:
		return engine.StepSource{Around: func(ctx context.Context, member client.Object, pass engine.Pass) (reconcile.Result, error) {
			return g.Authored.MemberAround(ctx, parent, member, pass)
		}}
	case g.Authored.MemberPlan != nil && parent != nil:
		return engine.StepSource{Plan: func(ctx context.Context, member client.Object) (engine.StepsFor, error) {
			return g.Authored.MemberPlan(ctx, parent, member)
		}}
	}
	return engine.StepSource{Plan: g.Members.Spec.Plan}
}

// mightDependOnShared reports whether member may depend on the shared resources. One without
// the finalizer has nothing, unless a pause kept it from getting the finalizer.
func (g *Group) mightDependOnShared(member client.Object) bool {
	state := g.Members.Pauses.Annotated(member)
	return g.Members.HasFinalizer(member) || state == pause.Paused || state == pause.Moving
}

func (g *Group) hasCachedMembers(ctx context.Context, parent client.Object) bool {
	members, _ := g.link.ListCachedMembers(ctx, link.RefTo(parent))
	return slices.ContainsFunc(members, func(member client.Object) bool { return g.Members.HasFinalizer(member) && !object.Deleting(member) })
}

// awaitsTeardown reports whether it is the teardown's job to clean up this parent's members.
func (g *Group) awaitsTeardown(parent client.Object) bool {
	return object.Deleting(parent) && g.Parents.HasFinalizer(parent)
}

// checkCacheShowsNoTeardown asks the cache, so that members who only wait make no requests.
func (g *Group) checkCacheShowsNoTeardown(ctx context.Context, member client.Object) blocker.List {
	ref, _ := g.link.CachedParentOf(ctx, member) // The live look reports an error.
	if ref.Key.Name == "" {
		return nil
	}
	parent, found := g.link.GetCachedParent(ctx, ref)
	if found && g.awaitsTeardown(parent) {
		return g.waitingForTeardown(ref)
	}
	return nil
}

func (g *Group) waitingForTeardown(ref link.ParentRef) blocker.List {
	return blocker.Waiting(blocker.ReasonWaitingForParent,
		g.link.Describe(ref)+" is being deleted: waiting for its teardown, which must be running for this object to go")
}

// keysOf returns the shared keys that a member names, in order.
func (g *Group) keysOf(member client.Object) []string {
	if g.Authored.SharedKeys == nil {
		return nil
	}
	keys := sets.New(g.Authored.SharedKeys(member)...)
	return sets.List(keys.Delete(wholeParent))
}

// linkBlockers describes an error from looking for a member's parent.
func (g *Group) linkBlockers(err error) blocker.List {
	if _, own := errtree.Find[link.Error](err); own {
		return blocker.Invalid(blocker.ReasonNoParent, err)
	}
	return g.Members.APIError("looking for the parent", err)
}
