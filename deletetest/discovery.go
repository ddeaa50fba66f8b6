package deletetest

import (
	"encoding/json"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A controller sees that a CRD is being deleted in two ways, and the kit shows it in both: no CRD is really deleted.

// discoveryServer is what a manager's connection leads to.
type discoveryServer struct{ run *run }

func (d discoveryServer) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	path, isDiscovery := strings.CutPrefix(req.URL.Path, "/apis/")
	if !isDiscovery || strings.Count(path, "/") > 1 {
		http.Error(w, "deletetest serves only discovery here: use the manager's client", http.StatusNotImplemented)
		return
	}
	group, version, _ := strings.Cut(path, "/")
	var body []byte
	err := d.run.intercept(req.Context(), apiCall(toServer, "discover", schema.GroupVersionKind{}, client.ObjectKey{Name: path}, ""), func(Fault) (err error) {
		if version == "" {
			body, err = json.Marshal(d.versionsOf(group))
		} else {
			body, err = json.Marshal(d.resourcesOf(schema.GroupVersion{Group: group, Version: version}))
		}
		return err
	})
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body)
}

func (d discoveryServer) versionsOf(group string) metav1.APIGroup {
	found := metav1.APIGroup{Name: group}
	for _, version := range d.run.setup.scheme.PrioritizedVersionsForGroup(group) {
		found.Versions = append(found.Versions, metav1.GroupVersionForDiscovery{GroupVersion: version.String(), Version: version.Version})
	}
	return found
}

func (d discoveryServer) resourcesOf(version schema.GroupVersion) metav1.APIResourceList {
	list := metav1.APIResourceList{GroupVersion: version.String()}
	for _, kind := range d.run.setup.servedKinds[version] {
		verbs := metav1.Verbs{"delete", "deletecollection", "get", "list", "watch"}
		if version.WithKind(kind).GroupKind() != d.run.actors.uninstalled {
			verbs = append(verbs, "create", "patch", "update")
		}
		resource, _ := meta.UnsafeGuessKindToResource(version.WithKind(kind))
		list.APIResources = append(list.APIResources, metav1.APIResource{Name: resource.Resource, Kind: kind, Verbs: verbs})
	}
	return list
}

// showUninstall marks a CRD that has been read as deleting, if it is the one of [DeleteCRD].
func (r *run) showUninstall(read client.Object) {
	kind := r.actors.uninstalled
	if kind.Empty() || r.setup.kindOf(read).Kind != "CustomResourceDefinition" {
		return
	}
	if mapping, err := r.backend.RESTMapper().RESTMapping(kind); err == nil && mapping.Resource.GroupResource().String() == read.GetName() {
		read.SetDeletionTimestamp(&metav1.Time{Time: r.clock.Now()})
	}
}
