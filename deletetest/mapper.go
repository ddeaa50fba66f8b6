package deletetest

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// newMapper takes every kind as namespaced, unless an object of it has no namespace. It also notes the kinds for discovery.
func (s *setup) newMapper() meta.RESTMapper {
	scopes := map[schema.GroupVersionKind]meta.RESTScope{}
	for gvk := range s.scheme.AllKnownTypes() {
		scopes[gvk] = meta.RESTScopeNamespace
		if gvk.Group == "" && (gvk.Kind == "Namespace" || gvk.Kind == "Node") {
			scopes[gvk] = meta.RESTScopeRoot
		}
	}
	versions := s.scheme.PrioritizedVersionsAllGroups()
	for _, obj := range slices.Concat(s.allObjects(), s.late) {
		gvk := s.kindOf(obj)
		scopes[gvk] = meta.RESTScopeNamespace
		if obj.GetNamespace() == "" {
			scopes[gvk] = meta.RESTScopeRoot
		}
		if !slices.Contains(versions, gvk.GroupVersion()) {
			versions = append(versions, gvk.GroupVersion())
		}
	}
	mapper := meta.NewDefaultRESTMapper(versions)
	s.servedKinds = map[schema.GroupVersion][]string{}
	for gvk, scope := range scopes {
		if !strings.HasSuffix(gvk.Kind, "List") && !strings.HasSuffix(gvk.Kind, "Options") {
			s.servedKinds[gvk.GroupVersion()] = append(s.servedKinds[gvk.GroupVersion()], gvk.Kind)
		}
		mapper.Add(gvk, scope)
	}
	return mapper
}
