package pause

import (
	"reflect"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/object"
)

var clusterKind = schema.GroupKind{Group: capi.Group, Kind: "Cluster"}

// Of is [Checker.Of] with the default options.
func Of(obj, cluster client.Object) State { return newChecker(Config{}).Of(obj, cluster) }

// Of returns the state of obj under a Cluster that the caller already holds,
// typed or unstructured. It reads nothing. With a nil cluster, only obj
// itself counts. With a nil obj, the state is Unknown.
func (c *Checker) Of(obj, cluster client.Object) State {
	return c.withRule(c.byClusterAPI(obj, cluster), obj, time.Now)
}

// byClusterAPI is Of without the Rule.
func (c *Checker) byClusterAPI(obj, cluster client.Object) State {
	switch {
	case object.IsNil(obj):
		return Unknown
	case c.heeds(obj, capi.MoveAnnotation):
		return Moving
	case c.heeds(obj, capi.ManagedByAnnotation):
		return External
	case c.heeds(obj, capi.PausedAnnotation):
		return Paused
	case object.IsNil(cluster), c.cfg.IgnoreCluster:
		return Active
	case c.specPaused(cluster):
		return ClusterPaused
	case c.heeds(cluster, capi.PausedAnnotation) && c.isIPAM(obj):
		return ClusterPaused
	}
	return Active
}

// heeds reports whether obj has an annotation that counts.
func (c *Checker) heeds(obj client.Object, key string) bool {
	return !c.cfg.IgnoreAnnotations && hasAnnotation(obj, key)
}

func hasAnnotation(obj client.Object, key string) bool {
	_, ok := obj.GetAnnotations()[key]
	return ok
}

func (c *Checker) specPaused(cluster client.Object) bool {
	paused := c.specField(cluster, "paused")
	return paused.Kind() == reflect.Bool && paused.Bool()
}

func (c *Checker) isIPAM(obj client.Object) bool {
	if kind := c.kindOf(obj); !kind.Empty() {
		return kind.Group == capi.IPAMGroup
	}
	// With no scheme and no TypeMeta, Cluster API's own types are known by their package.
	path := reflect.TypeOf(obj).Elem().PkgPath()
	return strings.HasPrefix(path, "sigs.k8s.io/cluster-api/") && strings.Contains(path, "/ipam/")
}
