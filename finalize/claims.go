package finalize

import (
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/internal/object"
)

// Claims is all by which an object may own a resource. It proves no ownership,
// so use it to spare resources, as package leftover does, and never to delete them.
type Claims struct {
	// Tokens has the object's UID, and each token that it has or has had.
	Tokens []string
	// IDs are those in its record.
	IDs []string
	// Retained says that its resources are to outlive it.
	Retained bool
}

// ClaimsOf reads the record of obj, in any format, and its backup in the status. It returns an error if the record is corrupt.
func ClaimsOf(obj client.Object) (Claims, error) {
	if object.IsNil(obj) {
		return Claims{}, fmt.Errorf("finalize: %w", errNilObject)
	}
	backup := engine.StoredCondition(obj, ConditionRecordsCopied)
	claims, err := annotation.ClaimsOf(obj, backup.Message)
	return Claims(claims), err
}
