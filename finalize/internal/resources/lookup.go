package resources

import (
	"cmp"
	"context"
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/errclass/cloud"
	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/finalize/internal/records"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/internal/throttle"
	"github.com/safedelete/safedelete/retry"
)

// subject is one resource of one object, which the spec wants, the record has, or both.
type subject[R any] struct {
	*Sort[R]
	obj    client.Object
	record engine.Record
	// entry says where to look. stored is the record's, and zero if that has none.
	entry, stored annotation.Entry
	windows       records.Windows
	// patience lets an Ensure of more resources than the cloud's burst end. A cleanup has its own.
	patience *throttle.Patience
	// checkedAccount says that an Ensure has done so before its latest look.
	checkedAccount bool
}

func (s *Sort[R]) subjectFor(ctx context.Context, obj client.Object, record engine.Record, entry annotation.Entry) *subject[R] {
	stored := record.Own.Entry(entry)
	entry.ID, entry.Operation = cmp.Or(entry.ID, stored.ID), stored.Operation
	return &subject[R]{Sort: s, obj: obj, record: record, entry: entry, stored: stored, windows: s.engine.Records.WindowsOf(ctx, record)}
}

func (s *subject[R]) call() Call { return Call{Obj: s.obj, Entry: s.entry, Token: s.record.Token} }

// found is a resource that a lookup has shown.
type found[R any] struct {
	Description
	resource  R
	isAdopted bool
}

// lookup is what the cloud shows for one entry.
type lookup[R any] struct {
	ours []found[R]
	// others are not ours. Those of them in doubtful may be ours all the same.
	others, doubtful []Description
	// notFound is the cloud's last such answer, if it has given one.
	notFound error
	// These are set if finding nothing is not enough for another create, and for the release.
	tooEarly, tooEarlyToRelease blocker.List
}

// look goes by the ID, if there is one, and then without it: an SDK's retry may have made a second resource.
func (s *subject[R]) look(ctx context.Context) (lookup[R], error) {
	result := lookup[R]{tooEarly: s.windows.Check(clock.Now(ctx), s.stored), tooEarlyToRelease: s.windows.CheckRelease(clock.Now(ctx), s.stored)}
	call := s.call()
	err := s.findInto(ctx, call, &result)
	if err == nil && result.ours == nil && call.Entry.ID != "" {
		call.Entry.ID = ""
		err = s.findInto(ctx, call, &result)
	}
	return result, err
}

func (s *subject[R]) findInto(ctx context.Context, call Call, result *lookup[R]) error {
	var resources []R
	err := s.patience.Do(ctx, func() (err error) {
		resources, err = s.spec.Find(ctx, call)
		return err
	})
	if plan.IsCloudNotFound(s.engine.Settings.Policy.Classifier, err) {
		result.notFound = err
		return nil
	}
	if err != nil {
		return err
	}
	for _, resource := range resources {
		if value := reflect.ValueOf(resource); value.Kind() == reflect.Pointer && value.IsNil() { // As hcloud's getters say "missing".
			continue
		}
		one := found[R]{Description: s.spec.Describe(resource), resource: resource}
		judged := ownerOf(one.Description, s.stored, s.record, s.spec.Untagged)
		asksAdopt := judged == nobodyKnown && s.spec.Adopt != nil
		if asksAdopt {
			one.isAdopted, err = s.spec.Adopt(ctx, call, resource)
		}
		if err != nil {
			return s.asFailure(err)
		}
		if judged == us || one.isAdopted {
			result.ours = append(result.ours, one)
			continue
		}
		result.others = append(result.others, one.Description)
		d := doubt{found: one.Description, entry: s.stored, record: s.record, name: s.Name(), untagged: s.spec.Untagged, adoptSaidNo: asksAdopt}
		if d.holdsTheRelease(judged) {
			result.doubtful = append(result.doubtful, one.Description)
		}
	}
	return nil
}

// awaitOperation returns a wait while the entry's create is running. It comes before a
// lookup: in the other order, the operation could end between the two calls.
// Failure is that of an operation that has just been found over.
func (s *subject[R]) awaitOperation(ctx context.Context) (failure, err error) {
	if s.stored.Operation == "" || s.windows.Sighting(clock.Now(ctx), s.stored).OperationOver {
		return nil, nil
	}
	if s.spec.Await == nil {
		return nil, invalid("the record has an operation, and the resource has no Await")
	}
	isOver, err := s.spec.Await(ctx, s.call())
	classifier := s.engine.Settings.Policy.Classifier
	isForgotten := !isOver && (plan.IsCloudNotFound(classifier, err) || classifier.IsNotFound(cloud.GoneIf(cloud.All, err, cloud.OperationPoll, "NoSuchChange")) && !errtree.FromKubernetes(err))
	switch {
	case isForgotten:
		err = nil
	case !isOver && err != nil:
		return nil, err
	case !isOver:
		return nil, errBeingCreated
	}
	if isForgotten { // From another account, every operation is unknown.
		if _, blockers := s.engine.CheckAccount(ctx, s.obj, s.record); blockers != nil {
			return nil, blockers.ErrWithMessage()
		}
	}
	s.windows.Note(clock.Now(ctx), s.stored, records.Sighting{OperationOver: true})
	return s.asFailure(err), nil
}

var errBeingCreated = retry.Wait(0, "the resource is being created")
