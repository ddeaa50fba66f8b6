package plan

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
)

// OwnWrites are the changes that the author's function has made to an object.
type OwnWrites struct {
	// Read is what the function was given, and Left what it has left in memory.
	Read, Left Object
	// CleanedBefore is the last other input whose cleanup was complete, or zero.
	CleanedBefore Digest
}

// Covers reports whether the cleanup of w.Read also covers stored, which it
// does if they differ only by the function's own writes.
//
// A field that equals what the function left in memory is its own. But a direct
// Patch or Update decodes the server's reply into the object, with the changes
// of others. Once the resourceVersion has moved, only what cannot name a new
// resource counts: removals and conditions.
//
// A function that saves "Deleting", and then goes back to the "Deleted" that it read, leaves a patch helper
// nothing to save. Its conditions then swing between two states, and the cleanup of one covers the other.
func (r InputRules) Covers(w OwnWrites, stored Object) bool {
	comparison := ownWritesComparison{onlyHarmless: w.Left.GetResourceVersion() != w.Read.GetResourceVersion()}
	comparison.anyConditions = w.CleanedBefore != Digest{} && w.CleanedBefore == r.Digest(stored)
	inputs := [3]map[string]any{r.inputOf(w.Read), r.inputOf(w.Left), r.inputOf(stored)}
	for _, input := range inputs { // It rises with the function's own writes to the spec.
		unstructured.RemoveNestedField(input, "metadata", "generation")
	}
	return comparison.covers(inputs[0], inputs[1], inputs[2])
}

type ownWritesComparison struct{ onlyHarmless, anyConditions, inStatus bool }

func (c ownWritesComparison) covers(read, left, stored any) bool {
	if equality.Semantic.DeepEqual(read, stored) {
		return true
	}
	readFields, readIsObject := read.(map[string]any)
	leftFields, _ := left.(map[string]any)
	storedFields, storedIsObject := stored.(map[string]any)
	isObject := (readIsObject || read == nil) && (storedIsObject || stored == nil)
	if !isObject {
		return equality.Semantic.DeepEqual(left, stored) && (!c.onlyHarmless || isRemoval(read, stored))
	}
	for key := range sets.KeySet(readFields).Union(sets.KeySet(storedFields)) {
		isConditions := c.inStatus && key == "conditions"
		if isConditions && c.anyConditions {
			continue
		}
		inner := c
		inner.onlyHarmless, inner.inStatus = c.onlyHarmless && !isConditions, c.inStatus || key == "status"
		if !inner.covers(readFields[key], leftFields[key], storedFields[key]) {
			return false
		}
	}
	return true
}

// isRemoval reports whether after has nothing that before lacks.
func isRemoval(before, after any) bool {
	switch after := after.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := before.(map[string]any)
		for key, value := range after {
			if !isRemoval(fields[key], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := before.([]any)
		for _, kept := range after {
			if !slices.ContainsFunc(items, func(item any) bool { return isRemoval(item, kept) }) {
				return false
			}
		}
		return true
	}
	return reflect.ValueOf(after).IsZero() || after == before
}
