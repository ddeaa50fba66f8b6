package engine

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/object"
)

// CheckAccount blocks if obj has recorded an account, and its credentials now lead to another.
func (e *Engine) CheckAccount(ctx context.Context, obj client.Object) blocker.List {
	if !e.ChecksAccountOf(obj) {
		return nil
	}
	_, blockers := e.verifiedAccount(ctx, obj, callAtOnce)
	return blockers
}

// ChecksAccountOf reports whether obj has recorded an account, usable or not, that the engine can check.
func (e *Engine) ChecksAccountOf(obj client.Object) bool {
	recorded, err := annotation.ReadAccount(obj)
	return e.Spec.Account != nil && (recorded != "" || err != nil)
}

// A scheduler decides whether a function of the author's is called now.
type scheduler func(ctx context.Context, call func(context.Context) error) error

func callAtOnce(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return call(ctx)
}

// verifiedAccount returns the account that obj's credentials lead to, or ""
// without Config.Account. It blocks if obj has recorded another.
func (e *Engine) verifiedAccount(ctx context.Context, obj client.Object, schedule scheduler) (string, blocker.List) {
	if e.Spec.Account == nil {
		return "", nil
	}
	recorded, err := annotation.ReadAccount(obj)
	if err != nil {
		return "", blocker.Invalid(blocker.ReasonInvalidValue, err)
	}
	var account string
	err = schedule(ctx, func(ctx context.Context) (err error) {
		account, err = e.askForAccount(ctx, obj)
		return err
	})
	if err != nil {
		return "", e.BlockedBy(blocker.ReasonPlanFailed, "finding the account", err)
	}
	current := annotation.Fingerprint(account)
	if recorded != "" && current != recorded {
		return "", blocker.Denied(blocker.ReasonWrongAccount, fmt.Errorf(
			"the credentials are for another account or region than the one recorded, %s; restore them, or accept the change with the annotation %s=%s",
			recorded, annotation.AccountKey, current))
	}
	return account, nil
}

func (e *Engine) askForAccount(ctx context.Context, obj client.Object) (string, error) {
	account, err := plan.CallValue(ctx, e.Settings.Timeout, func(ctx context.Context) (string, error) {
		return e.Spec.Account(ctx, object.Copy(obj))
	})
	if err != nil {
		return "", err
	}
	if annotation.Normalize(account) == "" {
		return "", errclass.Verdict{Code: "EmptyAccount"}.Mark(errors.New("Account returned an empty string"))
	}
	return account, nil
}
