package adopt_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testcloud"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/internal/testkind"
)

// newZonedFamily has a network for all members, and the zones "east" and "west", which members name in their spec.
func newZonedFamily(t *testing.T) *family {
	f := newFamily(t)
	f.shareNetwork()
	f.cloud.Add("east", "west")
	f.siblingsConfig.SharedKeys = func(member *widget) []string { return strings.Split(member.Spec.Value, ",") }
	f.siblingsConfig.SharedByKey = func(_ context.Context, p *parent, member *widget, zone string) ([]finalize.Step, error) {
		testenv.Equal(t, "SharedByKey has the parent", true, p != nil && p.UID == f.parent.UID)
		testenv.Contains(t, "the zones of the member that SharedByKey has", member.Spec.Value, zone)
		return []finalize.Step{f.cloud.Step("zone", zone)}, nil
	}
	f.siblingsConfig.Parallelism = 1
	f.start()
	return f
}

func TestSharedKeys(t *testing.T) {
	t.Parallel()
	t.Run("members leave/shared-by-key", func(t *testing.T) {
		f := newZonedFamily(t)
		leavers := []struct {
			member  *widget
			deletes []string
		}{
			{f.provisioned("a", "east"), []string{"a"}},
			{f.provisioned("b", ""), []string{"b"}},
			{f.provisioned("c", "east,west"), []string{"c", "east"}},
			{f.provisioned("d", "west"), []string{"d", "west", "network"}},
		}
		for _, leaver := range leavers {
			f.hasFinalizers(f.parent, finalizer)
			f.leave(leaver.member)
			testenv.Equal(t, "the deletes for "+leaver.member.Name, leaver.deletes, f.takeDeletes())
		}
		f.cloudHas()
		f.hasFinalizers(f.parent)
	})

	t.Run("both users leave at once/shared-by-key", func(t *testing.T) {
		f := newZonedFamily(t)
		a, b := f.provisioned("a", "east"), f.provisioned("b", "east")
		f.provisioned("c", "west")
		f.Remove(a, b)

		f.mustRelease(f.pass(a))
		f.cloudHas("b", "c", "east", "network", "west")
		f.mustRelease(f.pass(b))
		f.cloudHas("c", "network", "west")
	})

	t.Run("a zone holds its last user/shared-by-key", func(t *testing.T) {
		f := newZonedFamily(t)
		a := f.provisioned("a", "east")
		f.provisioned("b", "west")
		f.failDeletesOf("east")
		f.Remove(a)

		out := f.pass(a)
		f.mustHold(out, finalize.ReasonStepFailed, "east", `"zone"`)
		f.hasFinalizers(a, finalizer)

		f.cloud.Intercept(nil)
		f.awaitRequeue(out)
		f.mustRelease(f.pass(a))
		f.cloudHas("b", "network", "west")
	})

	for name, tt := range map[string]struct {
		fails string
		// left must outlive the failure.
		left []string
	}{
		"a member fails":    {"b", []string{"b", "east", "network", "west"}},
		"a zone fails":      {"east", []string{"east", "network"}},
		"the network fails": {"network", []string{"network"}},
	} {
		t.Run("in a teardown "+name+"/shared-by-key", func(t *testing.T) {
			f := newZonedFamily(t)
			members := []*widget{f.provisioned("a", "east"), f.provisioned("b", "east,west"), f.provisioned("c", "west")}
			f.failDeletesOf(tt.fails)
			f.Remove(f.parent)

			out := f.teardown()
			f.mustHold(out, finalize.ReasonStepFailed, tt.fails)
			f.cloudHas(tt.left...)
			for _, member := range members {
				f.hasFinalizers(member, finalizer)
			}

			f.cloud.Intercept(nil)
			f.awaitRequeue(out)
			f.mustTearDown()
			f.cloudHas()
			f.isGone(f.parent)
			for _, member := range members {
				f.hasFinalizers(member)
			}
		})
	}
}

func TestChangesWhileKeysAreCleaned(t *testing.T) {
	t.Parallel()
	onDeleteOf := func(f *family, resource string, change func()) {
		f.cloud.Intercept(func(_ context.Context, call testcloud.Call) error {
			if call.Op == testcloud.Delete && call.Resource == resource {
				change()
			}
			return nil
		})
	}

	t.Run("the parent is retained while its last member leaves", func(t *testing.T) {
		f := newZonedFamily(t)
		a := f.provisioned("a", "east")
		onDeleteOf(f, "a", func() { f.Merge(f.parent, `{"metadata":{"annotations":{"safedelete/deletion-policy":"retain"}}}`) })
		f.Remove(a)

		f.mustRelease(f.mustSettle(func() finalize.Outcome { return f.pass(a) }))
		f.cloudHas("east", "network", "west")
	})

	t.Run("a member with another key turns up late in a teardown", func(t *testing.T) {
		f := newZonedFamily(t)
		f.provisioned("a", "east")
		late := &widget{ObjectMeta: f.Meta("late"), Spec: testkind.Spec{Value: "west"}}
		late.OwnerReferences = f.OwnerRef(f.parent)
		onDeleteOf(f, "network", func() {
			late.Finalizers = []string{finalizer}
			f.Add(late)
			f.clock.Sleep(time.Minute)
		})
		f.Remove(f.parent)

		f.mustHold(f.teardown(), finalize.ReasonRequeued)
		f.mustTearDown()
		f.cloudHas()
	})
}
