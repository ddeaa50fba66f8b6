package finalize

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/object"
)

var fingerprintFormat = regexp.MustCompile(`^sha256:[0-9a-f]{32}$`)

func fingerprint(account string) string {
	sum := sha256.Sum256([]byte(fold(account)))
	return fmt.Sprintf("sha256:%x", sum[:16])
}

// checkAccount compares the account of obj's credentials with the one recorded.
// If none is recorded, it asks for the account only if it is to be recorded.
// It returns the current fingerprint, if it asked.
func (k *keeper) checkAccount(ctx context.Context, obj client.Object, toRecord bool) (string, []blocker) {
	text, recorded := obj.GetAnnotations()[accountAnnotation]
	if k.account == nil || !recorded && !toRecord {
		return "", nil
	}
	if recorded && !fingerprintFormat.MatchString(fold(text)) {
		return "", []blocker{refused(reasonInvalidValue, badValue(accountAnnotation, text, `"sha256:" and 32 hex digits`))}
	}
	var account string
	err := k.call(ctx, func(ctx context.Context) (err error) {
		if account, err = k.account(ctx, object.Copy(obj)); err == nil && fold(account) == "" {
			err = errclass.Verdict{Code: "EmptyAccount"}.Mark(errors.New("Account returned an empty string"))
		}
		return err
	})
	if err != nil {
		return "", []blocker{k.blocked(reasonPlanFailed, "finding the account", err)}
	}
	current := fingerprint(account)
	if recorded && current != fold(text) {
		b := refused(reasonWrongAccount, fmt.Errorf(
			"the credentials are for another account or region than the one recorded, %s; restore them, or accept the change with the annotation %s=%s",
			fold(text), accountAnnotation, current))
		b.err = errclass.Mark(b.err, errclass.Denied)
		return "", []blocker{b}
	}
	return current, nil
}
