// Package testkind has the custom resources of the library's own tests.
package testkind

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

// Widget is a namespaced object with a cloud resource.
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status"`
}

// Spec is the spec of every kind here.
type Spec struct {
	ClusterName string `json:"clusterName,omitempty"`
	Paused      *bool  `json:"paused,omitempty"`
	Value       string `json:"value,omitempty"`
}

// Status is the status of every kind here.
type Status struct {
	ID         string             `json:"id,omitempty"`
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

type (
	// Parent is a namespaced parent of Widgets.
	Parent Widget
	// Region is a cluster-scoped parent of Widgets.
	Region Widget
	// Cluster stands in for Cluster API's.
	Cluster Widget
)

func (w *Widget) clone() *Widget {
	out := *w
	w.DeepCopyInto(&out.ObjectMeta)
	out.Status.Conditions = slices.Clone(w.Status.Conditions)
	if w.Spec.Paused != nil {
		out.Spec.Paused = ptr.To(*w.Spec.Paused)
	}
	return &out
}

// DeepCopyObject implements runtime.Object.
func (w *Widget) DeepCopyObject() runtime.Object { return w.clone() }

// DeepCopyObject implements runtime.Object.
func (p *Parent) DeepCopyObject() runtime.Object { return (*Parent)((*Widget)(p).clone()) }

// DeepCopyObject implements runtime.Object.
func (r *Region) DeepCopyObject() runtime.Object { return (*Region)((*Widget)(r).clone()) }

// DeepCopyObject implements runtime.Object.
func (c *Cluster) DeepCopyObject() runtime.Object { return (*Cluster)((*Widget)(c).clone()) }

// List is a list of any kind here.
type List[T Widget | Parent | Region | Cluster] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []T `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (l *List[T]) DeepCopyObject() runtime.Object {
	out := &List[T]{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, item := range l.Items {
		w := Widget(item)
		out.Items = append(out.Items, T(*w.clone()))
	}
	return out
}
