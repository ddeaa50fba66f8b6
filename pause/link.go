package pause

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/object"
)

// linkedObject returns what Config.Link gives for obj, or nil.
func (c *Checker) linkedObject(ctx context.Context, obj client.Object, live bool) (client.Object, error) {
	if c.cfg.Link == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	linked, err := c.cfg.Link(ctx, c.reader(live), obj)
	if err != nil {
		return nil, fmt.Errorf("pause: Link: %w", err)
	}
	if object.IsNil(linked) {
		return nil, nil
	}
	return linked, nil
}

// ClusterOf names the Cluster that obj is linked to. The name is empty if there is none, and with IgnoreCluster.
func (c *Checker) ClusterOf(ctx context.Context, obj client.Object) (client.ObjectKey, error) {
	if c.cfg.IgnoreCluster || object.IsNil(obj) {
		return client.ObjectKey{}, nil
	}
	linked, err := c.linkedObject(ctx, obj, false)
	key, _ := c.clusterOf(obj, linked)
	return key, err
}

// clusterOf names the Cluster of obj, and returns it too if it is at hand.
func (c *Checker) clusterOf(obj, linked client.Object) (client.ObjectKey, client.Object) {
	if c.cfg.IgnoreCluster {
		return client.ObjectKey{}, nil
	}
	candidates := [...]client.Object{obj, linked}
	for _, o := range candidates {
		if o != nil && c.kindOf(o) == clusterKind {
			return client.ObjectKeyFromObject(o), o
		}
	}
	for _, o := range candidates {
		if o == nil {
			continue
		}
		if name := c.clusterName(o); name != "" {
			return client.ObjectKey{Namespace: o.GetNamespace(), Name: name}, nil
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
		group, _, _ := strings.Cut(ref.APIVersion, "/")
		if group == clusterKind.Group && ref.Kind == clusterKind.Kind {
			return ref.Name
		}
	}
	return ""
}
