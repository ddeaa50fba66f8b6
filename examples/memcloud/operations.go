package memcloud

import (
	"context"
	"net/http"
	"strings"
)

// An operation's ID is one of these and the ID of its resource, so the cloud need store nothing.
const (
	createOperationPrefix = "create-"
	deleteOperationPrefix = "delete-"
)

// CreateSlowly makes [Client.StartCreate] begin an operation for a kind, which so many
// polls see running. No read shows the resource until then. It also applies to creates under way.
func (c *Cloud) CreateSlowly(kind string, polls int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.slowCreates == nil {
		c.slowCreates = map[string]int{}
	}
	c.slowCreates[kind] = polls
	for _, r := range c.byID {
		if r.Kind == kind {
			r.polls = min(r.polls, polls)
		}
	}
}

// StartCreate is Create for an API with long-running operations. It returns the resource, or else the ID of one.
func (c *Client) StartCreate(ctx context.Context, r Resource) (_ Resource, operation string, _ error) {
	made, err := c.call(ctx, Call{Create, r.Kind, r.Name}, func() (Resource, error) {
		made, err := c.create(r)
		if err == nil && c.cloud.slowCreates[r.Kind] > 0 {
			c.cloud.byID[made.ID].polls, operation = c.cloud.slowCreates[r.Kind], createOperationPrefix+made.ID
		}
		return made, err
	})
	if err != nil {
		return Resource{}, "", err
	}
	if operation != "" {
		return Resource{}, operation, nil
	}
	return made, "", nil
}

// StartDelete is Delete for an API with long-running operations. It returns the ID of one.
func (c *Client) StartDelete(ctx context.Context, kind, id string) (operation string, _ error) {
	if err := c.Delete(ctx, kind, id); err != nil {
		return "", err
	}
	return deleteOperationPrefix + id, nil
}

// OperationDone polls an operation. The call is of kind "operation", and counts
// as a read of the resource for [Cloud.Linger].
func (c *Client) OperationDone(ctx context.Context, operation string) (bool, error) {
	var done bool
	_, err := c.call(ctx, Call{Read, "operation", operation}, func() (Resource, error) {
		id, deletes := strings.CutPrefix(operation, deleteOperationPrefix)
		id, creates := strings.CutPrefix(id, createOperationPrefix)
		r := c.cloud.byID[id]
		switch {
		case !deletes && !creates || r != nil && r.project != c.project:
			return Resource{}, NewError(http.StatusNotFound)
		case deletes:
			_, missing := c.read(r)
			done = missing != nil
		case r == nil || r.polls == 0:
			done = true
		default:
			r.polls--
		}
		return Resource{}, nil
	})
	return done && err == nil, err
}
