package finalize

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/related"
)

// Dependents selects Kubernetes objects of type D that must go before the
// object being finalized. They are read live, from that object's namespace.
// With neither Labels nor Match set, it selects those that the object owns.
type Dependents[D client.Object] struct {
	// Labels selects those with all these labels.
	Labels map[string]string
	// Match selects those for which it returns true.
	Match func(D) bool
	// AllNamespaces looks in every namespace, as a cluster-scoped object always does.
	AllNamespaces bool
	// Optional makes the step done if the kind is not installed. An outage of
	// discovery still holds. To notice a CRD that is removed while it runs,
	// the controller needs get on customresourcedefinitions.
	Optional bool
	// Kind gives the kind if D is unstructured.
	Kind D
}

// Await returns a step that waits until the dependents are gone, and names
// those that remain.
func (d Dependents[D]) Await(stepName string) Step {
	return d.step(stepName, false)
}

// Delete returns a step that deletes the dependents and waits until they are
// gone. It spares a newer object of the same name, and waits for one that is
// paused or moving by its annotations. After a delete with --cascade=orphan it
// spares what the object owned, unless Labels or Match select that.
func (d Dependents[D]) Delete(stepName string) Step {
	return d.step(stepName, true)
}

func (d Dependents[D]) step(name string, deletes bool) Step {
	return Step{Name: name, readyMade: related.Dependents{
		Name:          name,
		Like:          d.Kind,
		Labels:        d.Labels,
		Match:         untyped(d.Match),
		AllNamespaces: d.AllNamespaces,
		Optional:      d.Optional,
		Deletes:       deletes,
	}}
}

// AwaitFinalizer returns a step that waits until another controller has
// removed its finalizer from the object.
func AwaitFinalizer(stepName, finalizer string) Step {
	return Step{Name: stepName, readyMade: related.AwaitFinalizer{Finalizer: finalizer}}
}
