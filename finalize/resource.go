package finalize

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/resources"
)

// Resource describes one sort of cloud resource that objects of type T have, and
// that the SDK gives as an R. [Declare] makes its creation and its cleanup from
// that. It needs Name, Find, Describe, Create and Delete.
//
// The functions get the object for its credentials. The [Entry] must be enough to find a resource, since
// the spec may have changed after it was made. Find may also go by an ID in the status, for Adopt to judge.
type Resource[T client.Object, R any] struct {
	// Name is that of the sort and of its step, such as "subnet". It is stored, so keep it.
	Name string
	// Want lists the resources that the spec asks for. Default: one, with no key and no locator.
	Want func(ctx context.Context, obj T) ([]Entry, error)
	// Find returns the resources that the entry may mean, whoever owns them: the one with
	// its ID if that is set, or else those at its locator. A NotFound is none, and so is a nil pointer.
	Find func(ctx context.Context, obj T, entry Entry) ([]R, error)
	// Describe picks from a resource what the library needs.
	Describe func(resource R) Description
	// Create makes the resource, with the entry's token as a tag. If the cloud
	// answers with a long operation, it returns [Running]. See also [NotSent].
	Create func(ctx context.Context, obj T, entry Entry) (R, error)
	// Delete asks for the removal of a resource that Find has returned, and that is the object's own.
	Delete func(ctx context.Context, obj T, resource R) error

	// Await reports whether the entry's operation is over, with its error if it has
	// failed. So is one that the cloud has forgotten: return that error as it is. It is required with [Running].
	Await func(ctx context.Context, obj T, entry Entry) (isOver bool, _ error)
	// Adopt decides whether a resource that has no token is the object's own, as one
	// from before the controller used this package may be. The object then uses
	// it, and deletes it. Go by a mark that users cannot set, and not by an ID or
	// a name in the spec. Default: such a resource is neither used nor deleted.
	Adopt func(ctx context.Context, obj T, resource R) (bool, error)
	// Untagged says that Create sets no token: the cloud has no tags, or tags of your own say whose a resource
	// is. The object then owns what has appeared after a create of its own that was not refused, and what Adopt accepts.
	Untagged bool
	// Idempotent says that a second Create for one entry and token makes no second
	// resource, so after a failure it need not wait for [Config.CreateWindow].
	Idempotent bool
}

// Entry is one resource, as the object's record has it. Anyone who can read the
// object can read it, so it must hold no secret.
type Entry struct {
	// Key tells the resource from the others of its sort, and appears in conditions.
	Key string
	// Locator is all that Find needs with no spec and no status, such as a zone and a
	// name. An entry with another key or locator is another resource.
	Locator string
	// ID is the cloud's, once it is known. Set it in Want if the spec has it, as a
	// providerID: that resource is then never made again. It proves no ownership.
	ID string

	// Operation is the handle that Create has given to [Running]. The library sets it.
	Operation string
	// Token marks the object's resources as its own. The library sets it.
	Token string
}

// Description is what [Resource.Describe] says of a resource.
type Description struct {
	ID string
	// Token is the value of the tag that Create sets, or empty if the resource has no such tag.
	Token string
	// Deleting says that the resource is on its way out, so Delete is not repeated.
	Deleting bool
}

// Running is what [Resource.Create] returns when the cloud has begun a long operation.
// The handle is recorded, and no pass looks for the resource until the operation is over.
func Running(operation string) error { return resources.Running{Operation: operation} }

// NotSent marks an error of [Resource.Create] that came before its request to create, as from the lookup of
// an image. No resource can come of that, so a deletion need not wait for [Config.CreateWindow]. Nil stays nil.
func NotSent(err error) error {
	if err == nil {
		return nil
	}
	return &resources.NotSent{Err: err}
}
