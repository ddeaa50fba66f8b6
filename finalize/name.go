package finalize

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func validateName(name string) error {
	switch name {
	case "":
		return errors.New("the finalizer name is empty")
	case metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents, "kubernetes":
		return fmt.Errorf("the finalizer name %q belongs to Kubernetes", name)
	}
	if strings.TrimSpace(name) != name {
		return fmt.Errorf("the finalizer name %q has spaces around it", name)
	}
	if problems := validation.IsQualifiedName(name); len(problems) > 0 {
		return fmt.Errorf("the finalizer name %.400q is not valid: %s", name, strings.Join(problems, "; "))
	}
	return nil
}

// names is one finalizer, under its current and former names.
type names struct {
	current string
	former  []string
}

func (n names) ours(name string) bool { return name == n.current || slices.Contains(n.former, name) }

// on reports whether obj has the finalizer under any name.
func (n names) on(obj client.Object) bool { return slices.ContainsFunc(obj.GetFinalizers(), n.ours) }

// upToDate reports whether obj has it under the current name alone.
func (n names) upToDate(obj client.Object) bool {
	list := obj.GetFinalizers()
	return slices.Contains(list, n.current) &&
		!slices.ContainsFunc(n.former, func(name string) bool { return slices.Contains(list, name) })
}

// without returns a copy of obj's finalizers with ours left out.
func (n names) without(obj client.Object) []string {
	return slices.DeleteFunc(slices.Clone(obj.GetFinalizers()), n.ours)
}

// with returns a copy of obj's finalizers with ours there once.
func (n names) with(obj client.Object) []string { return append(n.without(obj), n.current) }
