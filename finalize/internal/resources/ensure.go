package resources

import (
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/records"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/internal/throttle"
)

// Ensure finds or creates each resource that obj wants. One that is blocked does not hold up the others.
func (s *Sort[R]) Ensure(ctx context.Context, obj client.Object) ([]R, error) {
	wanted, err := s.wanted(ctx, obj)
	if err != nil {
		return nil, err
	}
	record, err := s.newestRecord(ctx, obj)
	if err != nil {
		return nil, err
	}
	// The first retries of an error come within milliseconds, and a throttle starts them anew. Their looks would use up the quota.
	windows := s.engine.Records.WindowsOf(ctx, record)
	attempt := records.EnsureAttempt{Token: record.Token, Generation: obj.GetGeneration()}
	if failure := windows.RecentEnsureFailure(clock.Now(ctx), s.Name(), attempt); failure != nil {
		return nil, failure
	}

	all, unmet := s.ensureEach(ctx, obj, wanted, newOnesFirst(record, wanted))
	if s.isLasting(unmet) && obj.GetUID() != "" { // A unit test on the fake client should not have to wait.
		windows.NoteEnsureFailure(clock.Now(ctx), s.Name(), attempt, join(unmet.failures))
	}
	if err := unmet.err(); err != nil {
		return nil, err
	}
	return all, nil
}

// unmet says why an Ensure lacks resources.
type unmet struct {
	failures, waits []error
	// interruption has ended the Ensure, since the other entries would meet it too.
	interruption error
}

func (u unmet) err() error {
	switch {
	case u.interruption != nil:
		return join(append(u.failures, u.interruption))
	case u.failures != nil:
		return join(u.failures)
	case u.waits != nil:
		return u.waits[0]
	}
	return nil
}

func join(errs []error) error {
	if len(errs) == 1 {
		return errs[0]
	}
	return errors.Join(errs...)
}

func (s *Sort[R]) ensureEach(ctx context.Context, obj client.Object, wanted []annotation.Entry, order []int) (all []R, u unmet) {
	var patience *throttle.Patience
	if len(wanted) > 1 && obj.GetUID() != "" { // A unit test on the fake client should not sleep.
		patience = s.waits.Begin(&throttle.History{}, "", s.engine.Settings.Policy.Classifier)
		defer patience.End(0)
	}
	all = make([]R, len(wanted))
	for _, i := range order {
		record, err := s.newestRecord(ctx, obj)
		if err != nil {
			return nil, unmet{interruption: err}
		}
		one := s.subjectFor(ctx, obj, record, wanted[i])
		one.patience = patience
		if u.interruption = one.sitOutThrottledCreate(ctx); u.interruption != nil {
			return nil, u
		}
		all[i], err = one.ensure(ctx, wanted[i].ID)
		class := s.engine.Settings.Policy.Classifier.Of(err)
		switch {
		case err == nil:
		case errors.Is(err, apistore.ErrChanged), class == errclass.Throttled, ctx.Err() != nil:
			u.interruption = err
			return nil, u
		case class == errclass.InUse:
			u.waits = append(u.waits, err)
		default:
			u.failures = append(u.failures, err)
		}
	}
	return all, u
}

// isLasting reports whether the cloud has refused an Ensure in ways that no quick retry changes.
func (s *Sort[R]) isLasting(u unmet) bool {
	lasting := []errclass.Class{errclass.AlreadyExists, errclass.Denied, errclass.Invalid}
	mayPass := func(err error) bool {
		return errtree.FromKubernetes(err) || !slices.Contains(lasting, s.engine.Settings.Policy.Classifier.Of(err))
	}
	return u.failures != nil && !slices.ContainsFunc(u.failures, mayPass) && !errors.Is(u.interruption, apistore.ErrChanged)
}

// newOnesFirst returns the indices of the entries, with those that have an ID on record last.
// In the other order, the looks at what exists could use up the cloud's burst before every create.
func newOnesFirst(record engine.Record, wanted []annotation.Entry) []int {
	var fresh, made []int
	for i, entry := range wanted {
		if record.Own.Entry(entry).ID == "" {
			fresh = append(fresh, i)
		} else {
			made = append(made, i)
		}
	}
	return append(fresh, made...)
}

// newestRecord has the writes of this pass too, which obj does not show.
func (s *Sort[R]) newestRecord(ctx context.Context, obj client.Object) (engine.Record, error) {
	if obj.GetUID() == "" { // Nothing is remembered of an object of the fake client.
		live, err := s.engine.Settings.Store.Reload(ctx, obj)
		if err != nil {
			return engine.Record{}, apistore.GoneAsChanged(err)
		}
		obj = live
	}
	record, err := s.engine.Records.Newest(ctx, obj)
	if err != nil {
		return record, blocker.Invalid(blocker.ReasonInvalidValue, err).ErrWithMessage()
	}
	return record, nil
}
