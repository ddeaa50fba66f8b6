// Package kube is a simulated management cluster: an API server, a garbage
// collector, and for each process a cache and a manager. The controllers in a
// process are controller-runtime's own. It knows nothing of the library.
package kube

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Names that the provider, the world and the oracle agree on.
const (
	Finalizer       = "sim.example.com/cleanup"
	SecretFinalizer = "sim.example.com/credentials"
	ParentLabel     = "sim.example.com/network"
	SecretName      = "credentials"
	AccountKey      = "account"
)

// Machine is the object that has cloud resources.
type Machine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status"`
}

type (
	// Network is the parent of machines.
	Network Machine
	// Cluster stands in for Cluster API's.
	Cluster Machine
)

// Spec is that of every kind here.
type Spec struct {
	ClusterName string `json:"clusterName,omitempty"`
	Paused      bool   `json:"paused,omitempty"`
	// CloudName begins the names of the object's resources.
	CloudName  string   `json:"cloudName,omitempty"`
	Volumes    []string `json:"volumes,omitempty"`
	ProviderID string   `json:"providerID,omitempty"`
	// Zone is the CloudName of a member's parent, and Domain its shared key.
	Zone   string `json:"zone,omitempty"`
	Domain string `json:"domain,omitempty"`
	// Identity is what a person takes the object to be: a move or a restore keeps
	// it, and a copy has another. Only the oracle reads it, and ParentIdentity.
	Identity       string `json:"identity,omitempty"`
	ParentIdentity string `json:"parentIdentity,omitempty"`
}

// Status is that of every kind here.
type Status struct {
	// IDs has those of the resources, by name.
	IDs        map[string]string  `json:"ids,omitempty"`
	Heartbeat  int                `json:"heartbeat,omitempty"`
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// GetConditions is for Cluster API's patch helper.
func (m *Machine) GetConditions() []metav1.Condition { return m.Status.Conditions }

// SetConditions is for Cluster API's patch helper.
func (m *Machine) SetConditions(conditions []metav1.Condition) { m.Status.Conditions = conditions }

// DeepCopy returns a copy.
func (m *Machine) DeepCopy() *Machine {
	out := *m
	m.DeepCopyInto(&out.ObjectMeta)
	out.Spec.Volumes = slices.Clone(m.Spec.Volumes)
	out.Status.IDs = maps.Clone(m.Status.IDs)
	out.Status.Conditions = slices.Clone(m.Status.Conditions)
	return &out
}

// DeepCopyObject implements runtime.Object.
func (m *Machine) DeepCopyObject() runtime.Object { return m.DeepCopy() }

// DeepCopyObject implements runtime.Object.
func (n *Network) DeepCopyObject() runtime.Object { return (*Network)((*Machine)(n).DeepCopy()) }

// DeepCopyObject implements runtime.Object.
func (c *Cluster) DeepCopyObject() runtime.Object { return (*Cluster)((*Machine)(c).DeepCopy()) }

// Content gives the spec and status of an object, or an empty one for a Secret.
func Content(obj client.Object) *Machine {
	switch obj := obj.(type) {
	case *Machine:
		return obj
	case *Network:
		return (*Machine)(obj)
	case *Cluster:
		return (*Machine)(obj)
	}
	return &Machine{}
}

// List is a list of any kind here.
type List[T Machine | Network | Cluster] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []T `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (l *List[T]) DeepCopyObject() runtime.Object {
	out := &List[T]{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, item := range l.Items {
		m := Machine(item)
		out.Items = append(out.Items, T(*m.DeepCopy()))
	}
	return out
}

// Versions has the group and version of each kind.
var Versions = map[string]schema.GroupVersion{
	"Machine": {Group: "sim.example.com", Version: "v1"},
	"Network": {Group: "sim.example.com", Version: "v1"},
	"Cluster": {Group: "cluster.x-k8s.io", Version: "v1beta2"},
	"Secret":  corev1.SchemeGroupVersion,
}

var scheme, mapper = func() (*runtime.Scheme, meta.RESTMapper) {
	scheme := runtime.NewScheme()
	mapper := meta.NewDefaultRESTMapper(slices.Collect(maps.Values(Versions)))
	add := func(obj client.Object, list client.ObjectList) {
		kind := KindOf(obj)
		scheme.AddKnownTypeWithName(Versions[kind].WithKind(kind), obj)
		scheme.AddKnownTypeWithName(Versions[kind].WithKind(kind+"List"), list)
		mapper.Add(Versions[kind].WithKind(kind), meta.RESTScopeNamespace)
	}
	add(&Machine{}, &List[Machine]{})
	add(&Network{}, &List[Network]{})
	add(&Cluster{}, &List[Cluster]{})
	add(&corev1.Secret{}, &corev1.SecretList{})
	return scheme, mapper
}()

// KindOf returns the kind of an object, which may be metadata alone.
func KindOf(obj runtime.Object) string {
	if metadata, ok := obj.(*metav1.PartialObjectMetadata); ok {
		return metadata.Kind
	}
	return reflect.TypeOf(obj).Elem().Name()
}

// Key identifies an object on one server.
type Key struct{ Kind, Namespace, Name string }

// KeyOf returns the key of obj.
func KeyOf(obj client.Object) Key {
	return Key{Kind: KindOf(obj), Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

func (k Key) String() string { return k.Kind + " " + k.Namespace + "/" + k.Name }

// OwnedBy returns an owner reference.
func OwnedBy(owner client.Object) metav1.OwnerReference {
	return *metav1.NewControllerRef(owner, Versions[KindOf(owner)].WithKind(KindOf(owner)))
}

// Copy returns a deep copy of obj.
func Copy(obj client.Object) client.Object { return obj.DeepCopyObject().(client.Object) }

// IsDeleting reports whether obj has a deletion timestamp.
func IsDeleting(obj client.Object) bool { return obj.GetDeletionTimestamp() != nil }
