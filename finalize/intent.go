package finalize

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/object"
)

// Intent is what [Finalizer.Create] has stored on an object. It is zero for an
// object on which Create has never run.
type Intent struct {
	// Token marks the object's resources as its own. Unlike the UID, it
	// survives clusterctl move.
	Token string
	// NeverCreated reports that the cloud refused every Create. A plan may then
	// be empty, if the object has no resources from elsewhere.
	NeverCreated bool
}

// IntentOf returns the intent of obj, or an error if that is corrupt or another object's.
func IntentOf(obj client.Object) (Intent, error) {
	if object.IsNil(obj) {
		return Intent{}, fmt.Errorf("finalize: %w", errNilObject)
	}
	record, err := annotation.ReadCreateRecord(obj)
	if err != nil {
		return Intent{}, blocker.Invalid(blocker.ReasonInvalidValue, err).ErrWithMessage()
	}
	return Intent{Token: record.Token, NeverCreated: record.NeverCreated()}, nil
}

// ConfirmAbsence weighs the error from looking a resource up, before the caller
// acts on it. It returns that error as it is, unless that is a NotFound which
// proves nothing: one from another [Config.Account] than the resource was
// created in, or one within the window of a [Finalizer.Create]. It then returns
// an error that says so, and is not NotFound.
func (f *Finalizer[T]) ConfirmAbsence(ctx context.Context, obj T, resource string, lookup error) error {
	e := f.engine
	if !plan.IsCloudNotFound(e.Settings.Policy.Classifier, lookup) {
		return lookup
	}
	if object.IsNil(obj) {
		return fmt.Errorf("finalize: %w", errNilObject)
	}
	window, blockers := e.CreateWindowOf(ctx, obj)
	if blockers != nil {
		return blockers.ErrWithMessage()
	}
	if blockers := e.CheckAccount(ctx, obj); blockers != nil {
		return blockers.ErrWithMessage()
	}
	if blockers := window.Check(resource); blockers != nil {
		return blockers.Err()
	}
	return lookup
}

// Create stores the intent to create a resource, then calls create with the
// object's token, to use as a tag or an idempotency key. Call it after Guard
// has proceeded and a lookup by [Intent.Token] has found nothing; [FindOrCreate]
// does both. Name the resource as the step that deletes it, and make just one
// cloud call in create.
//
// For [Config.CreateWindow] after that, the resource's absence is not trusted:
// deletion waits, and so does a second Create. A Denied or Invalid error is a
// refusal, and opens no window: if your SDK's call also waits for an operation,
// that is unsafe, so use FindOrCreate. An interrupted create resolves by itself:
// the lookup finds the resource, or the window passes and Create runs again.
//
// Create returns the error of create, or one for retry.Result that says why it
// was not called. In memory it sets [ConditionRecordsCopied] on obj, if there
// are conditions, and changes the rest only with [Config.SaveByUpdate].
func (f *Finalizer[T]) Create(ctx context.Context, obj T, resource string, create func(ctx context.Context, token string) error) error {
	if object.IsNil(obj) {
		return fmt.Errorf("finalize: %w", errNilObject)
	}
	if create == nil {
		return errors.New("finalize: the create function is nil")
	}
	return f.engine.Create(ctx, obj, resource, true, create)
}
