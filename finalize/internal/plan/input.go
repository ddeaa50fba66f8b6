package plan

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/fieldpath"
)

// Object is any Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// InputRules say which fields of an object a plan may depend on. Finalizers,
// managedFields, and our own conditions never count, and of the record only the entries do.
type InputRules struct {
	// Clear empties the fields that the author has left out. It may be nil.
	Clear func(Object)
	// ReadyIsOurs says that the library writes the Ready condition during a deletion.
	ReadyIsOurs bool
}

// Digest stands for an input. Equal inputs give the same plan.
type Digest [16]byte

// Digest returns that of obj's input.
func (r InputRules) Digest(obj Object) Digest { return digestOf(r.inputOf(obj)) }

// SpecDigest changes with obj's generation, unless only cleared fields have raised that.
func (r InputRules) SpecDigest(obj Object) Digest {
	if r.Clear == nil {
		return digestOf(map[string]any{"generation": obj.GetGeneration()})
	}
	input := r.inputOf(obj)
	delete(input, "metadata")
	delete(input, "status")
	return digestOf(input)
}

func digestOf(content map[string]any) Digest {
	data, _ := json.Marshal(content) // Unstructured content always encodes.
	sum := sha256.Sum256(data)
	return Digest(sum[:len(Digest{})])
}

// Same reports whether two versions of an object have the same input.
func (r InputRules) Same(a, b Object) bool { return r.Digest(a) == r.Digest(b) }

// ChangedPaths names the fields in which two inputs differ, in order, and none of their values.
func (r InputRules) ChangedPaths(a, b Object) []string {
	return fieldpath.Changed(r.inputOf(a), r.inputOf(b))
}

func (r InputRules) inputOf(original Object) map[string]any {
	obj := original.DeepCopyObject().(Object)
	if r.Clear != nil {
		r.Clear(obj)
		obj.SetGeneration(0) // It rises with a cleared field of the spec.
		for key, value := range original.GetAnnotations() {
			if strings.HasPrefix(key, annotation.Prefix) { // They are not the author's to leave out.
				annotation.Set(obj, key, value)
			}
		}
	}
	obj.SetAnnotations(annotation.WithoutStored(obj.GetAnnotations()))
	annotation.Set(obj, annotation.RecordKey, annotation.EntriesOf(original))
	if len(obj.GetAnnotations()) == 0 {
		obj.SetAnnotations(nil)
	}
	obj.SetFinalizers(nil)
	obj.SetManagedFields(nil)
	obj.SetResourceVersion("")

	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil { // Then only the very same version is known to be equal.
		return map[string]any{"metadata": map[string]any{"resourceVersion": original.GetResourceVersion()}}
	}
	delete(content, "apiVersion") // Typed clients fill these in only sometimes.
	delete(content, "kind")
	r.reduceConditions(content, "status")
	return content
}

// reduceConditions goes through parent[key] and the objects within it, such
// as status.v1beta2. It also removes whatever is left empty.
func (r InputRules) reduceConditions(parent map[string]any, key string) {
	switch value := parent[key].(type) {
	case map[string]any:
		for child := range value {
			r.reduceConditions(value, child)
		}
		if len(value) == 0 {
			delete(parent, key)
		}
	case []any:
		if key != "conditions" {
			return
		}
		others := r.othersConditionsByType(value)
		parent[key] = others
		if len(others) == 0 {
			delete(parent, key)
		}
	case nil:
		delete(parent, key)
	}
}

// ourConditions are those that finalize writes.
var ourConditions = []string{capi.DeletingCondition, capi.PausedCondition, annotation.BackupCondition, "Orphaned", "FinalizerAdded"}

// conditionText has the fields that change while a condition means the same.
var conditionText = []string{"message", "lastTransitionTime", "lastHeartbeatTime", "lastProbeTime", "lastUpdateTime"}

func (r InputRules) othersConditionsByType(conditions []any) map[string]any {
	byType := map[string]any{}
	for i, item := range conditions {
		condition, _ := item.(map[string]any)
		name, _ := condition["type"].(string)
		if slices.Contains(ourConditions, name) || r.ReadyIsOurs && name == capi.ReadyCondition {
			continue
		}
		for _, field := range conditionText {
			delete(condition, field)
		}
		if _, taken := byType[name]; taken || name == "" {
			name = strconv.Itoa(i)
		}
		byType[name] = item
	}
	return byType
}
