package finalize

import (
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The annotations. They are a stored format: see docs/formats.md.
const (
	policyAnnotation  = "safedelete/deletion-policy"
	abandonAnnotation = "safedelete/abandon"
	intentAnnotation  = "safedelete/create"
	accountAnnotation = "safedelete/account"
)

// badValue describes an annotation that cannot be used.
func badValue(key, value, want string) error {
	return fmt.Errorf("the annotation %s is %.80q: want %s", key, value, want)
}

// annotate sets an annotation in memory, or removes it if value is empty.
func annotate(obj client.Object, key, value string) {
	annotations := obj.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	if annotations[key] = value; value == "" {
		delete(annotations, key)
	}
	obj.SetAnnotations(annotations)
}
