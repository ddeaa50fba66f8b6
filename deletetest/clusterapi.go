package deletetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/object"
)

// ClusterAPI names a provider's objects, each of which is also in Objects or Given. They get a ready
// Cluster, a Machine each with a bootstrap Secret, and the labels and owner references that go with
// those. The version is the newest that the Scheme has.
//
// As in Cluster API, a Machine that is deleted waits for its infrastructure, and a Cluster for all.
type ClusterAPI struct {
	// InfraCluster gives the Cluster its name. Without one, that is "cluster".
	InfraCluster  client.Object
	InfraMachines []client.Object
}

func (c ClusterAPI) infrastructure() []client.Object {
	if object.IsNil(c.InfraCluster) {
		return c.InfraMachines
	}
	return append([]client.Object{c.InfraCluster}, c.InfraMachines...)
}

// coreObjects are the Cluster and the Machines that the kit has made, each with what it deletes and waits for, in order.
type coreObjects []coreObject

type coreObject struct {
	id     identity
	awaits []identity
}

const coreFinalizer = "cluster.x-k8s.io/deletetest"

func clusterVersionIn(scheme *runtime.Scheme) string {
	for _, version := range []string{"v1beta2", "v1beta1"} {
		if scheme.Recognizes(schema.GroupVersionKind{Group: capi.Group, Version: version, Kind: "Cluster"}) {
			return version
		}
	}
	return ""
}

func isCluster(obj client.Object) bool {
	return obj.GetObjectKind().GroupVersionKind().GroupKind() == schema.GroupKind{Group: capi.Group, Kind: "Cluster"}
}

// The fields are those of both versions. Decoding drops the ones that a type lacks.
const (
	clusterJSON = `{
		"spec": {"infrastructureRef": %s, "controlPlaneEndpoint": {"host": "cluster.example.com", "port": 6443}},
		"status": {"phase": "Provisioned", "infrastructureReady": true, "controlPlaneReady": true,
			"initialization": {"infrastructureProvisioned": true, "controlPlaneInitialized": true}}}`
	machineJSON = `{"spec": {"clusterName": %q, "version": "v1.34.0", "bootstrap": {"dataSecretName": %q}, "infrastructureRef": %s}}`
	secretJSON  = `{"data": {"value": "I2Nsb3VkLWNvbmZpZw==", "format": "Y2xvdWQtY29uZmln"}}` // "#cloud-config"
)

func (s *setup) addClusterAPI(c ClusterAPI) error {
	infrastructure := c.infrastructure()
	if len(infrastructure) == 0 {
		return nil
	}
	group := schema.GroupVersion{Group: capi.Group, Version: clusterVersionIn(s.scheme)}
	if group.Version == "" {
		return errors.New("the Scheme has no Cluster: add Cluster API's v1beta2 or v1beta1")
	}
	s.objects, s.given = slices.Clone(s.objects), slices.Clone(s.given)
	namespace, name, reference := infrastructure[0].GetNamespace(), "cluster", "null"
	hasInfraCluster := !object.IsNil(c.InfraCluster)
	if hasInfraCluster {
		name, reference = c.InfraCluster.GetName(), s.referenceTo(c.InfraCluster)
	}
	var errs []error
	add := func(kind schema.GroupVersionKind, name, content string) client.Object {
		obj := s.emptyObject(identity{kind: kind, key: client.ObjectKey{Namespace: namespace, Name: name}})
		head := fmt.Sprintf(`{"apiVersion": %q, "kind": %q, "metadata": {"namespace": %q, "name": %q},`, kind.GroupVersion(), kind.Kind, namespace, name)
		if !s.scheme.Recognizes(kind) {
			errs = append(errs, fmt.Errorf("the Scheme has no %s", kind.Kind))
		} else if err := json.Unmarshal([]byte(head+content[1:]), obj); err != nil {
			errs = append(errs, err)
		}
		s.given = append(s.given, obj)
		return obj
	}

	cluster := add(group.WithKind("Cluster"), name, fmt.Sprintf(clusterJSON, reference))
	cluster.SetFinalizers([]string{coreFinalizer})
	ofCluster := coreObject{id: s.identify(cluster)}
	for _, infra := range c.InfraMachines {
		secret := add(schema.GroupVersionKind{Version: "v1", Kind: "Secret"}, infra.GetName()+"-bootstrap", secretJSON)
		machine := add(group.WithKind("Machine"), infra.GetName(), fmt.Sprintf(machineJSON, name, secret.GetName(), s.referenceTo(infra)))
		machine.SetFinalizers([]string{coreFinalizer})
		s.link(machine, cluster, name)
		errs = append(errs, s.linkCopyOf(infra, machine, name))
		s.core = append(s.core, coreObject{id: s.identify(machine), awaits: []identity{s.identify(infra)}})
		ofCluster.awaits = append(ofCluster.awaits, s.identify(machine))
	}
	if hasInfraCluster {
		errs = append(errs, s.linkCopyOf(c.InfraCluster, cluster, name))
		ofCluster.awaits = append(ofCluster.awaits, s.identify(c.InfraCluster))
	}
	s.core = append(s.core, ofCluster)
	return errors.Join(errs...)
}

func (s *setup) referenceTo(obj client.Object) string {
	kind := s.kindOf(obj)
	return fmt.Sprintf(`{"apiGroup": %q, "apiVersion": %q, "kind": %q, "namespace": %q, "name": %q}`,
		kind.Group, kind.GroupVersion(), kind.Kind, obj.GetNamespace(), obj.GetName())
}

// linkCopyOf leaves the Config's own object as it is.
func (s *setup) linkCopyOf(obj, owner client.Object, clusterName string) error {
	for _, objects := range [][]client.Object{s.objects, s.given} {
		if i := slices.IndexFunc(objects, func(other client.Object) bool { return s.identify(other) == s.identify(obj) }); i >= 0 {
			objects[i] = object.Copy(objects[i])
			s.link(objects[i], owner, clusterName)
			return nil
		}
	}
	return fmt.Errorf("%s is not in Objects or Given", s.identify(obj))
}

func (s *setup) link(obj, owner client.Object, clusterName string) {
	reference := metav1.NewControllerRef(owner, s.kindOf(owner))
	obj.SetOwnerReferences(append(obj.GetOwnerReferences(), *reference))
	obj.SetLabels(labels.Merge(obj.GetLabels(), labels.Set{capi.ClusterNameLabel: clusterName}))
}

// actAsClusterAPI takes each deletion of a Cluster or a Machine one step further.
func (r *run) actAsClusterAPI() {
	if r.actors.moveStarted() || r.actors.pauseStarted() {
		return
	}
	for _, core := range r.setup.core {
		current := r.history.current[core.id]
		if current == nil || !object.Deleting(current) {
			continue
		}
		i := slices.IndexFunc(core.awaits, func(id identity) bool { return r.history.current[id] != nil })
		if i < 0 {
			r.patchObject(current, finalizersPatch(slices.DeleteFunc(slices.Clone(current.GetFinalizers()), func(f string) bool { return f == coreFinalizer })))
		} else if next := r.history.current[core.awaits[i]]; !object.Deleting(next) {
			r.addToTimeline("Cluster API deletes %s", core.awaits[i])
			r.deleteObject(next)
		}
	}
}
