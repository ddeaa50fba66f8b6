package pause

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/object"
)

func (c *Checker) reader(live bool) client.Reader {
	if live {
		return c.cfg.APIReader
	}
	return c.cfg.Client
}

// linked returns what Config.Link gives for obj, or nil.
func (c *Checker) linked(ctx context.Context, obj client.Object, live bool) (client.Object, error) {
	if c.cfg.Link == nil {
		return nil, nil
	}
	linked, err := c.cfg.Link(ctx, c.reader(live), obj)
	if err != nil {
		return nil, fmt.Errorf("pause: Link: %w", err)
	}
	if object.IsNil(linked) {
		return nil, nil
	}
	return linked, nil
}

// clusterOf names the Cluster of obj, and returns it too if it is at hand.
func (c *Checker) clusterOf(obj, linked client.Object) (client.ObjectKey, client.Object) {
	candidates := [...]client.Object{obj, linked}
	for _, o := range candidates {
		if o != nil && c.kindOf(o) == clusterKind {
			return client.ObjectKeyFromObject(o), o
		}
	}
	for _, o := range candidates {
		if o != nil {
			if name := c.clusterName(o); name != "" {
				return client.ObjectKey{Namespace: o.GetNamespace(), Name: name}, nil
			}
		}
	}
	return client.ObjectKey{}, nil
}

func (c *Checker) clusterName(obj client.Object) string {
	if name := c.specField(obj, "clusterName"); name.Kind() == reflect.String && name.String() != "" {
		return name.String()
	}
	if name := obj.GetLabels()[capi.ClusterNameLabel]; name != "" {
		return name
	}
	for _, ref := range obj.GetOwnerReferences() {
		if group, _, _ := strings.Cut(ref.APIVersion, "/"); group == clusterKind.Group && ref.Kind == clusterKind.Kind {
			return ref.Name
		}
	}
	return ""
}

// getCluster returns nil if the API server confirms that there is no such Cluster.
func (c *Checker) getCluster(ctx context.Context, key client.ObjectKey, live bool) (client.Object, error) {
	if key.Namespace == "" {
		return nil, errors.New("the object has no namespace to look in: give its pause.Checker a Link that returns the Cluster")
	}
	cluster, err := c.newCluster()
	if err != nil {
		return nil, err
	}
	switch err := c.reader(live).Get(ctx, key, cluster, readOnly()...); {
	case err == nil:
		return cluster, nil
	case !apierrors.IsNotFound(err), apierrors.IsUnexpectedServerError(err): // The latter: its version is not served.
		return nil, err
	case !live:
		return c.getCluster(ctx, key, true)
	}
	return nil, nil
}

// readOnly spares the cache a deep copy, in versions of controller-runtime that allow that for a Get.
func readOnly() []client.GetOption {
	if option, ok := client.ListOption(client.UnsafeDisableDeepCopy).(client.GetOption); ok {
		return []client.GetOption{option}
	}
	return nil
}

// newCluster returns an empty Cluster, of the caller's own type if there is
// one, so that no second informer starts.
func (c *Checker) newCluster() (client.Object, error) {
	var chosen string
	if len(c.versions) > 0 {
		chosen = c.versions[0]
	}
	if len(c.versions) != 1 {
		mapping, err := c.cfg.Client.RESTMapper().RESTMapping(clusterKind)
		if err != nil && chosen == "" {
			return nil, err
		}
		if err == nil && (chosen == "" || slices.Contains(c.versions, mapping.GroupVersionKind.Version)) {
			chosen = mapping.GroupVersionKind.Version
		}
	}
	gvk := clusterKind.WithVersion(chosen)
	blank, _ := c.cfg.Client.Scheme().New(gvk) // Nil if the scheme lacks it.
	cluster, ok := blank.(client.Object)
	if !ok {
		cluster = &unstructured.Unstructured{}
	}
	cluster.GetObjectKind().SetGroupVersionKind(gvk)
	return cluster, nil
}

func clusterVersions(scheme *runtime.Scheme) (versions []string) {
	for gvk := range scheme.AllKnownTypes() {
		if gvk.GroupKind() == clusterKind && gvk.Version != runtime.APIVersionInternal {
			versions = append(versions, gvk.Version)
		}
	}
	slices.SortFunc(versions, func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
	return versions
}
