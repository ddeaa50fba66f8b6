package finalize

import (
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/internal/object"
)

// Intent is what an object's record says to the controller's own code.
type Intent struct {
	// Token marks the object's resources as its own. It begins as the object's
	// UID and, unlike that, survives clusterctl move and a restore.
	Token string
}

// IntentOf returns the intent of obj, or an error if its record is corrupt or another
// object's. The functions of a [Resource] need not call it: each [Entry] has the token.
func IntentOf(obj client.Object) (Intent, error) {
	if object.IsNil(obj) {
		return Intent{}, fmt.Errorf("finalize: %w", errNilObject)
	}
	record, err := annotation.Read(obj, "", "")
	if err != nil {
		return Intent{}, blocker.Invalid(blocker.ReasonInvalidValue, err).ErrWithMessage()
	}
	return Intent{Token: record.Token}, nil
}
