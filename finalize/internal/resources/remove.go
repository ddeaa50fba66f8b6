package resources

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/finalize/internal/records"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
)

// Step returns the step that deletes all of the target's resources of this sort.
func (s *Sort[R]) Step(target engine.Target) plan.Step {
	step := s.listStep(target, true)
	if target.Engine != s.engine {
		step.Invalid = fmt.Errorf("step %q is of a resource that was declared for another Finalizer", s.spec.Name)
	}
	return step
}

// Await is Step for a plan that deletes the resources by steps of its own.
func (s *Sort[R]) Await(target engine.Target) plan.Step { return s.listStep(target, false) }

func (s *Sort[R]) listStep(target engine.Target, deletes bool) plan.Step {
	var once sync.Once
	var items []plan.Item
	return plan.Step{Name: s.spec.Name, Declared: true, Invalid: s.checkFunctions(), List: func(ctx context.Context) []plan.Item {
		once.Do(func() { items = s.items(ctx, target, deletes) })
		return items
	}}
}

// items has the record's entries, and also what the spec wants: a record may be younger than a resource.
func (s *Sort[R]) items(ctx context.Context, target engine.Target, deletes bool) []plan.Item {
	obj, record := object.Copy(target.Obj), target.Record
	entries := s.recorded(record)
	wanted, err := plan.CallValue(ctx, s.engine.Settings.Timeout, func(ctx context.Context) ([]annotation.Entry, error) { return s.wanted(ctx, obj) })
	for _, entry := range wanted {
		if stored := record.Own.Entry(entry); stored.Name == "" || stored.ID == "" && entry.ID != "" {
			entries = append(entries, entry)
		}
	}
	var items []plan.Item
	for _, entry := range entries {
		items = append(items, (&removal[R]{subject: s.subjectFor(ctx, obj, record, entry), deletes: deletes}).item())
	}
	if err != nil && !s.mayPassOver(record, err) {
		items = append(items, plan.Item{Label: "listing what the spec wants", Observe: func(context.Context) (plan.Presence, error) {
			return plan.Present, s.asFailure(err)
		}})
	}
	return items
}

// mayPassOver reports whether a failure to look for what has no entry need not hold the object. That is
// how an object can be deleted whose credentials never worked. A failure that passes by itself is waited out.
func (s *Sort[R]) mayPassOver(record engine.Record, err error) bool {
	passes := []errclass.Class{errclass.Transient, errclass.Throttled, errclass.InUse, errclass.Conflict, errclass.Canceled}
	return slices.Contains(record.Own.Tracked, s.Name()) && !slices.Contains(passes, s.engine.Settings.Policy.Classifier.Of(err))
}

// removal is the deletion of one entry's resources, within one run.
type removal[R any] struct {
	*subject[R]
	deletes bool
	// spared has the IDs of resources that another entry still wants.
	spared []string
	// next is what the last look has found to delete.
	next       found[R]
	hasSeenOne bool
}

func (r *removal[R]) item() plan.Item {
	item := plan.Item{ID: fmt.Sprintf("%q %q %q", r.entry.Key, r.entry.Locator, r.entry.ID), Label: r.entry.Label(), Observe: r.observe}
	if r.deletes {
		item.Delete = r.delete
	}
	return item
}

func (r *removal[R]) observe(ctx context.Context) (plan.Presence, error) {
	if _, err := r.awaitOperation(ctx); err != nil {
		return plan.Present, err
	}
	shown, err := r.look(ctx)
	wasNeverMade := !r.hasSeenOne && (r.stored.Name == "" || r.stored.NoEffect)
	if err != nil && wasNeverMade && r.mayPassOver(r.record, err) {
		return plan.Absent, nil
	}
	if err != nil {
		return plan.Present, err
	}
	r.hasSeenOne = r.hasSeenOne || shown.ours != nil
	ours := slices.DeleteFunc(slices.Clone(shown.ours), func(one found[R]) bool { return slices.Contains(r.spared, one.ID) })
	i := slices.IndexFunc(ours, func(one found[R]) bool { return !one.Deleting })
	switch {
	case i >= 0 && !r.deletes:
		return plan.Present, r.notDeleted(ours[i].Description)
	case i >= 0:
		r.next = ours[i]
		return plan.Present, nil
	case len(ours) > 0:
		for _, going := range ours {
			r.noteDeleted(ctx, going.ID)
		}
		return plan.Deleting, nil
	case shown.doubtful != nil:
		return plan.Present, r.ownerUnknown(shown.doubtful[0])
	case shown.tooEarlyToRelease != nil && shown.ours == nil:
		return plan.Present, shown.tooEarlyToRelease.ErrWithMessage()
	}
	return plan.Absent, nil
}

func (r *removal[R]) delete(ctx context.Context) error {
	err := r.spec.Delete(ctx, r.call(), r.next.resource)
	if err == nil {
		r.noteDeleted(ctx, r.next.ID)
	}
	return err
}

// noteDeleted ends the entry's window: what its create has made has been seen, and is going.
func (r *removal[R]) noteDeleted(ctx context.Context, id string) {
	if r.stored.ID != "" && r.stored.ID != id { // A twin says nothing of the resource that the create has returned.
		return
	}
	if r.stored.State == annotation.Refused { // The SDK has tried more than once, so there may be more to come.
		return
	}
	if sighting := r.windows.Sighting(clock.Now(ctx), r.stored); !sighting.Deleted && !r.stored.At.IsZero() {
		r.windows.Note(clock.Now(ctx), r.stored, records.Sighting{Deleted: true, OperationOver: sighting.OperationOver})
	}
}

func (r *removal[R]) notDeleted(left Description) error {
	return blocker.Waiting(blocker.ReasonWaiting, fmt.Sprintf(
		"the resource %.200q is still there after the controller's plan, which lacks this resource's Step; delete it by hand or, to leave it, run: %s",
		left.ID, r.abandonCommand())).ErrWithMessage()
}

func (r *removal[R]) ownerUnknown(doubtful Description) error {
	return blocker.Invalid(blocker.ReasonOwnerUnknown, fmt.Errorf(
		"nothing shows whether the resource %.200q is this object's; if it is, delete it by hand, and to leave it, run: %s",
		doubtful.ID, r.abandonCommand())).ErrWithMessage()
}

func (r *removal[R]) abandonCommand() string {
	return annotation.Command(r.record.Object, annotation.AbandonKey, r.Name())
}
