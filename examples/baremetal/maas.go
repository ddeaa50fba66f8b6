package baremetal

import (
	"context"
	"errors"
	"fmt"

	"github.com/safedelete/safedelete/examples/memcloud"
)

// maas stands in for a MAAS client, whose errors have no type: they are a
// status and a body, as text.
type maas struct{ cloud *memcloud.Client }

// get reads a lease or an IP by ID or, if that is empty, by its owner's name.
func (m maas) get(ctx context.Context, kind, id, owner string) (memcloud.Resource, error) {
	if id == "" {
		return asText(m.cloud.Find(ctx, kind, owner))
	}
	return asText(m.cloud.Get(ctx, kind, id))
}

func (m maas) acquire(ctx context.Context, kind, owner string) (memcloud.Resource, error) {
	return asText(m.cloud.Create(ctx, memcloud.Resource{Kind: kind, Name: owner}))
}

func (m maas) deploy(ctx context.Context, machine memcloud.Resource, image string) error {
	_, err := asText(machine, m.cloud.SetTag(ctx, machine.Kind, machine.ID, image))
	return err
}

func (m maas) release(ctx context.Context, r memcloud.Resource) error {
	_, err := asText(r, m.cloud.Delete(ctx, r.Kind, r.ID))
	return err
}

func asText(r memcloud.Resource, err error) (memcloud.Resource, error) {
	if failure := (*memcloud.Error)(nil); errors.As(err, &failure) {
		err = fmt.Errorf("status: %d, message: request %s failed", failure.Status, failure.RequestID)
	}
	return r, err
}
