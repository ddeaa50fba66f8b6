package fakeapi

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (a *api) Status() client.SubResourceWriter { return a.SubResource("status") }

func (a *api) SubResource(name string) client.SubResourceClient {
	if name != "status" {
		return a.Client.SubResource(name)
	}
	return statusClient{SubResourceClient: a.Client.SubResource(name), api: a}
}

type statusClient struct {
	client.SubResourceClient
	api *api
}

func (s statusClient) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	return s.api.update(ctx, obj, true, (&client.SubResourceUpdateOptions{}).ApplyOptions(opts).DryRun)
}

func (s statusClient) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	return s.api.patch(ctx, obj, patch, true, (&client.SubResourcePatchOptions{}).ApplyOptions(opts).AsPatchOptions())
}
