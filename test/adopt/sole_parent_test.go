package adopt_test

import (
	"testing"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
)

// newSoleFamily has a provisioned member with no owner reference.
func newSoleFamily(t *testing.T) (*family, *widget) {
	f := newFamily(t)
	f.shareNetwork()
	f.siblingsConfig.SoleParent = true
	f.start()
	member := &widget{ObjectMeta: f.Meta("unowned")}
	f.Add(member)
	f.mustSettle(func() finalize.Outcome { return f.pass(member) })
	f.cloudHas("network", "unowned")
	f.hasFinalizers(f.parent, finalizer)
	return f, member
}

func TestSoleParent(t *testing.T) {
	t.Parallel()
	t.Run("a teardown/sole-parent", func(t *testing.T) {
		f, member := newSoleFamily(t)
		f.Remove(f.parent)
		f.mustHold(f.pass(member), finalize.ReasonWaitingForParent)

		f.mustTearDown()
		testenv.Equal(t, "the deletes", []string{"unowned", "network"}, f.takeDeletes())
		f.isGone(f.parent)
		f.hasFinalizers(member)
	})

	t.Run("it counts as a user/sole-parent", func(t *testing.T) {
		f, member := newSoleFamily(t)
		owned := f.provisioned("owned", "")

		f.leave(owned)
		f.cloudHas("network", "unowned")
		f.leave(member)
		f.cloudHas()
		f.hasFinalizers(f.parent)
	})

	t.Run("two parents hold a member/sole-parent", func(t *testing.T) {
		f, member := newSoleFamily(t)
		second := &parent{ObjectMeta: f.Meta("second")}
		newcomer := &widget{ObjectMeta: f.Meta("newcomer")}
		f.Add(second, newcomer)
		f.Remove(member)

		for _, held := range []*widget{newcomer, member} {
			f.mustHold(f.pass(held), finalize.ReasonNoParent, "more than one Parent", "owner reference")
		}
		f.cloudHas("network", "unowned")
		f.hasFinalizers(newcomer)
		f.hasFinalizers(member, finalizer)

		f.Remove(second)
		f.mustRelease(f.pass(member))
		f.cloudHas()
	})

	t.Run("two parents hold a teardown/sole-parent", func(t *testing.T) {
		f, member := newSoleFamily(t)
		second := &parent{ObjectMeta: f.Meta("second")}
		f.Add(second)
		f.Remove(f.parent)

		out := f.teardown()
		f.mustHold(out, finalize.ReasonNoParent, "more than one Parent")
		f.cloudHas("network", "unowned")
		f.hasFinalizers(member, finalizer)

		f.Remove(second)
		f.awaitRequeue(out)
		f.mustTearDown()
		f.cloudHas()
	})
}
