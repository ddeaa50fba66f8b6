package finalize

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/keylock"
	"github.com/safedelete/safedelete/finalize/internal/memory"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

// Siblings guards members that share one finalizer on their parent, and
// perhaps cloud resources. When the parent is deleted, all its members are
// cleaned up before it is released, whether or not they are deleting too.
//
// It needs both halves running: [Siblings.ReconcileMember] or [Siblings.Around] in the
// members' reconciler, and [Siblings.SetupWithManager] or [Siblings.TeardownFirst] for the parents. Both
// must use the same Siblings value, which holds the locks between them.
type Siblings[P, M client.Object] struct{ group *siblingGroup }

// siblingGroup is Siblings without its types. Its methods are the stages of
// three passes: provisionMember, deleteMember and tearDown.
type siblingGroup struct {
	members *engine
	// parents has the plan for the shared resources.
	parents *engine
	link    *link
	// locks has one for each parent. Members that provision share it, and a
	// teardown has it alone. So has the last member to leave, for the shared steps.
	locks      keylock.Locks[client.ObjectKey]
	departures departures

	// listing lets one live list of members run at a time in each namespace.
	// keptLists has what it found for other parents than the one that asked.
	listing   keylock.Mutexes
	keptLists *memory.Table[memberList]

	// The author's functions. Any may be nil, as may the parent that they get.
	memberPlan     func(ctx context.Context, parent, member client.Object) ([]Step, error)
	memberAround   func(ctx context.Context, parent, member client.Object, pass *Pass) (reconcile.Result, error)
	sharedKeys     func(member client.Object) []string
	sharedByKey    func(ctx context.Context, parent, member client.Object, key string) ([]Step, error)
	sharedByOrphan planFunc

	releaseOrphans bool
	holdOrphans    bool
	parallelism    int
}

// NewSiblings returns a Siblings whose members are cleaned up as the given
// Finalizer says. Call it at set-up. That Finalizer's Guard refuses from then on,
// since it knows nothing of the parent.
func NewSiblings[P, M client.Object](members *Finalizer[M], cfg SiblingsConfig[P, M]) (*Siblings[P, M], error) {
	if members == nil {
		return nil, errors.New("finalize: the members' Finalizer is nil")
	}
	if members.engine.siblings != nil {
		return nil, errors.New("finalize: NewSiblings was called twice on one Finalizer: a member has one parent, so share the first Siblings")
	}
	group, err := newSiblingGroup(members.engine, cfg)
	if err != nil {
		return nil, fmt.Errorf("finalize: siblings: %w", err)
	}
	members.engine.siblings = group
	return &Siblings[P, M]{group: group}, nil
}

func newSiblingGroup[P, M client.Object](members *engine, cfg SiblingsConfig[P, M]) (*siblingGroup, error) {
	spec, err := specForRelatedKind(members, cmp.Or(cfg.Name, members.spec.finalizer.Current), cfg.Kind)
	if err != nil {
		return nil, err
	}
	spec.pause = cfg.Pause // The options of the members' Checker are meant for their kind.
	spec.plan = untypedWithContext(cfg.Shared)
	spec.guardsNoResources = cfg.Shared == nil
	spec.conditions = newConditionAccess(cfg.Conditions, cfg.SetCondition)
	spec.filter = cfg.Filter
	if spec.filter == nil {
		spec.filter = members.spec.filter
	}
	spec.input = inputRules(cfg.IgnoreChanges, members.spec.input.ConditionText)
	parents, err := newEngine(members.settings, spec)
	if err != nil {
		return nil, err
	}
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	if cfg.ReleaseOrphans && !members.settings.recorder.IsSet() {
		return nil, fmt.Errorf("ReleaseOrphans is set: %w", errNoRecorder)
	}
	if (members.spec.plan == nil) != (cfg.Reconcile != nil) {
		return nil, errors.New("Reconcile goes with a Finalizer from NewAround, and such a Finalizer needs it")
	}
	rule := linkRule{
		label:         cfg.Label,
		keyOf:         untyped(cfg.ParentOf),
		allNamespaces: cfg.AllNamespaces,
		soleParent:    cfg.SoleParent,
		wholeMembers:  cfg.SharedKeys != nil,
	}
	g := &siblingGroup{
		members:        members,
		parents:        parents,
		link:           newLink(members, parents, rule),
		keptLists:      memory.NewTable[memberList](listLasts),
		sharedByOrphan: untypedWithContext(cfg.SharedByOrphan),
		holdOrphans:    cfg.HoldOrphans,
		releaseOrphans: cfg.ReleaseOrphans,
		parallelism:    cmp.Or(cfg.Parallelism, 16),
		sharedKeys:     untyped(cfg.SharedKeys),
	}
	if cfg.MemberPlan != nil {
		g.memberPlan = func(ctx context.Context, parent, member client.Object) ([]Step, error) {
			return cfg.MemberPlan(ctx, copyOrNil[P](parent), member.(M))
		}
	}
	if cfg.Reconcile != nil {
		g.memberAround = func(ctx context.Context, parent, member client.Object, pass *Pass) (reconcile.Result, error) {
			return cfg.Reconcile(ctx, copyOrNil[P](parent), member.(M), pass)
		}
	}
	if cfg.SharedByKey != nil {
		g.sharedByKey = func(ctx context.Context, parent, member client.Object, key string) ([]Step, error) {
			return cfg.SharedByKey(ctx, copyOrNil[P](parent), member.(M), key)
		}
	}
	return g, nil
}

// memberSteps gives a member's own steps, under a parent that may be nil.
func (g *siblingGroup) memberSteps(parent client.Object) stepSource {
	switch {
	case g.memberAround != nil:
		return stepSource{around: func(ctx context.Context, member client.Object, pass *Pass) (reconcile.Result, error) {
			return g.memberAround(ctx, parent, member, pass)
		}}
	case g.memberPlan != nil && parent != nil:
		return stepSource{plan: func(ctx context.Context, member client.Object) ([]Step, error) {
			return g.memberPlan(ctx, parent, member)
		}}
	}
	return stepSource{plan: g.members.spec.plan}
}

// mightDependOnShared reports whether member may depend on the shared resources. One without
// the finalizer has nothing, unless a pause kept it from getting the finalizer.
func (g *siblingGroup) mightDependOnShared(member client.Object) bool {
	state := g.members.annotatedState(member)
	return g.members.hasFinalizer(member) || state == pause.Paused || state == pause.Moving
}

// awaitsTeardown reports whether it is the teardown's job to clean up this parent's members.
func (g *siblingGroup) awaitsTeardown(parent client.Object) bool {
	return object.Deleting(parent) && g.parents.hasFinalizer(parent)
}

// checkCacheShowsNoTeardown asks the cache, so that members who only wait make no requests.
func (g *siblingGroup) checkCacheShowsNoTeardown(ctx context.Context, member client.Object) blocker.List {
	ref, _ := g.link.cachedParentOf(ctx, member) // The live look reports an error.
	if ref.key.Name == "" {
		return nil
	}
	parent, found := g.link.getCachedParent(ctx, ref)
	if found && g.awaitsTeardown(parent) {
		return g.waitingForTeardown(ref)
	}
	return nil
}

func (g *siblingGroup) waitingForTeardown(ref parentRef) blocker.List {
	return blocker.Waiting(blocker.ReasonWaitingForParent,
		g.link.describe(ref)+" is being deleted: waiting for its teardown, which must be running for this object to go")
}
