package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/internal/object"
)

// Create stores the intent to create a resource, and then calls the cloud.
func (e *Engine) Create(ctx context.Context, obj client.Object, resource string, trustRefusal bool, create func(ctx context.Context, token string) error) error {
	if err := plan.ValidateStepName(resource); err != nil {
		return fmt.Errorf("finalize: %w", err)
	}
	err := e.acquireHolds(ctx, obj)
	if err != nil {
		return err
	}
	attempt, err := e.recordAttempt(ctx, obj, annotation.Normalize(resource))
	if err != nil {
		return err
	}

	createErr := create(ctx, attempt.token)

	class := e.Settings.Policy.Classifier.Of(createErr)
	if trustRefusal && (class == errclass.Denied || class == errclass.Invalid) && !errtree.FromKubernetes(createErr) {
		err := e.recordRefusal(ctx, obj, attempt, class)
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot record that the create was refused, so its outcome counts as unknown")
		}
	}
	return createErr
}

// createAttempt is a create that has been recorded, with what a refusal must put back.
type createAttempt struct {
	resource, token string
	previousStart   time.Time
	previousAccount string
}

// recordAttempt stores that a create of the resource starts now, if one may.
func (e *Engine) recordAttempt(ctx context.Context, view client.Object, resource string) (createAttempt, error) {
	var attempt createAttempt
	err := e.editCreateAnnotations(ctx, view, func(live client.Object) error {
		window, err := e.checkMayCreate(ctx, view, live, resource)
		if err != nil {
			return err
		}
		account, blockers := e.verifiedAccount(ctx, live, callAtOnce)
		if blockers != nil {
			return blockers.ErrWithMessage()
		}
		record := window.Record
		if record.Token == "" {
			record = annotation.NewCreateRecord(live, string(uuid.NewUUID()))
		}
		attempt = createAttempt{
			resource:        resource,
			token:           record.Token,
			previousStart:   record.Resources[resource].Started,
			previousAccount: live.GetAnnotations()[annotation.AccountKey],
		}
		record.Resources[resource] = annotation.Attempt{Started: window.Now.UTC()}
		record.WriteTo(live, e.Spec.kindName)
		if account != "" {
			annotation.Set(live, annotation.AccountKey, annotation.Fingerprint(account))
		}
		return nil
	})
	return attempt, err
}

// checkMayCreate returns an error unless a create of the resource may start now.
func (e *Engine) checkMayCreate(ctx context.Context, view, live client.Object, resource string) (plan.CreateWindow, error) {
	if !e.HasFinalizer(live) && !object.Deleting(live) {
		return plan.CreateWindow{}, errors.New("finalize: Create needs the finalizer: call Guard first")
	}
	state, err := e.Pauses.Checker.CheckLive(ctx, live)
	if err != nil {
		return plan.CreateWindow{}, err
	}
	if !state.CanProvision() {
		return plan.CreateWindow{}, e.Pauses.BlockedBy(ctx, live, state).Err()
	}
	window, blockers := e.CreateWindowOf(ctx, live)
	if blockers != nil {
		return plan.CreateWindow{}, blockers.ErrWithMessage()
	}

	// If the caller has not seen the last attempt, its lookup did not look for it.
	last := window.Record.Resources[resource]
	seen, _ := annotation.ReadCreateRecord(view)
	if object.Deleting(live) || !seen.Resources[resource].Started.Equal(last.Started) {
		return plan.CreateWindow{}, apistore.ErrChanged
	}
	if blockers := window.Check(resource); blockers != nil {
		return plan.CreateWindow{}, blockers.Err()
	}
	// Each attempt writes to the object, which starts another pass at once.
	// Repeating the refusal for a while keeps that from becoming a hot loop.
	if last.Refused.Generation == live.GetGeneration() && window.Now.Sub(last.Refused.At) < window.Length/4 {
		return plan.CreateWindow{}, repeatedRefusal(resource, last.Refused)
	}
	return window, nil
}

func repeatedRefusal(resource string, refusal annotation.Refusal) error {
	verdict := errclass.Verdict{Class: errclass.Denied, Code: "CreateRefused"}
	if refusal.Class == errclass.Invalid.String() {
		verdict.Class = errclass.Invalid
	}
	return verdict.Mark(fmt.Errorf("the cloud has just refused to create %q", resource))
}

// recordRefusal takes the attempt back, since it made nothing.
func (e *Engine) recordRefusal(ctx context.Context, view client.Object, attempt createAttempt, class errclass.Class) error {
	refusal := annotation.Refusal{At: clock.Now(ctx).UTC(), Generation: view.GetGeneration(), Class: class.String()}
	return e.editCreateAnnotations(ctx, view, func(live client.Object) error {
		record, err := annotation.ReadCreateRecord(live)
		if err != nil || record.Token == "" { // A move has replaced the annotations.
			return err
		}
		record.Resources[attempt.resource] = annotation.Attempt{Started: attempt.previousStart, Refused: refusal}
		record.WriteTo(live, e.Spec.kindName)
		// Wrong credentials must not tie the object to their account.
		annotation.Set(live, annotation.AccountKey, attempt.previousAccount)
		return nil
	})
}

// editCreateAnnotations applies change to the live object and stores the
// result. If the caller saves by Update and view was current, it stays so.
func (e *Engine) editCreateAnnotations(ctx context.Context, view client.Object, change func(live client.Object) error) error {
	write, err := e.Records.Edit(ctx, view, change)
	if err != nil {
		return apistore.GoneAsChanged(err)
	}
	if e.lostFinalizer(write.Before, write.After) {
		return apistore.ErrUndone
	}
	e.Records.Share(write, view)
	return nil
}

// CreateWindowOf says which of obj's creates are recent as of now.
func (e *Engine) CreateWindowOf(ctx context.Context, obj client.Object) (plan.CreateWindow, blocker.List) {
	if blockers := e.Records.CheckNotACopy(obj); blockers != nil {
		return plan.CreateWindow{}, blockers
	}
	record, err := annotation.ReadCreateRecord(obj)
	if err != nil {
		return plan.CreateWindow{}, blocker.Invalid(blocker.ReasonInvalidValue, err)
	}
	return plan.CreateWindow{Record: record, Length: e.Spec.CreateWindow, Now: clock.Now(ctx)}, nil
}
