package engine

import (
	"cmp"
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

const findingAccount = "finding the account"

// AccountIn returns the fingerprint that the record has, or "" if there is none or the engine cannot check it.
func (e *Engine) AccountIn(record Record) string {
	if e.Spec.Account == nil {
		return ""
	}
	return cmp.Or(record.Own.Account, record.Account)
}

// SetAccount notes a fingerprint that has been checked. An empty one changes nothing.
func SetAccount(record *Record, fingerprint string) {
	record.Own.Account = cmp.Or(fingerprint, record.Own.Account)
	if record.AcceptedAccount == fingerprint {
		record.AcceptedAccount = ""
	}
}

// accountToRecord returns "" if the record needs none. Until the account is known,
// nothing may be provisioned, since a later change of it would go unnoticed.
func (e *Engine) accountToRecord(ctx context.Context, obj client.Object, record Record) (string, blocker.List) {
	recorded := e.AccountIn(record)
	if e.Spec.Account == nil || recorded != "" && record.AcceptedAccount == "" {
		return "", nil
	}
	current, blockers := e.currentAccount(ctx, obj)
	if recorded != "" && current != record.AcceptedAccount {
		return "", blockers
	}
	return current, blockers
}

// CheckAccount returns the fingerprint of the account that obj's credentials lead to, or "" without
// Config.Account. It blocks if the record has another, unless the record proves that nothing was made there.
func (e *Engine) CheckAccount(ctx context.Context, obj client.Object, record Record) (string, blocker.List) {
	if e.Spec.Account == nil {
		return "", nil
	}
	current, blockers := e.currentAccount(ctx, obj)
	if blockers == nil && !record.Own.ProvesNothingMade(e.declaredNames) {
		blockers = e.compareAccount(obj, record, current)
	}
	return current, blockers
}

func (e *Engine) currentAccount(ctx context.Context, obj client.Object) (string, blocker.List) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	account, err := e.askForAccount(ctx, obj)
	if err != nil {
		return "", e.BlockedBy(blocker.ReasonPlanFailed, findingAccount, err)
	}
	return annotation.Fingerprint(account), nil
}

func (e *Engine) compareAccount(obj client.Object, record Record, current string) blocker.List {
	recorded := e.AccountIn(record)
	if recorded == "" || current == recorded || current == record.AcceptedAccount {
		return nil
	}
	return blocker.Denied(blocker.ReasonWrongAccount, fmt.Errorf(
		"the credentials are for another account or region than the one recorded, %s; restore them or, if the resources have moved, run: %s",
		recorded, annotation.Command(e.IdentityOf(obj), annotation.AccountKey, current)))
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

// checkAccounts blocks if the credentials of the subject, or of a user of its
// shared steps, lead to another account than the one recorded.
func (c *Cleanup) checkAccounts(ctx context.Context) blocker.List {
	for _, s := range append([]*Subject{c.Spec.Subject}, c.Spec.Users...) {
		recorded := s.Engine.AccountIn(s.Record)
		if recorded == "" {
			continue
		}
		var account string
		err := c.patience.Do(ctx, func() (err error) {
			account, err = s.Engine.askForAccount(ctx, s.Obj)
			return err
		})
		if err != nil {
			return c.Engine.BlockedBy(blocker.ReasonPlanFailed, findingAccount, err)
		}
		if blockers := s.Engine.compareAccount(s.Obj, s.Record, annotation.Fingerprint(account)); blockers != nil {
			return blockers
		}
		if s == c.Spec.Subject {
			c.Spec.Memory.Quota = account
		}
	}
	return nil
}
