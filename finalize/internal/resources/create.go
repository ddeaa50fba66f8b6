package resources

import (
	"context"
	"errors"
	"net"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/records"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/internal/object"
)

// create stores the entry, calls the cloud, and stores what came of that.
func (s *subject[R]) create(ctx context.Context, account string, overlaps bool) (none R, _ error) {
	// Each attempt writes to the object, which starts another pass at once.
	// Repeating the failure for a while keeps that from becoming a hot loop.
	if failure := s.windows.RecentFailure(clock.Now(ctx), s.stored, s.obj.GetGeneration()); failure != nil {
		return none, failure
	}
	done, err := s.engine.AcquireHolds(ctx, s.obj)
	done() // The object has its finalizer, so it counts as a user.
	if err != nil {
		return none, err
	}
	s.entry.ID, s.entry.Operation = "", ""
	entry := s.entry
	entry.State, entry.At, entry.Overlaps = annotation.Pending, clock.Now(ctx).UTC().Truncate(time.Second), overlaps
	err = s.store(ctx, entry, account, func(live client.Object) error { return s.checkMayCreate(ctx, live) })
	if err != nil {
		return none, err
	}

	var sighting records.Sighting
	defer func() { s.windows.Note(clock.Now(ctx), s.stored, sighting) }() // The window runs from the end of the call, a panic too.
	resource, createErr := s.spec.Create(ctx, s.call())

	entry = s.entryAfter(ctx, resource, createErr)
	if err := s.store(ctx, entry, "", nil); err != nil {
		log.FromContext(ctx).Info("Cannot record how the create has ended, so it counts as in flight", "cause", err.Error())
	}
	sighting = records.Sighting{Failure: createErr, Generation: s.obj.GetGeneration()}
	if running, isRunning := errtree.Find[Running](createErr); isRunning {
		sighting, createErr = records.Sighting{}, errBeingCreated
		if s.spec.Await == nil || running.Operation == "" || len(running.Operation) > maxField {
			createErr = invalid("Running needs an Await, and a handle of 1 to %d bytes", maxField)
		}
	}
	if createErr != nil {
		return none, createErr
	}
	return resource, nil
}

// entryAfter returns the pending entry as the end of its create leaves it.
func (s *subject[R]) entryAfter(ctx context.Context, resource R, err error) annotation.Entry {
	entry, class := s.stored, s.engine.Settings.Policy.Classifier.Of(err)
	running, isRunning := errtree.Find[Running](err)
	_, isNotSent := errtree.Find[*NotSent](err)
	// An earlier attempt may have worked, and an error of Kubernetes may have come after the cloud's call.
	isAnswer := !entry.Overlaps && !errtree.FromKubernetes(err) && !errtree.Forks(err)
	switch {
	case err == nil:
		entry.State, entry.ID = annotation.Made, s.spec.Describe(resource).ID
	case isNotSent && !entry.Overlaps:
		entry.State, entry.NoEffect = annotation.Refused, true
	case isRunning && s.spec.Await != nil && running.Operation != "" && len(running.Operation) <= maxField:
		entry.State, entry.Operation = annotation.Uncertain, running.Operation
	case isRunning || ctx.Err() != nil || isTimeout(err): // It stays pending.
	case s.spec.Await != nil && (class == errclass.Transient || class == errclass.Unknown): // So it does if an operation may have begun.
	case isAnswer && (class == errclass.Denied || class == errclass.Invalid):
		entry.State, entry.NoEffect = annotation.Refused, class == errclass.Denied
	case isAnswer && class == errclass.AlreadyExists:
		entry.State = annotation.Taken
	default:
		entry.State = annotation.Uncertain
	}
	return entry
}

// isTimeout reports whether the client has stopped waiting, while the cloud may still be at work.
func isTimeout(err error) bool {
	var netErr net.Error
	return errors.Is(err, context.Canceled) || errors.As(err, &netErr) && netErr.Timeout()
}

func (s *subject[R]) checkMayCreate(ctx context.Context, live client.Object) error {
	e := s.engine
	if object.Deleting(live) {
		return apistore.ErrChanged
	}
	state, err := e.Pauses.Checker.CheckLive(ctx, live)
	if err != nil {
		return err
	}
	if !state.CanProvision() {
		return e.Pauses.BlockedBy(ctx, live, state).Err()
	}
	return nil
}

// store puts an entry in the place of the one that the lookup went by. Check is nil unless a create follows.
func (s *subject[R]) store(ctx context.Context, entry annotation.Entry, account string, check func(live client.Object) error) error {
	e := s.engine
	if entry == s.stored {
		return nil
	}
	mayWrite := func(live client.Object) error {
		if check != nil {
			if err := check(live); err != nil {
				return err
			}
		}
		switch {
		case !e.Pauses.IsActive(live):
			return apistore.ErrChanged
		case !e.HasFinalizer(live):
			return errors.New("finalize: Ensure needs the finalizer: call Guard first")
		}
		return nil
	}
	write, err := e.Records.Edit(ctx, s.obj, mayWrite, func(record *engine.Record) error {
		// A lookup that went by another entry, or another token, may have missed a resource.
		if record.Own.Entry(s.entry) != s.stored || s.record.Found && record.Token != s.record.Token {
			return apistore.ErrChanged
		}
		record.Own.ReplaceEntry(s.stored, entry)
		engine.SetAccount(record, account)
		return checkFits(record, s.stored)
	})
	if err != nil {
		return apistore.GoneAsChanged(err)
	}
	if !e.HasFinalizer(write.After) {
		return apistore.ErrUndone
	}
	if check != nil { // The create comes next, and may save the object. A patch helper cannot save two values of one condition.
		e.ShareWrite(write, s.obj)
	} else {
		e.ShareEdit(ctx, write, s.obj)
	}
	s.windows.Forget(s.stored)
	s.record, _ = e.RecordOf(ctx, write.After)
	s.stored, s.windows = entry, e.Records.WindowsOf(ctx, s.record)
	s.windows.Note(clock.Now(ctx), entry, records.Sighting{})
	return nil
}

// checkFits refuses only a new entry, so that what is known of an old one is never lost.
func checkFits(record *engine.Record, replaced annotation.Entry) error {
	if replaced.Name != "" || len(record.Own.Entries) <= annotation.MaxEntries && len(record.Encode()) <= annotation.MaxSizeForCreate {
		return nil
	}
	return invalid("the object's record is full: it has room for %d resources and %d KiB", annotation.MaxEntries, annotation.MaxSizeForCreate>>10)
}
