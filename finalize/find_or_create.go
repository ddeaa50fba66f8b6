package finalize

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/declared"
)

// Resource tells [FindOrCreate] about one cloud resource, which its SDK describes with the type R.
type Resource[R any] struct {
	// Name is that of the step which deletes it.
	Name string
	// ID is the resource's ID if the object has recorded one, as in spec.providerID.
	// A resource with an ID is never created again. Leave it empty for one that may be.
	ID string
	// Find looks the resource up, by its ID or else by the object's token, which
	// is empty until something has been created. It returns a NotFound if there is none.
	Find func(ctx context.Context, token string) (R, error)
	// Create makes it, with the token as a tag or an idempotency key.
	Create func(ctx context.Context, token string) (R, error)
	// SingleRequest says that Create sends just one request, so a Denied or Invalid
	// error proves that nothing was made, and need not open the create window.
	// Leave it unset if the SDK's call also waits for an operation.
	SingleRequest bool
}

// FindOrCreate returns a resource of obj, which it creates if there has never
// been one. Call it after Guard has proceeded. It makes no second resource when
// a reply or the write of an ID is lost, and lets no deletion miss the first.
//
//   - If Find succeeds, or fails with anything but the cloud's NotFound, that is the result.
//   - If the NotFound proves nothing, as [Finalizer.ConfirmAbsence] judges, the error says why.
//   - If the resource has an ID, it was provisioned and is gone. The error is a
//     terminal state with the reason InstanceNotFound, for a terminal.Handler.
//   - Otherwise the resource is made, as by [Finalizer.Create].
//
// End the pass with any error, through a terminal.Handler or retry.Result.
func FindOrCreate[T client.Object, R any](ctx context.Context, f *Finalizer[T], obj T, resource Resource[R]) (R, error) {
	var none R
	if f == nil || resource.Find == nil || resource.Create == nil {
		return none, errors.New("finalize: FindOrCreate needs a Finalizer, and a Resource with Find and Create")
	}
	intent, err := IntentOf(obj)
	if err != nil {
		return none, err
	}
	found, lookupErr := resource.Find(ctx, intent.Token)
	if lookupErr == nil {
		return found, nil
	}
	lookupErr = f.ConfirmAbsence(ctx, obj, resource.Name, lookupErr)
	if !plan.IsCloudNotFound(f.engine.Settings.Policy.Classifier, lookupErr) {
		return none, lookupErr
	}
	if resource.ID != "" {
		return none, declared.Lost(resource.ID, lookupErr)
	}

	var created R
	err = f.engine.Create(ctx, obj, resource.Name, resource.SingleRequest, func(ctx context.Context, token string) (err error) {
		created, err = resource.Create(ctx, token)
		return err
	})
	if err != nil {
		return none, err
	}
	return created, nil
}
