package memcloud

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/safedelete/safedelete/finalize"
)

// Lookup finds one resource, or fails with a 404.
type Lookup func(context.Context) (Resource, error)

// Named returns a lookup by name, which also finds a resource whose ID was never saved.
func (c *Client) Named(kind, name string) Lookup {
	return func(ctx context.Context) (Resource, error) { return c.Find(ctx, kind, name) }
}

// Tagged returns a lookup by name and tag. It passes over what others have made under that name.
func (c *Client) Tagged(kind, name, tag string) Lookup {
	return func(ctx context.Context) (Resource, error) {
		named, err := c.Search(ctx, kind, "", name)
		if i := slices.IndexFunc(named, func(r Resource) bool { return r.Tag == tag }); i >= 0 {
			return named[i], nil
		}
		return Resource{}, cmp.Or[error](err, NewError(http.StatusNotFound))
	}
}

// Describe is for finalize.Resource.
func Describe(r Resource) finalize.Description {
	return finalize.Description{ID: r.ID, Token: r.Tag, Deleting: r.Deleting}
}

// Ensure creates a resource unless there is one of that name.
func (c *Client) Ensure(ctx context.Context, want Resource) (Resource, error) {
	r, err := c.Find(ctx, want.Kind, want.Name)
	if Classifier.IsNotFound(err) {
		return c.Create(ctx, want)
	}
	return r, err
}

// Removal returns the step that removes what find finds. A provider writes
// one such function for each kind of resource.
func (c *Client) Removal(name string, find Lookup) finalize.Step {
	var r Resource
	return finalize.Step{
		Name: name,
		Observe: func(ctx context.Context) (_ finalize.Presence, err error) {
			if r, err = find(ctx); r.Deleting {
				return finalize.Deleting, err
			}
			return finalize.Present, err // A 404 means absent.
		},
		Delete: func(ctx context.Context) error { return c.Delete(ctx, r.Kind, r.ID) },
	}
}
