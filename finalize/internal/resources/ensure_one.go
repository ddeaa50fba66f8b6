package resources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/declared"
	"github.com/safedelete/safedelete/retry"
)

// ensure is Ensure for one entry. A resource whose ID is in the spec is never made again.
func (s *subject[R]) ensure(ctx context.Context, idInSpec string) (none R, _ error) {
	failure, err := s.awaitOperation(ctx)
	if err != nil || failure != nil {
		return none, cmp.Or(err, failure)
	}
	unlisted := s.engine.Records.CheckUnlisted(ctx, clock.Now(ctx), s.record)
	shown, err := s.look(ctx)
	if err != nil {
		return none, err
	}
	if i := slices.IndexFunc(shown.ours, func(one found[R]) bool { return !one.Deleting }); i >= 0 {
		return shown.ours[i].resource, s.recordFound(ctx, shown.ours[i], shown.tooEarly != nil)
	}
	if shown.ours != nil {
		return none, retry.Wait(0, "the resource is being deleted")
	}

	account, blockers := s.engine.CheckAccount(ctx, s.obj, s.record)
	isRepeatable := s.spec.Idempotent && s.entry.ID == "" && s.stored.Operation == ""
	switch {
	case blockers != nil:
		return none, blockers.ErrWithMessage()
	case s.spec.Untagged && account != "" && !s.checkedAccount:
		// The look may have been in another account, and the create would make what it has missed pass for ours.
		s.checkedAccount = true
		return s.ensure(ctx, idInSpec)
	case shown.tooEarly != nil && !isRepeatable:
		return none, shown.tooEarly.Err()
	case unlisted != nil && !isRepeatable:
		return none, unlisted.Err()
	case shown.others != nil:
		return none, s.refuse(ctx, shown.others[0])
	case idInSpec != "":
		return none, declared.Lost(idInSpec, cmp.Or(shown.notFound, errNoneFound))
	}
	return s.create(ctx, account, shown.tooEarly != nil)
}

// sitOutThrottledCreate allows no look, at any entry, until the window is over. Looks at every event could use up the quota that the next create needs.
func (s *subject[R]) sitOutThrottledCreate(ctx context.Context) error {
	now := clock.Now(ctx)
	failure := s.windows.Sighting(now, s.stored).Failure
	if s.spec.Idempotent || s.engine.Settings.Policy.Classifier.Of(failure) != errclass.Throttled {
		return nil
	}
	return s.windows.Check(now, s.stored).Err()
}

var errNoneFound = errclass.Mark(errors.New("the cloud does not have it"), errclass.NotFound)

// recordFound gives the entry the resource's ID, unless it has that already.
func (s *subject[R]) recordFound(ctx context.Context, one found[R], isTooEarly bool) error {
	entry := s.entry
	entry.ID, entry.Operation, entry.At, entry.Overlaps = one.ID, "", s.stored.At, s.stored.Overlaps
	if isTooEarly && s.stored.ID != "" && s.stored.ID != one.ID { // It is a twin, and the one that the create has returned may yet show.
		entry.Overlaps = true
	}
	if one.isAdopted {
		entry.State = annotation.Adopted
	}
	if entry == s.stored {
		return nil
	}
	account, blockers := s.engine.CheckAccount(ctx, s.obj, s.record)
	if blockers != nil {
		return blockers.ErrWithMessage()
	}
	return s.store(ctx, entry, account, nil)
}

func (s *subject[R]) refuse(ctx context.Context, other Description) error {
	message := fmt.Sprintf("%s: the resource %.200q exists, and is not this object's", s.describe(), other.ID)
	if !s.spec.Untagged {
		message += ". If an earlier object has retained it, run this with the token from its event: " + annotation.Command(s.record.Object, annotation.TokenKey, "TOKEN")
	}
	s.engine.Reporter.Warn(ctx, s.obj, blocker.ReasonOwnerUnknown, message)
	return errclass.Verdict{Class: errclass.AlreadyExists, Code: message}.Mark(errors.New(message))
}

func (s *subject[R]) describe() string {
	if s.entry.Key == "" {
		return s.spec.Name
	}
	return s.spec.Name + " " + s.entry.Key
}
