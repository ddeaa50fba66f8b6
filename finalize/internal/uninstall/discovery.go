package uninstall

import (
	"context"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// Connection is the part of a manager that discovery needs.
type Connection interface {
	GetConfig() *rest.Config
	GetHTTPClient() *http.Client
}

// ByDiscovery needs no RBAC. While a CRD is being deleted, discovery shows its kind without the verbs that write.
func ByDiscovery(connection Connection) Source { return &discoverySource{connection: connection} }

type discoverySource struct {
	connection Connection
	client     rest.Interface // Made at the first look.
}

func (*discoverySource) Scopes(kinds []schema.GroupVersionKind) []string {
	groups := make([]string, len(kinds))
	for i, kind := range kinds {
		groups[i] = kind.Group
	}
	return groups
}

// Look asks for the kind's own version. It goes through the group's others only for a kind that this one lacks.
func (d *discoverySource) Look(ctx context.Context, first schema.GroupVersionKind) (Answer, error) {
	statuses, hasAllVersions := map[string]Status{}, false
	err := d.addVersion(ctx, first.GroupVersion(), statuses)
	return func(ctx context.Context, kind schema.GroupVersionKind) (Status, error) {
		if _, found := statuses[kind.Kind]; !found && !hasAllVersions {
			if err := d.addAllVersions(ctx, kind.Group, statuses); err != nil {
				return Missing, err
			}
			hasAllVersions = true
		}
		if status, found := statuses[kind.Kind]; found {
			return status, nil
		}
		return Missing, nil
	}, err
}

func (d *discoverySource) addAllVersions(ctx context.Context, name string, statuses map[string]Status) error {
	group := &metav1.APIGroup{}
	if err := d.get(ctx, name, group); err != nil {
		return err
	}
	for _, version := range group.Versions {
		if err := d.addVersion(ctx, schema.GroupVersion{Group: name, Version: version.Version}, statuses); err != nil {
			return err
		}
	}
	return nil
}

func (d *discoverySource) addVersion(ctx context.Context, version schema.GroupVersion, statuses map[string]Status) error {
	if version.Version == "" {
		return nil
	}
	list := &metav1.APIResourceList{}
	err := d.get(ctx, version.String(), list)
	for _, resource := range list.APIResources {
		if strings.Contains(resource.Name, "/") { // A subresource has its kind too.
			continue
		}
		statuses[resource.Kind] = Installed
		if slices.Contains(resource.Verbs, "deletecollection") && !slices.Contains(resource.Verbs, "create") {
			statuses[resource.Kind] = Deleting
		}
	}
	return err
}

// get leaves into empty if the server does not have the path.
func (d *discoverySource) get(ctx context.Context, path string, into runtime.Object) error {
	if d.client == nil {
		client, err := discovery.NewDiscoveryClientForConfigAndClient(d.connection.GetConfig(), d.connection.GetHTTPClient())
		if err != nil {
			return err
		}
		d.client = client.RESTClient()
	}
	err := d.client.Get().AbsPath("/apis", path).Do(ctx).Into(into)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
