package testkind

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/ptr"

	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/testenv"
)

// GroupVersion is that of every kind but Cluster.
var GroupVersion = schema.GroupVersion{Group: "test.example.com", Version: "v1"}

// Scheme returns the core kinds and the test kinds, with Cluster in the given versions.
func Scheme(clusterVersions ...string) *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(corev1.AddToScheme(s))
	add := func(gv schema.GroupVersion, kind string, obj, list runtime.Object) {
		s.AddKnownTypeWithName(gv.WithKind(kind), obj)
		s.AddKnownTypeWithName(gv.WithKind(kind+"List"), list)
		metav1.AddToGroupVersion(s, gv)
	}
	add(GroupVersion, "Widget", &Widget{}, &List[Widget]{})
	add(GroupVersion, "Parent", &Parent{}, &List[Parent]{})
	add(GroupVersion, "Region", &Region{}, &List[Region]{})
	for _, version := range clusterVersions {
		add(schema.GroupVersion{Group: capi.Group, Version: version}, "Cluster", &Cluster{}, &List[Cluster]{})
	}
	return s
}

// Install returns the options of a control plane with every kind.
func Install() (testenv.Options, error) {
	return testenv.Options{CRDs: []*apiextensionsv1.CustomResourceDefinition{
		CRD(GroupVersion.Group, "Widget", apiextensionsv1.NamespaceScoped, "v1"),
		CRD(GroupVersion.Group, "Parent", apiextensionsv1.NamespaceScoped, "v1"),
		CRD(GroupVersion.Group, "Region", apiextensionsv1.ClusterScoped, "v1"),
		CRD(capi.Group, "Cluster", apiextensionsv1.NamespaceScoped, "v1beta2", "v1beta1"),
	}}, nil
}

// CRD defines a kind that has a status subresource and takes any content.
func CRD(group, kind string, scope apiextensionsv1.ResourceScope, versions ...string) *apiextensionsv1.CustomResourceDefinition {
	plural := strings.ToLower(kind) + "s"
	crd := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: scope, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
		},
	}
	for i, version := range versions {
		crd.Spec.Versions = append(crd.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{
			Name: version, Served: true, Storage: i == 0,
			Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
			Schema: &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: ptr.To(true)},
			},
		})
	}
	return crd
}
