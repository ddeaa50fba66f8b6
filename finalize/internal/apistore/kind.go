package apistore

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/internal/object"
)

// Kind is a kind of object, with the Go type in which the caller wants it.
type Kind struct {
	GVK  schema.GroupVersionKind
	like client.Object
}

// KindOf finds the kind of like, which may be a nil pointer to a typed object.
func KindOf[T client.Object](s *Store, like T) (Kind, error) {
	if object.IsNil(like) && (reflect.TypeOf(like) == nil || object.Generic(like)) {
		return Kind{}, fmt.Errorf("%v does not say which kind: set Kind", reflect.TypeFor[T]())
	}
	blank := object.Blank(like)
	gvk, err := s.client.GroupVersionKindFor(blank)
	if err != nil {
		return Kind{}, fmt.Errorf("%T is not in the client's scheme: %w", like, err)
	}
	return Kind{GVK: gvk, like: blank}, nil
}

// Name is the kind's own name, such as "Secret".
func (k Kind) Name() string { return k.GVK.Kind }

// Blank returns an empty object of the kind.
func (k Kind) Blank() client.Object { return object.Blank(k.like) }

// BlankMetadata is Blank for reading the metadata alone.
func (k Kind) BlankMetadata() client.Object {
	metadata := &metav1.PartialObjectMetadata{}
	metadata.SetGroupVersionKind(k.GVK)
	return metadata
}

// IsOwner reports whether an owner reference is to this kind, in any version.
func (k Kind) IsOwner(ref metav1.OwnerReference) bool {
	return schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind() == k.GVK.GroupKind()
}

// CheckFinalizerName returns an error if the API server would reject the name on this kind.
func (k Kind) CheckFinalizerName(name string) error {
	// Built-in kinds reject a name with no slash. Custom resources only warn.
	if IsBuiltIn(k.GVK.Group) && !strings.Contains(name, "/") {
		return fmt.Errorf("the finalizer name %q is not valid on a %s: it needs the form example.com/name", name, k.Name())
	}
	return nil
}

// builtInGroups is apart from client-go's own scheme, to which programs add their kinds.
var builtInGroups = sync.OnceValue(func() *runtime.Scheme {
	groups := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(groups))
	return groups
})

// IsBuiltIn reports whether a group is Kubernetes' own. It cannot go by the suffix k8s.io, which the groups of many CRDs have too.
func IsBuiltIn(group string) bool {
	return !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io") && builtInGroups().IsGroupRegistered(group)
}

// HasNoMapping reports whether the client knows of no resource for the kind.
func (s *Store) HasNoMapping(kind Kind) bool {
	_, err := s.client.RESTMapper().RESTMapping(kind.GVK.GroupKind(), kind.GVK.Version)
	return meta.IsNoMatchError(err)
}

// WithServedVersion adds the version that the API server prefers, or none if that is not known.
func (s *Store) WithServedVersion(kind schema.GroupKind) schema.GroupVersionKind {
	mapping, err := s.client.RESTMapper().RESTMapping(kind)
	if err != nil {
		return kind.WithVersion("")
	}
	return mapping.GroupVersionKind
}

// IsClusterScoped reports whether objects of the kind have no namespace.
func (s *Store) IsClusterScoped(kind Kind) (bool, error) {
	mapping, err := s.client.RESTMapper().RESTMapping(kind.GVK.GroupKind(), kind.GVK.Version)
	// The plain fake client has no mappings. On a real server, the read of an
	// unmapped kind fails next.
	if meta.IsNoMatchError(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return mapping.Scope.Name() == meta.RESTScopeNameRoot, nil
}

// IsNotInstalled reports whether the API server is known to have no such kind,
// in any version. An outage of discovery does not show that.
func (s *Store) IsNotInstalled(ctx context.Context, kind Kind) bool {
	mapper, groupKind := s.client.RESTMapper(), kind.GVK.GroupKind()
	mapping, err := mapper.RESTMapping(groupKind)
	if err != nil {
		// Discovery of all groups leaves out one whose server is down. Asking for its version shows that.
		_, versionErr := mapper.RESTMapping(groupKind, kind.GVK.Version)
		return isOnlyNoMatch(err) && isOnlyNoMatch(versionErr)
	}
	if IsBuiltIn(kind.GVK.Group) {
		return false
	}
	// A mapper never forgets a kind, so only the CRD itself can show that it has been removed.
	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"})
	err = s.GetLive(ctx, client.ObjectKey{Name: mapping.Resource.GroupResource().String()}, crd)
	return errors.Is(err, ErrGone)
}

// isOnlyNoMatch is meta.IsNoMatchError for every branch of err, and not for any one.
func isOnlyNoMatch(err error) bool {
	branches, _ := errtree.Causes(err)
	return meta.IsNoMatchError(err) && !slices.ContainsFunc(branches, func(branch error) bool { return !isOnlyNoMatch(branch) })
}
