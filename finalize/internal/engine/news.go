package engine

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/object"
)

// News stands for all that, when it changes, makes a pass worth running at once. It is a sum of hashes.
type News struct {
	// orders are what people say to the library, and edits the changes of the spec and the finalizers.
	orders, edits uint64
}

// Add returns the news of the objects of both.
func (n News) Add(other News) News {
	return News{orders: n.orders + other.orders, edits: n.edits + other.edits}
}

var newsSeed = maphash.MakeSeed()

// NewsOf makes no request.
func (e *Engine) NewsOf(ctx context.Context, obj client.Object) (news News) {
	type fact struct {
		of         types.UID
		key, value string
	}
	hash := func(key, value string) uint64 { return maphash.Comparable(newsSeed, fact{obj.GetUID(), key, value}) }

	for key, value := range obj.GetAnnotations() {
		isOwnWrite := key == annotation.RecordKey && strings.HasPrefix(value, "{")
		if strings.HasPrefix(key, annotation.Prefix) && !isOwnWrite || slices.Contains(pinnedAnnotations, key) {
			news.orders += hash(key, value)
		}
	}
	if policy := e.policyField(obj); policy != "" {
		news.orders += hash("policy", policy)
	}
	if e.IsPastDeadline(ctx, obj) {
		news.orders += hash("deadline", "")
	}

	news.edits = e.hashOfSpec(obj)
	if object.Deleting(obj) {
		news.edits += hash("deleting", "")
	}
	for _, finalizer := range obj.GetFinalizers() {
		news.edits += hash("finalizer", finalizer)
	}
	return news
}

func (e *Engine) hashOfSpec(obj client.Object) uint64 {
	if e.Spec.Input.Clear == nil {
		return maphash.Comparable(newsSeed, obj.GetGeneration())
	}
	return maphash.Comparable[plan.Digest](newsSeed, e.Spec.Input.SpecDigest(obj))
}
