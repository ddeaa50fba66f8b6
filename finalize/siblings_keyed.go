package finalize

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/object"
)

// Resources that members share by a key which they name, such as a DNS zone.

// Sharing returns the other members of member's parent that name the key and
// are not being deleted. It reads the cache, so it is for provisioning, where
// one member may leave a job to another. It is no proof that nobody uses the key.
func (s *Siblings[P, M]) Sharing(ctx context.Context, member M, key string) ([]M, error) {
	g := s.group
	if object.IsNil(member) {
		return nil, fmt.Errorf("finalize: %w", errNilObject)
	}
	ref, err := g.link.cachedParentOf(ctx, member)
	if err != nil || ref.isNone() {
		return nil, err
	}
	siblings, err := g.link.listCachedMembers(ctx, ref)
	var sharing []M
	for _, sibling := range siblings {
		isOther := client.ObjectKeyFromObject(sibling) != client.ObjectKeyFromObject(member)
		if isOther && !object.Deleting(sibling) && slices.Contains(g.keysOf(sibling), key) {
			sharing = append(sharing, object.Copy(sibling).(M))
		}
	}
	return sharing, err
}

// keysOf returns the keys that a member names, in order and without the empty one.
func (g *siblingGroup) keysOf(member client.Object) []string {
	if g.sharedKeys == nil {
		return nil
	}
	keys := sets.New(g.sharedKeys(member)...)
	return sets.List(keys.Delete(""))
}

// keyedSpec describes the cleanup of one key, which runs on a member that names it. The parent may be nil.
func (g *siblingGroup) keyedSpec(key string, member, parent *subject, remembered *objectMemory) cleanupSpec {
	var parentObj client.Object
	if parent != nil {
		parentObj = parent.obj
	}
	if remembered.keyed == nil {
		remembered.keyed = map[string]*cleanupMemory{}
	}
	remembered.keyed[key] = cmp.Or(remembered.keyed[key], &cleanupMemory{})
	return cleanupSpec{
		subject: member,
		parent:  parent,
		memory:  remembered.keyed[key],
		steps: stepSource{plan: func(ctx context.Context, member client.Object) ([]Step, error) {
			return g.sharedByKey(ctx, parentObj, member, key)
		}},
		progressNames:  g.members.progressNamesFor("key=" + key),
		acceptAnyNames: true,
	}
}

// cleanUpKeyed removes the resources of each key, going on past failures. It returns what it leaves behind, by key.
func cleanUpKeyed(ctx context.Context, specs map[string]cleanupSpec) (_ map[string][]plan.AbandonedStep, sawResource bool, _ blocker.List) {
	abandoned := map[string][]plan.AbandonedStep{}
	var all blocker.List
	for _, key := range slices.Sorted(maps.Keys(specs)) {
		keyed, blockers := runCleanup(ctx, specs[key])
		if blockers.IsGone() {
			return nil, false, blocker.Again("a member is gone")
		}
		sawResource = sawResource || keyed != nil && keyed.sawResource
		if blockers == nil {
			abandoned[key] = keyed.abandoned
		}
		all = append(all, blockers.About(key)...)
	}
	return abandoned, sawResource, all
}
