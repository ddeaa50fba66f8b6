package pause

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (c *Checker) reader(live bool) client.Reader {
	if live {
		return c.cfg.APIReader
	}
	return c.cfg.Client
}

// getCluster returns nil if the API server confirms that there is no such Cluster.
func (c *Checker) getCluster(ctx context.Context, key client.ObjectKey, live bool) (client.Object, error) {
	if key.Namespace == "" {
		return nil, errors.New("the object has no namespace to look in: give its pause.Checker a Link that returns the Cluster")
	}
	cluster, err := c.emptyCluster()
	if err != nil {
		return nil, err
	}
	err = c.reader(live).Get(ctx, key, cluster, withoutDeepCopy()...)
	if err == nil {
		return cluster, nil
	}
	if !isObjectNotFound(err, key.Name) {
		return nil, err
	}
	if !live { // The cache may not have seen the Cluster yet.
		return c.getCluster(ctx, key, true)
	}
	return nil, nil
}

// isObjectNotFound tells a missing object from a version that is not served, an
// unknown route and a missing namespace, which are 404s too.
func isObjectNotFound(err error, name string) bool {
	var status *apierrors.StatusError
	if !errors.As(err, &status) || !apierrors.IsNotFound(status) || apierrors.IsUnexpectedServerError(status) {
		return false
	}
	details := status.ErrStatus.Details
	return details != nil && details.Name == name && details.Kind != "namespaces"
}

// withoutDeepCopy spares the cache a deep copy, in versions of controller-runtime that allow that for a Get.
func withoutDeepCopy() []client.GetOption {
	if option, ok := client.ListOption(client.UnsafeDisableDeepCopy).(client.GetOption); ok {
		return []client.GetOption{option}
	}
	return nil
}

// emptyCluster returns an empty Cluster, of the caller's own type if there is
// one, so that no second informer starts.
func (c *Checker) emptyCluster() (client.Object, error) {
	clusterVersion, err := c.chooseClusterVersion()
	if err != nil {
		return nil, err
	}
	gvk := clusterKind.WithVersion(clusterVersion)
	blank, _ := c.cfg.Client.Scheme().New(gvk) // Nil if the scheme lacks it.
	cluster, ok := blank.(client.Object)
	if !ok {
		cluster = &unstructured.Unstructured{}
	}
	cluster.GetObjectKind().SetGroupVersionKind(gvk)
	return cluster, nil
}

// chooseClusterVersion returns the version that the server prefers, unless the
// scheme has only other versions of Cluster: then it returns the newest of those.
func (c *Checker) chooseClusterVersion() (string, error) {
	if len(c.clusterVersions) == 1 {
		return c.clusterVersions[0], nil
	}
	mapping, err := c.cfg.Client.RESTMapper().RESTMapping(clusterKind)
	if len(c.clusterVersions) == 0 {
		if err != nil {
			return "", err
		}
		return mapping.GroupVersionKind.Version, nil
	}
	if err == nil && slices.Contains(c.clusterVersions, mapping.GroupVersionKind.Version) {
		return mapping.GroupVersionKind.Version, nil
	}
	return c.clusterVersions[0], nil
}

// clusterVersionsIn lists the versions of Cluster in a scheme, newest first.
func clusterVersionsIn(scheme *runtime.Scheme) (versions []string) {
	for gvk := range scheme.AllKnownTypes() {
		if gvk.GroupKind() == clusterKind && gvk.Version != runtime.APIVersionInternal {
			versions = append(versions, gvk.Version)
		}
	}
	slices.SortFunc(versions, func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
	return versions
}
