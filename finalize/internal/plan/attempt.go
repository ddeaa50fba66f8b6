package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/retry"
)

var (
	// errDeleting is for a resource that says it is on its way out, and errStillThere for any other.
	errDeleting   = retry.Wait(0, "waiting for the resource to go")
	errStillThere = retry.Wait(0, "waiting for the resource to go")
	errDisagree   = retry.Wait(0, "Delete says that the resource does not exist, and Observe says that it does; "+
		"if this stays, one of them looks in the wrong place, or lacks access")
	errAccepted = retry.Wait(0, "the delete is accepted, and nothing shows yet that the resource is gone; "+
		"if this stays, the controller's authors must give the step Observe or Immediate")
)

// attempt tries a step once. It returns nil only on evidence that the step's resource is gone.
func (r *runner) attempt(ctx context.Context, s Step) error {
	switch {
	case s.Kubernetes != nil:
		return Call(ctx, r.opts.Timeout, s.Kubernetes)
	case s.Observe != nil:
		return r.deleteAndObserve(ctx, s)
	}
	return r.deleteUntilNotFound(ctx, s)
}

func (r *runner) deleteAndObserve(ctx context.Context, s Step) error {
	presence, err := r.observe(ctx, s)
	if err != nil {
		return err
	}
	if presence != Present || s.Delete == nil {
		return waitUnlessGone(presence)
	}
	notFound, deleteErr := r.delete(ctx, s)
	if isInterruption(deleteErr) {
		return deleteErr
	}
	// A failed delete may have worked, and an accepted one may not have.
	presence, err = r.observe(ctx, s)
	if deleteErr != nil && (err != nil || presence == Present) {
		return deleteErr
	}
	if err != nil {
		return err
	}
	if notFound && presence == Present {
		return errDisagree
	}
	return waitUnlessGone(presence)
}

func waitUnlessGone(presence Presence) error {
	switch presence {
	case Absent, NotOurs:
		return nil
	case Deleting:
		return errDeleting
	default:
		return errStillThere
	}
}

// deleteUntilNotFound repeats an accepted delete at once, which finishes a
// resource that went with the call. After that, once in each poll is enough.
func (r *runner) deleteUntilNotFound(ctx context.Context, s Step) error {
	for {
		notFound, err := r.delete(ctx, s)
		if err != nil {
			return err
		}
		if notFound || s.Immediate {
			r.memory.accepted = slices.DeleteFunc(r.memory.accepted, func(id stepID) bool { return id == idOf(s) })
			return nil
		}
		r.noteExists(s)
		if slices.Contains(r.memory.accepted, idOf(s)) {
			return errAccepted
		}
		r.memory.accepted = append(r.memory.accepted, idOf(s))
	}
}

// delete calls Delete, unless the object has been paused meanwhile.
func (r *runner) delete(ctx context.Context, s Step) (notFound bool, _ error) {
	err := r.opts.Patience.Do(ctx, func() error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if blockers := r.opts.Host.BeforeDelete(ctx); blockers != nil {
			return Interrupt(blockers)
		}
		return Call(ctx, r.opts.Timeout, s.Delete)
	})
	if !s.OnlySuccess && IsCloudNotFound(r.opts.Classifier, err) {
		if r.opts.Classifier.IsFromRead(err) {
			return false, errclass.Explain(err, "Delete has failed at a read, which does not show that the step's resource is gone")
		}
		return true, nil
	}
	if r.opts.Classifier.Of(err) == errclass.InUse {
		r.noteExists(s)
	}
	return false, err
}

// observe calls Observe, for which a NotFound is Absent.
func (r *runner) observe(ctx context.Context, s Step) (presence Presence, _ error) {
	err := r.opts.Patience.Do(ctx, func() (err error) {
		presence, err = CallValue(ctx, r.opts.Timeout, s.Observe)
		return err
	})
	switch {
	case IsCloudNotFound(r.opts.Classifier, err):
		return Absent, nil
	case err != nil:
		return Present, err
	case presence < Present || presence > NotOurs:
		return Present, fmt.Errorf("Observe returned %d, which is not a Presence", presence)
	case presence == Present || presence == Deleting:
		r.noteExists(s)
	}
	return presence, nil
}

func (r *runner) noteExists(s Step) {
	r.memory.setExists(s)
	r.result.SawResource = true
}
