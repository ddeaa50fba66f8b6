package memcloud

import (
	"context"
	"net/http"
	"slices"
)

// Client calls the cloud within one project. Other projects' resources are an
// honest 404 to it.
type Client struct {
	cloud   *Cloud
	project string
}

// Project returns a client.
func (c *Cloud) Project(name string) *Client { return &Client{c, name} }

// Create makes a resource. If it Needs one, that must exist.
func (c *Client) Create(ctx context.Context, r Resource) (Resource, error) {
	return c.call(ctx, Call{Create, r.Kind, r.Name}, func() (Resource, error) { return c.create(r) })
}

func (c *Client) create(r Resource) (Resource, error) {
	if needed := c.cloud.byID[r.Needs]; r.Needs != "" && (needed == nil || needed.Deleting) {
		return Resource{}, NewError(http.StatusBadRequest)
	}
	if named := c.cloud.byName[[3]string{c.project, r.Kind, r.Name}]; r.Unique && len(named) > 0 {
		return named[0].Resource, nil
	}
	return c.cloud.add(c.project, r), nil
}

// Get reads a resource by ID.
func (c *Client) Get(ctx context.Context, kind, id string) (Resource, error) {
	return c.call(ctx, Call{Read, kind, c.nameOf(id)}, func() (Resource, error) { return c.read(c.cloud.byID[id]) })
}

// Find reads the oldest resource with a name.
func (c *Client) Find(ctx context.Context, kind, name string) (Resource, error) {
	found, err := c.Search(ctx, kind, "", name)
	if err != nil {
		return Resource{}, err
	}
	return found[0], nil
}

// Search reads the resource with an ID or, given none, all those with a name. It returns a 404 for none.
func (c *Client) Search(ctx context.Context, kind, id, name string) (found []Resource, _ error) {
	if id != "" {
		r, err := c.Get(ctx, kind, id)
		return []Resource{r}, err
	}
	_, err := c.call(ctx, Call{Read, kind, name}, func() (Resource, error) {
		for _, named := range slices.Clone(c.cloud.byName[[3]string{c.project, kind, name}]) {
			if r, err := c.read(named); err == nil {
				found = append(found, r)
			}
		}
		if found == nil {
			return c.read(nil)
		}
		return Resource{}, nil
	})
	return found, err
}

// List reads every resource of a kind, in no particular order.
func (c *Client) List(ctx context.Context, kind string) ([]Resource, error) {
	var all []Resource
	_, err := c.call(ctx, Call{Op: Read, Kind: kind}, func() (Resource, error) {
		for _, r := range c.cloud.byID {
			if r.Kind != kind {
				continue
			}
			if found, err := c.read(r); err == nil {
				all = append(all, found)
			}
		}
		return Resource{}, nil
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// Account returns the name of the project.
func (c *Client) Account() string { return c.project }

// SetTag changes the tag of a resource.
func (c *Client) SetTag(ctx context.Context, kind, id, tag string) error {
	_, err := c.call(ctx, Call{Update, kind, c.nameOf(id)}, func() (Resource, error) {
		r, err := c.read(c.cloud.byID[id])
		if err == nil {
			c.cloud.byID[id].Tag = tag
		}
		return r, err
	})
	return err
}

// Delete removes a resource, at once or as [Cloud.Linger] says.
func (c *Client) Delete(ctx context.Context, kind, id string) error {
	_, err := c.call(ctx, Call{Delete, kind, c.nameOf(id)}, func() (Resource, error) {
		switch r := c.cloud.byID[id]; {
		case r == nil || r.project != c.project:
			return Resource{}, NewError(http.StatusNotFound)
		case c.cloud.neededBy[id] > 0:
			return Resource{}, NewError(http.StatusConflict)
		case c.cloud.linger[kind] == 0:
			c.cloud.remove(r)
		case !r.Deleting:
			r.Deleting, r.reads = true, c.cloud.linger[kind]
		}
		return Resource{}, nil
	})
	return err
}

func (c *Client) read(r *stored) (Resource, error) {
	if r == nil || r.project != c.project || r.polls > 0 {
		return Resource{}, NewError(http.StatusNotFound)
	}
	if r.Deleting {
		if r.reads--; r.reads < 0 {
			c.cloud.remove(r)
			return c.read(nil)
		}
	}
	return r.Resource, nil
}

func (c *Client) nameOf(id string) string {
	c.cloud.mu.Lock()
	defer c.cloud.mu.Unlock()
	if r := c.cloud.byID[id]; r != nil {
		return r.Name
	}
	return id
}

func (c *Client) call(ctx context.Context, call Call, act func() (Resource, error)) (Resource, error) {
	if err := ctx.Err(); err != nil {
		return Resource{}, err
	}
	c.cloud.mu.Lock()
	c.cloud.calls = append(c.cloud.calls, call)
	intercept := c.cloud.interceptor
	c.cloud.mu.Unlock()
	if intercept == nil {
		intercept = func(_ Call, do func() error) error { return do() }
	}
	var result Resource
	err := intercept(call, func() (err error) {
		c.cloud.mu.Lock()
		defer c.cloud.mu.Unlock()
		result, err = act()
		return err
	})
	if err != nil {
		return Resource{}, err
	}
	return result, nil
}
