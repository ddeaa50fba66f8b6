// Package annotation reads and writes the formats that are stored on objects.
// It works in memory alone. docs/formats.md describes each format.
package annotation

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Prefix begins every key.
const Prefix = "safedelete/"

// The keys. Every later release reads them.
const (
	RecordKey = "safedelete/record"

	// An operator's standing orders.
	DeletionPolicyKey = "safedelete/deletion-policy"
	AbandonKey        = "safedelete/abandon"
	// InstanceKey stands until the instance that it names has written the record.
	InstanceKey = "safedelete/instance"

	// An operator's corrections, which the next write moves into the record.
	AccountKey  = "safedelete/account"
	TokenKey    = "safedelete/token"
	TakeOverKey = "safedelete/take-over"

	// Formats 1 and 2 stored these, and the account.
	createKey   = "safedelete/create"
	progressKey = "safedelete/progress"
)

// absorbedKeys are those that [Read] merges into the record.
var absorbedKeys = [...]string{AccountKey, TokenKey, TakeOverKey, createKey, progressKey}

// Reset is the value by which an operator drops what is stored under a key.
// Removing the annotation would not do, since it would be put back.
const Reset = "none"

func isReset(value string) bool { return strings.EqualFold(strings.TrimSpace(value), Reset) }

// Normalize gives the form in which names and typed values are compared.
func Normalize(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// Set sets an annotation, or removes it if value is empty.
func Set(obj metav1.Object, key, value string) {
	annotations := obj.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	if value == "" {
		delete(annotations, key)
	} else {
		annotations[key] = value
	}
	obj.SetAnnotations(annotations)
}

// badValue describes an annotation that cannot be used.
func badValue(key, value, want string) error {
	return fmt.Errorf("the annotation %s is %.80q: want %s", key, value, want)
}
