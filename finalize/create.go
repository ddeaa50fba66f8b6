package finalize

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/internal/object"
)

// Create stores the intent to create a resource, then calls create with the
// object's token, to use as a tag or an idempotency key. Call it after Guard
// has proceeded and a lookup by [Intent.Token] has found nothing. Name the
// resource as the step that deletes it, and make just one cloud call in create.
//
// For [Config.CreateWindow] after that, the resource's absence is not trusted:
// deletion waits, and so does a second Create. A Denied or Invalid error is a
// refusal, and opens no window. So an interrupted create resolves by itself:
// the lookup finds the resource, or the window passes and Create runs again.
//
// Create returns the error of create, or one for retry.Result that says why it
// was not called. It changes obj in memory only with [Config.SaveByUpdate].
func (f *Finalizer[T]) Create(ctx context.Context, obj T, resource string, create func(ctx context.Context, token string) error) error {
	k := f.k
	switch err := validateStepName(resource); {
	case object.IsNil(obj):
		return fmt.Errorf("finalize: %w", errNilObject)
	case create == nil:
		return errors.New("finalize: the create function is nil")
	case err != nil:
		return fmt.Errorf("finalize: %w", err)
	}
	if err := k.acquireHolds(ctx, obj); err != nil {
		return err
	}

	var undo func(live client.Object, r refusal) error
	var token string
	err := k.editAnnotations(ctx, obj, func(live client.Object) (err error) {
		token, undo, err = k.intend(ctx, obj, live, fold(resource))
		return err
	})
	if err != nil {
		return err
	}

	err = create(ctx, token)
	if class := k.policy.Classifier.Of(err); (class == errclass.Denied || class == errclass.Invalid) && !errtree.FromKubernetes(err) {
		r := refusal{clock.Now(ctx).UTC(), obj.GetGeneration(), class.String()}
		if err := k.editAnnotations(ctx, obj, func(live client.Object) error { return undo(live, r) }); err != nil {
			log.FromContext(ctx).Error(err, "Cannot record that the create was refused, so its outcome counts as unknown")
		}
	}
	return err
}

// intend notes an attempt on live, if one may be made. Undo turns it into a refusal.
func (k *keeper) intend(ctx context.Context, view, live client.Object, resource string) (token string, undo func(client.Object, refusal) error, err error) {
	if !k.on(live) && !object.Deleting(live) {
		return "", nil, errors.New("finalize: Create needs the finalizer: call Guard first")
	}
	if state, err := k.pause.CheckLive(ctx, live); err != nil {
		return "", nil, err
	} else if !state.CanProvision() {
		return "", nil, pausedBy(state).err
	}
	record, err := readIntent(live)
	if err != nil {
		return "", nil, refused(reasonInvalidValue, err).published()
	}
	// If the caller has not seen the last attempt, its lookup did not look for it.
	seen, _ := readIntent(view)
	last, now := record.Resources[resource], clock.Now(ctx).UTC()
	if object.Deleting(live) || !seen.Resources[resource].Started.Equal(last.Started) {
		return "", nil, errChanged
	}
	if b, ok := k.unsettled(record, resource, now); ok {
		return "", nil, b.err
	}
	// Each attempt writes to the object, which starts another pass at once.
	// Repeating the refusal for a while keeps that from becoming a hot loop.
	if r := last.Refused; r.Generation == live.GetGeneration() && now.Sub(r.At) < k.createWindow/4 {
		class := errclass.Denied
		if r.Class == errclass.Invalid.String() {
			class = errclass.Invalid
		}
		return "", nil, errclass.Verdict{Class: class, Code: "CreateRefused"}.Mark(fmt.Errorf("the cloud has just refused to create %q", resource))
	}

	recorded := live.GetAnnotations()[accountAnnotation]
	account, blockers := k.checkAccount(ctx, live, true)
	if blockers != nil {
		return "", nil, blockers[0].published()
	}
	if record.Token == "" {
		record = intentRecord{intentVersion, live.GetName(), string(uuid.NewUUID()), map[string]attempt{}}
	}
	record.Resources[resource] = attempt{Started: now}
	annotate(live, intentAnnotation, string(marshal(record)))
	annotate(live, accountAnnotation, cmp.Or(account, recorded))

	return record.Token, func(live client.Object, r refusal) error {
		record, err := readIntent(live)
		if err != nil || record.Token == "" { // A move has replaced the annotations.
			return err
		}
		record.Resources[resource] = attempt{last.Started, r}
		annotate(live, intentAnnotation, string(marshal(record)))
		annotate(live, accountAnnotation, recorded) // Wrong credentials must not tie the object to their account.
		return nil
	}, nil
}

// editAnnotations applies edit to the live object and stores the result.
func (k *keeper) editAnnotations(ctx context.Context, view client.Object, edit func(live client.Object) error) error {
	before, after, err := k.edit(ctx, view, false, edit)
	if errors.Is(err, errGone) {
		return errChanged
	}
	if err == nil && k.useUpdate && before.GetResourceVersion() == view.GetResourceVersion() {
		view.SetResourceVersion(after.GetResourceVersion())
		for _, key := range [...]string{intentAnnotation, accountAnnotation} {
			annotate(view, key, after.GetAnnotations()[key])
		}
	}
	return err
}

// ConfirmAbsence weighs the error from looking a resource up, before the caller
// acts on it. It returns that error as it is, unless that is a NotFound which
// proves nothing: one from another [Config.Account] than the resource was
// created in, or one within the window of a [Finalizer.Create]. It then returns
// an error that says so, and is not NotFound.
func (f *Finalizer[T]) ConfirmAbsence(ctx context.Context, obj T, resource string, lookup error) error {
	k := f.k
	if lookup == nil || k.ignoreGone(lookup) != nil {
		return lookup
	}
	if object.IsNil(obj) {
		return fmt.Errorf("finalize: %w", errNilObject)
	}
	record, err := readIntent(obj)
	if err != nil {
		return refused(reasonInvalidValue, err).published()
	}
	if _, blockers := k.checkAccount(ctx, obj, false); blockers != nil {
		return blockers[0].published()
	}
	if b, ok := k.unsettled(record, resource, clock.Now(ctx)); ok {
		return b.err
	}
	return lookup
}
