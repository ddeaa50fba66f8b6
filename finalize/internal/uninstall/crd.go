package uninstall

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ByReadingCRDs is for a controller that has given no manager. It needs get on customresourcedefinitions.
func ByReadingCRDs(live client.Reader, mapper func() meta.RESTMapper) Source {
	return crdSource{live: live, mapper: mapper}
}

type crdSource struct {
	live   client.Reader
	mapper func() meta.RESTMapper
}

func (crdSource) Scopes(kinds []schema.GroupVersionKind) []string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = kind.GroupKind().String()
	}
	return names
}

func (c crdSource) Look(ctx context.Context, kind schema.GroupVersionKind) (Answer, error) {
	status, err := c.statusOf(ctx, kind)
	return func(context.Context, schema.GroupVersionKind) (Status, error) { return status, nil }, err
}

func (c crdSource) statusOf(ctx context.Context, kind schema.GroupVersionKind) (Status, error) {
	mapping, err := c.mapper().RESTMapping(kind.GroupKind())
	if meta.IsNoMatchError(err) {
		return Missing, nil
	}
	if err != nil {
		return Missing, err
	}
	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"})
	err = c.live.Get(ctx, client.ObjectKey{Name: mapping.Resource.GroupResource().String()}, crd)
	switch {
	case apierrors.IsNotFound(err):
		return Missing, nil
	case err == nil && crd.DeletionTimestamp != nil:
		return Deleting, nil
	}
	return Installed, err
}
