package annotation

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// statePrefix is for what later releases store. This one ignores it.
const statePrefix = Prefix + "state-"

var knownKeys = append([]string{DeletionPolicyKey, AbandonKey, InstanceKey, RecordKey}, absorbedKeys[:]...)

// CheckKeys returns an error for an unknown key under our prefix, in any letter
// case. It may be a misspelt order to retain.
func CheckKeys(obj metav1.Object) error {
	var unknown []string
	for key := range obj.GetAnnotations() {
		if strings.HasPrefix(strings.ToLower(key), Prefix) && !strings.HasPrefix(key, statePrefix) && !slices.Contains(knownKeys, key) {
			unknown = append(unknown, key)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	key := slices.Min(unknown)
	for _, known := range knownKeys {
		if lettersOf(known) == lettersOf(key) {
			return fmt.Errorf("the annotation %s is unknown: write it as %s, or remove it", key, known)
		}
	}
	return fmt.Errorf("the annotation %s is unknown: want %s or %s, or remove it", key, DeletionPolicyKey, AbandonKey)
}

func lettersOf(key string) string {
	return strings.NewReplacer("-", "", "_", "", ".", "").Replace(strings.ToLower(key))
}
