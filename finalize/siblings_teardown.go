package finalize

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/pause"
	"github.com/safedelete/safedelete/retry"
)

// Teardown is the parents' half, for callers that have a parent controller of
// their own. Call it at the top of that Reconcile. It proceeds if the parent is
// not deleting. Otherwise it cleans every member, then the shared resources,
// and only then releases the members and, last, the parent.
func (s *Siblings[P, M]) Teardown(ctx context.Context, parent P) Outcome {
	switch {
	case object.IsNil(parent):
		return s.f.parents.held(ctx, refused(reasonAPIError, errNilObject))
	case !object.Deleting(parent):
		return Outcome{proceed: true}
	case !s.f.parents.on(parent):
		return released()
	}
	return s.f.parents.observe(ctx, parent, s.f.teardown(ctx, parent))
}

// relative is a member in a teardown.
type relative struct {
	obj      client.Object
	name     string
	state    pause.State
	left     []leftover
	blockers []blocker
}

func (f *family) teardown(ctx context.Context, view client.Object) Outcome {
	k := f.parents
	unlock, ok := f.locks.alone(client.ObjectKeyFromObject(view))
	if !ok {
		const why = "waiting for the pass of a member to end"
		return k.finish(ctx, view, pause.Unknown, blockedBy(blocker{reason: reasonWaiting, message: why, err: retry.Wait(soon, why)}))
	}
	defer unlock()
	parent, state, out := k.refresh(ctx, view)
	if !out.proceed {
		return out
	}

	inherited, err := f.parentOrders(ctx, parent)
	if err != nil {
		return k.finish(ctx, parent, state, blockedBy(refused(reasonInvalidValue, err)))
	}
	var members []*relative
	err = f.eachMember(ctx, refOf(parent), func(member client.Object) bool {
		members = append(members, &relative{obj: member, name: nameFrom(parent, member)})
		return true
	})
	if err != nil {
		return k.finish(ctx, parent, state, blockedBy(k.blocked(reasonAPIError, "listing the members", err)))
	}
	slices.SortFunc(members, func(a, b *relative) int { return strings.Compare(a.name, b.name) })

	clean := func(ctx context.Context, m *relative) []blocker { return f.cleanMember(ctx, m, inherited) }
	if out := f.forAll(ctx, members, clean); !out.proceed {
		return k.publish(ctx, parent, state, out)
	}
	// That may have taken minutes, in which a pause or a move may have begun.
	if parent, state, out = k.refresh(ctx, parent); !out.proceed {
		return out
	}
	shared := k.cleanUp(ctx, parent, orders{})
	if shared.blockers != nil {
		return k.finish(ctx, parent, state, shared)
	}
	if out := f.forAll(ctx, members, f.releaseMember); !out.proceed {
		return k.publish(ctx, parent, state, out)
	}
	return k.finish(ctx, parent, state, shared)
}

// parentOrders checks the names of steps at once. The shared plan, which they
// are about, may not get its turn while a member is stuck.
func (f *family) parentOrders(ctx context.Context, parent client.Object) (orders, error) {
	o, err := f.parents.ordersOf(ctx, parent)
	if o.steps != nil {
		if steps, blockers := (&run{keeper: f.parents, obj: parent}).steps(ctx); blockers == nil {
			err = o.check(steps)
		}
	}
	return o, err
}

func (f *family) cleanMember(ctx context.Context, m *relative, inherited orders) (blockers []blocker) {
	// The list is minutes old by the time a long teardown gets here.
	switch live, err := f.members.live(ctx, m.obj); {
	case errors.Is(err, errGone):
		m.obj.SetFinalizers(nil) // There is nothing to release.
		return nil
	case err != nil:
		return []blocker{f.members.blocked(reasonAPIError, "reading the object", err)}
	case f.named(live) != f.named(m.obj):
		return []blocker{f.members.blocked(reasonAPIError, "reading the object", errChanged)}
	default:
		m.obj = live
	}
	if !f.uses(m.obj) {
		return nil
	}
	if m.state, blockers = f.members.mayCleanUp(ctx, m.obj); blockers != nil {
		return blockers
	}
	c := f.members.cleanUp(ctx, m.obj, inherited)
	m.left = c.left
	return c.blockers
}

func (f *family) releaseMember(ctx context.Context, m *relative) []blocker {
	if !f.members.on(m.obj) {
		return nil
	}
	return f.members.letGo(ctx, m.obj, m.state, m.left)
}

// forAll does one thing to every member, several at a time, going on past
// failures. It proceeds if no member is blocked. Members share no context that
// one of them can cancel, so none sees another's failure.
func (f *family) forAll(ctx context.Context, members []*relative, do func(context.Context, *relative) []blocker) Outcome {
	unfinished := []blocker{refused(reasonStepFailed, errors.New("its cleanup ended without a result"))}
	slots := make(chan struct{}, f.parallelism)
	var running sync.WaitGroup
	for _, m := range members {
		m.blockers = unfinished
		slots <- struct{}{}
		running.Add(1)
		go func() {
			defer func() { <-slots; running.Done() }()
			ctx := log.IntoContext(ctx, log.FromContext(ctx, "member", m.name))
			// A panic leaves the member unfinished, and recovering logs it.
			_ = recovering(ctx, func(ctx context.Context) error { m.blockers = do(ctx, m); return nil })
		}()
	}
	running.Wait()

	var blockers []blocker
	blocked := 0
	for _, m := range members {
		for _, b := range m.blockers {
			blockers = append(blockers, b.of(m.name))
		}
		blocked += min(len(m.blockers), 1)
	}
	if blocked == 0 {
		return Outcome{proceed: true}
	}
	// Failures first, so that the few members that the message names are the telling ones.
	slices.SortStableFunc(blockers, byUrgency)
	out := f.parents.held(ctx, blockers...)
	out.message = report.Cut(fmt.Sprintf("held by %d of %d members: %s", blocked, len(members), out.message), report.MaxMessage)
	return out
}
