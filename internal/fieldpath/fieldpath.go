// Package fieldpath names the fields in which two unstructured objects differ.
package fieldpath

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Changed returns paths such as "status.message", sorted. A list counts as one field.
func Changed(a, b map[string]any) []string {
	paths := changedUnder("", a, b)
	slices.Sort(paths)
	return paths
}

func changedUnder(prefix string, a, b map[string]any) []string {
	var paths []string
	for key := range sets.KeySet(a).Union(sets.KeySet(b)) {
		innerA, aIsObject := a[key].(map[string]any)
		innerB, bIsObject := b[key].(map[string]any)
		if aIsObject || bIsObject {
			paths = append(paths, changedUnder(prefix+key+".", innerA, innerB)...)
		} else if !equality.Semantic.DeepEqual(a[key], b[key]) {
			paths = append(paths, prefix+key)
		}
	}
	return paths
}
