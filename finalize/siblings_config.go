package finalize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/finalize/internal/siblings"
	"github.com/safedelete/safedelete/pause"
)

// SiblingsConfig configures [Siblings] for parents of type P and members of
// type M. Every field is optional.
type SiblingsConfig[P, M client.Object] struct {
	// Name is the finalizer on the parent. Default: that of the members.
	Name string
	// Shared plans the removal of what the members of a parent share.
	// The parent's teardown runs it, or else the last member to go, unless any
	// member has been retained. Default: they share nothing.
	Shared func(ctx context.Context, parent P) ([]Step, error)
	// Account is [Config.Account] for the parent. It is required with Shared if the members have one.
	Account func(ctx context.Context, parent P) (string, error)
	// SharedKeys names what a member shares with some of its siblings, such as
	// a DNS zone that only its spec knows. Empty keys are left out. The keys
	// appear in conditions.
	SharedKeys func(member M) []string
	// SharedByKey plans the removal of what one key names, once its last user
	// is clean, and before Shared. It gets one of those users, whose spec may no longer
	// name the key, so go by the key. That must mean the same under each parent that
	// a member may move between. The parent is nil if it is gone.
	SharedByKey func(ctx context.Context, parent P, member M, key string) ([]Step, error)

	// MemberPlan takes the place of the members' [Config.Plan] while their parent
	// exists, for steps that need it. That Plan is then for orphans.
	MemberPlan func(ctx context.Context, parent P, member M) ([]Step, error)
	// Reconcile is the members' function for [Siblings.Around], whose Finalizer
	// must come from [NewAround]. A teardown calls it too. The parent is nil
	// when an orphan is cleaned up.
	Reconcile func(ctx context.Context, parent P, member M, pass *Pass) (reconcile.Result, error)

	// Conditions is [Config.Conditions] for the parent. Leave it unset if the
	// parent's own controller writes a Deleting or Paused condition.
	Conditions func(parent P) *[]metav1.Condition
	// SetCondition is [Config.SetCondition] for the parent.
	SetCondition func(parent P, condition metav1.Condition)
	// Filter is [Config.Filter] for the parent, which must go to the same
	// instance as its members. Default: that of the members.
	Filter predicate.Predicate
	// IgnoreChanges is [Config.IgnoreChanges] for the parent.
	IgnoreChanges func(parent P)

	// Label is a label of the members whose value is the parent's name.
	// Default: the parent is the member's owner of kind P; of several, the
	// controller, or else the first.
	Label string
	// ParentOf names a member's parent, instead. An empty name means none,
	// and an empty namespace the member's own.
	ParentOf func(member M) client.ObjectKey
	// SoleParent gives a member with no owner of kind P to the only P in its
	// namespace. If there are several, such a member is held.
	SoleParent bool
	// AllNamespaces lets ParentOf name a parent in another namespace. Members
	// are then listed in all of them, as they are for a cluster-scoped parent.
	AllNamespaces bool
	// Pause decides whether a parent is paused. Default: a Checker with no options.
	Pause *pause.Checker
	// Kind gives the parent's kind if P is unstructured.
	Kind P

	// Parallelism is how many members are cleaned at once. Default: 16.
	Parallelism int
	// SharedByOrphan is Shared for the last member of a parent that was
	// removed by force. Default: that member is held, and names the shared resources.
	SharedByOrphan func(ctx context.Context, member M) ([]Step, error)
}

func (c SiblingsConfig[P, M]) validate() error {
	switch {
	case c.Label != "" && c.ParentOf != nil:
		return errors.New("set Label or ParentOf, not both")
	case c.SoleParent && (c.Label != "" || c.ParentOf != nil):
		return errors.New("SoleParent goes with owner references, and not with Label or ParentOf")
	case (c.SharedKeys == nil) != (c.SharedByKey == nil):
		return errors.New("set both SharedKeys and SharedByKey, or neither")
	case c.MemberPlan != nil && c.Reconcile != nil:
		return errors.New("set MemberPlan or Reconcile, not both")
	case c.Conditions != nil && c.SetCondition != nil:
		return errors.New("set Conditions or SetCondition, not both")
	case c.AllNamespaces && c.ParentOf == nil:
		return errors.New("AllNamespaces needs ParentOf")
	case c.Parallelism < 0:
		return fmt.Errorf("Parallelism is negative (%d)", c.Parallelism)
	}
	problems := validation.IsQualifiedName(c.Label)
	if c.Label != "" && len(problems) > 0 {
		return fmt.Errorf("Label %.400q is not a label key: %s", c.Label, strings.Join(problems, "; "))
	}
	return nil
}

func (c SiblingsConfig[P, M]) newGroup(members *engine.Engine) (*siblings.Group, error) {
	spec, err := engine.SpecForRelatedKind(members, cmp.Or(c.Name, members.Spec.Finalizer.Current), c.Kind)
	if err != nil {
		return nil, err
	}
	if err := c.validate(); err != nil {
		return nil, err
	}
	if (members.Spec.Plan == nil) != (c.Reconcile != nil) {
		return nil, errors.New("Reconcile goes with a Finalizer from NewAround, and such a Finalizer needs it")
	}

	if members.Spec.Account != nil && c.Shared != nil && c.Account == nil {
		return nil, errors.New("the members have an Account, so Shared needs one too: it may run when no member is left")
	}

	spec.Account = untypedWithContext(c.Account)
	spec.Pause = c.Pause // The options of the members' Checker are meant for their kind.
	spec.Plan = bindPlan(c.Shared)
	spec.Conditions = conditionsOf(c.Conditions, c.SetCondition)
	spec.Input = inputRules(c.IgnoreChanges)
	spec.Filter = c.Filter
	if spec.Filter == nil {
		spec.Filter = members.Spec.Filter
	}
	rule := link.Rule{
		Label:         c.Label,
		KeyOf:         untyped(c.ParentOf),
		AllNamespaces: c.AllNamespaces,
		SoleParent:    c.SoleParent,
		WholeMembers:  c.SharedKeys != nil,
	}
	return siblings.New(members, spec, rule, c.authored())
}

// authored adapts the functions to the group, which has no type parameters.
func (c SiblingsConfig[P, M]) authored() siblings.Spec {
	spec := siblings.Spec{
		SharedKeys:     untyped(c.SharedKeys),
		SharedByOrphan: bindPlan(c.SharedByOrphan),
		Parallelism:    cmp.Or(c.Parallelism, 16),
	}
	if c.MemberPlan != nil {
		spec.MemberPlan = func(ctx context.Context, parent, member client.Object) (engine.StepsFor, error) {
			return bindResult(c.MemberPlan(ctx, copyOrNil[P](parent), member.(M)))
		}
	}
	if c.Reconcile != nil {
		spec.MemberAround = func(ctx context.Context, parent, member client.Object, pass engine.Pass) (reconcile.Result, error) {
			return c.Reconcile(ctx, copyOrNil[P](parent), member.(M), &Pass{pass: pass})
		}
	}
	if c.SharedByKey != nil {
		spec.SharedByKey = func(ctx context.Context, parent, member client.Object, key string) (engine.StepsFor, error) {
			return bindResult(c.SharedByKey(ctx, copyOrNil[P](parent), member.(M), key))
		}
	}
	return spec
}
