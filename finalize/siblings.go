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

	"github.com/safedelete/safedelete/pause"
)

// SiblingsConfig configures [Siblings] for parents of type P and members of
// type M. Every field is optional.
type SiblingsConfig[P, M client.Object] struct {
	// Name is the finalizer on the parent. Default: that of the members.
	Name string
	// Shared plans the removal of what the members of a parent share.
	// Default: they share nothing.
	Shared func(ctx context.Context, parent P) ([]Step, error)
	// Conditions is [Config.Conditions] for the parent. Leave it unset if the
	// parent's own controller writes a Deleting or Paused condition.
	Conditions func(parent P) *[]metav1.Condition

	// Label is a label of the members whose value is the parent's name.
	// Default: the parent is the member's owner of kind P; of several, the
	// controller, or else the first.
	Label string
	// ParentOf names a member's parent, instead. An empty name means none,
	// and an empty namespace the member's own.
	ParentOf func(member M) client.ObjectKey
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
	// removed by force. Default: the shared resources are then left behind.
	SharedByOrphan func(ctx context.Context, member M) ([]Step, error)
	// ReleaseOrphans releases a member whose parent is gone without cleaning
	// it up, and so leaves its resources behind, with a Warning event.
	ReleaseOrphans bool
}

// Siblings guards members that share one finalizer on their parent, and
// perhaps cloud resources. When the parent is deleted, all its members are
// cleaned up before it is released, whether or not they are deleting too.
//
// It needs both halves running: [Siblings.ReconcileMember] in the members' reconciler,
// and [Siblings.SetupWithManager] or [Siblings.Teardown] for the parents. Both
// must use the same Siblings value, which holds the locks between them.
type Siblings[P, M client.Object] struct{ f *family }

// family is Siblings without its types.
type family struct {
	link
	locks          locks
	orphans        *keeper // Has the plan for what orphans share.
	parallelism    int
	releaseOrphans bool
}

// NewSiblings returns a Siblings whose members are cleaned up as the given
// Finalizer says. Call it at set-up. That Finalizer's Guard refuses from then on,
// since it knows nothing of the parent.
func NewSiblings[P, M client.Object](members *Finalizer[M], cfg SiblingsConfig[P, M]) (*Siblings[P, M], error) {
	if members == nil {
		return nil, errors.New("finalize: the members' Finalizer is nil")
	}
	parents, err := derive(members.k, cmp.Or(cfg.Name, members.k.current), cfg.Kind, cfg.Pause)
	if err == nil {
		err = cfg.validate()
	}
	if err == nil && cfg.ReleaseOrphans && !members.k.recorder.IsSet() {
		err = fmt.Errorf("ReleaseOrphans is set: %w", errNoRecorder)
	}
	if err != nil {
		return nil, fmt.Errorf("finalize: siblings: %w", err)
	}
	parents.plan, parents.conditions = planOf(cfg.Shared), typed(cfg.Conditions)
	members.k.hasSiblings = true
	orphans := *members.k
	orphans.plan = planOf(cfg.SharedByOrphan)
	return &Siblings[P, M]{&family{
		link:           link{members: members.k, parents: parents, label: cfg.Label, keyOf: typed(cfg.ParentOf), allNamespaces: cfg.AllNamespaces},
		orphans:        &orphans,
		parallelism:    cmp.Or(cfg.Parallelism, 16),
		releaseOrphans: cfg.ReleaseOrphans,
	}}, nil
}

func (c SiblingsConfig[P, M]) validate() error {
	switch {
	case c.Label != "" && c.ParentOf != nil:
		return errors.New("set Label or ParentOf, not both")
	case c.AllNamespaces && c.ParentOf == nil:
		return errors.New("AllNamespaces needs ParentOf")
	case c.ReleaseOrphans && c.SharedByOrphan != nil:
		return errors.New("SharedByOrphan would never run with ReleaseOrphans")
	case c.Parallelism < 0:
		return fmt.Errorf("Parallelism is negative (%d)", c.Parallelism)
	}
	if problems := validation.IsQualifiedName(c.Label); c.Label != "" && len(problems) > 0 {
		return fmt.Errorf("Label %.400q is not a label key: %s", c.Label, strings.Join(problems, "; "))
	}
	return nil
}

// derive returns a keeper with the settings of base, for a finalizer on
// another kind. It has no plan and no conditions yet.
func derive[T client.Object](base *keeper, name string, like T, checker *pause.Checker) (*keeper, error) {
	if err := validateName(name); err != nil {
		return nil, fmt.Errorf("Name: %w", err)
	}
	k := &keeper{store: base.store, policy: base.policy, timeout: base.timeout, recorder: base.recorder, deadline: base.deadline}
	if name != base.current {
		k.names = names{current: name}
	}
	var err error
	if k.kind, err = kindFor(k.client, like, name); err != nil {
		return nil, err
	}
	if k.kind.GroupKind() == base.kind.GroupKind() && base.ours(name) {
		return nil, fmt.Errorf("both objects are of kind %s, so Name must differ from %q", k.kind.Kind, name)
	}
	if k.pause = checker; checker == nil { // The options of base's Checker are meant for base's kind.
		k.pause, err = pause.New(pause.Config{Client: k.client, APIReader: k.reader})
	}
	return k, err
}
