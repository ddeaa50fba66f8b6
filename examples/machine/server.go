package machine

import (
	"context"
	"strings"

	infrav1 "github.com/safedelete/safedelete/examples/api/v1alpha1"
	"github.com/safedelete/safedelete/examples/memcloud"
	"github.com/safedelete/safedelete/finalize"
)

const providerIDPrefix = "memcloud://"

// Creator is what the cloud shows as the maker of this controller's resources.
const Creator = "cloudmachine-controller"

// resource is how a machine's server and its target are made and deleted.
type resource = finalize.Resource[*infrav1.CloudMachine, memcloud.Resource]

// server is made by an operation, which may run for minutes.
func (r *Reconciler) server() resource {
	server := r.ofKind("server")
	server.Want = func(_ context.Context, m *infrav1.CloudMachine) ([]finalize.Entry, error) {
		// With the ID, a server that is lost is not silently replaced.
		return []finalize.Entry{{Locator: cloudName(m), ID: strings.TrimPrefix(m.Spec.ProviderID, providerIDPrefix)}}, nil
	}
	server.Await = func(ctx context.Context, m *infrav1.CloudMachine, entry finalize.Entry) (bool, error) {
		api, err := r.connect(ctx, m)
		if err != nil {
			return false, err
		}
		return api.OperationDone(ctx, entry.Operation)
	}
	return server
}

func (r *Reconciler) target() resource {
	target := r.ofKind("target")
	target.Name = "load balancer target"
	target.Want = func(_ context.Context, m *infrav1.CloudMachine) ([]finalize.Entry, error) {
		return []finalize.Entry{{Locator: cloudName(m)}}, nil
	}
	return target
}

func cloudName(m *infrav1.CloudMachine) string { return m.Namespace + "/" + m.Name }

// ofKind has what both share.
func (r *Reconciler) ofKind(kind string) resource {
	return resource{
		Name:     kind,
		Describe: memcloud.Describe,
		Find: func(ctx context.Context, m *infrav1.CloudMachine, entry finalize.Entry) ([]memcloud.Resource, error) {
			api, err := r.connect(ctx, m)
			if err != nil {
				return nil, err
			}
			return api.Search(ctx, kind, entry.ID, entry.Locator)
		},
		Create: func(ctx context.Context, m *infrav1.CloudMachine, entry finalize.Entry) (memcloud.Resource, error) {
			api, err := r.connect(ctx, m)
			if err != nil {
				return memcloud.Resource{}, finalize.NotSent(err)
			}
			scope, err := r.scopeOf(ctx, m)
			if err != nil {
				return memcloud.Resource{}, finalize.NotSent(err)
			}
			made, operation, err := api.StartCreate(ctx, memcloud.Resource{Kind: kind, Name: entry.Locator, Tag: entry.Token, Scope: scope, Creator: Creator})
			if operation != "" {
				return made, finalize.Running(operation)
			}
			return made, err
		},
		Delete: func(ctx context.Context, m *infrav1.CloudMachine, found memcloud.Resource) error {
			api, err := r.connect(ctx, m)
			if err != nil {
				return err
			}
			return api.Delete(ctx, kind, found.ID)
		},
		// An earlier version of the controller has set no tags.
		Adopt: func(_ context.Context, m *infrav1.CloudMachine, found memcloud.Resource) (bool, error) {
			return found.Creator == Creator && found.Name == cloudName(m), nil
		},
	}
}
