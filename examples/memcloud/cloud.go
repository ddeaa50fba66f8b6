// Package memcloud is the in-memory cloud of the examples. It has asynchronous
// deletes, a fault switch and an inventory.
package memcloud

import (
	"fmt"
	"slices"
	"sync"
)

// Resource is anything in the cloud. Names need not be unique, so a careless
// controller can create a thing twice.
type Resource struct {
	ID, Kind, Name string
	// Needs is the ID of a resource that cannot be deleted while this one exists.
	Needs string
	// Tag is free for the owner's use.
	Tag string
	// Scope is a second tag, for the group that the resource belongs to.
	Scope string
	// Creator stands for the identity that the cloud has seen make it.
	Creator string
	// Unique makes Create return the resource of that name, if there is one.
	Unique   bool
	Deleting bool
}

// Op is a kind of call.
type Op string

// The kinds of call.
const (
	Read   Op = "read"
	Create Op = "create"
	Update Op = "update"
	Delete Op = "delete"
)

// Call describes one call. Name is that of the resource, if it is known.
type Call struct {
	Op         Op
	Kind, Name string
}

// Interceptor stands between a client and the cloud. It runs the call with do,
// or does not.
type Interceptor func(call Call, do func() error) error

type stored struct {
	Resource
	project string
	reads   int // While Deleting: how many more reads see it.
	polls   int // While it is being created: how many more polls see the operation running.
}

// Cloud is one cloud, with any number of projects. The zero value is empty and
// ready for use.
type Cloud struct {
	mu          sync.Mutex
	byID        map[string]*stored
	byName      map[[3]string][]*stored // By project, kind and name.
	neededBy    map[string]int
	linger      map[string]int
	slowCreates map[string]int
	calls       []Call
	serial      int
	interceptor Interceptor
}

// Linger makes deletes of a kind asynchronous: the resource shows as Deleting
// to that many reads, and then goes. It also applies to deletes under way.
func (c *Cloud) Linger(kind string, reads int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.linger == nil {
		c.linger = map[string]int{}
	}
	c.linger[kind] = reads
	for _, r := range c.byID {
		if r.Kind == kind {
			r.reads = reads
		}
	}
}

// Intercept puts an interceptor in front of every call. Nil removes it.
func (c *Cloud) Intercept(interceptor Interceptor) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interceptor = interceptor
}

// Fail is the fault switch: calls that match fail with an HTTP status, each
// with a new request ID. Empty fields match anything. Intercept(nil) ends it.
func (c *Cloud) Fail(match Call, status int) {
	c.Intercept(func(call Call, do func() error) error {
		if (match.Op == "" || match.Op == call.Op) && (match.Kind == "" || match.Kind == call.Kind) &&
			(match.Name == "" || match.Name == call.Name) {
			return NewError(status)
		}
		return do()
	})
}

// Inventory lists what exists in all projects, as "kind name", sorted.
func (c *Cloud) Inventory() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var all []string
	for _, r := range c.byID {
		all = append(all, r.Kind+" "+r.Name)
	}
	slices.Sort(all)
	return all
}

// Calls returns every call so far, failed ones included.
func (c *Cloud) Calls() []Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.calls)
}

// Count returns how many of those were of one kind.
func (c *Cloud) Count(op Op, kind string) int {
	return len(slices.DeleteFunc(c.Calls(), func(call Call) bool { return call.Op != op || call.Kind != kind }))
}

// Vanish removes a resource behind its owner's back.
func (c *Cloud) Vanish(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(c.byID[id])
}

// VanishEntry is Vanish for a resource that goes by its entry in [Cloud.Inventory].
func (c *Cloud) VanishEntry(entry string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.byID {
		if r.Kind+" "+r.Name == entry {
			c.remove(r)
			return
		}
	}
}

func (c *Cloud) add(project string, r Resource) Resource {
	if c.byID == nil {
		c.byID, c.byName, c.neededBy = map[string]*stored{}, map[[3]string][]*stored{}, map[string]int{}
	}
	c.serial++
	r.ID = fmt.Sprintf("%s-%d", r.Kind, c.serial)
	s, key := &stored{Resource: r, project: project}, [3]string{project, r.Kind, r.Name}
	c.byID[r.ID], c.byName[key] = s, append(c.byName[key], s)
	c.neededBy[r.Needs]++
	return r
}

func (c *Cloud) remove(r *stored) {
	key := [3]string{r.project, r.Kind, r.Name}
	c.byName[key] = slices.DeleteFunc(c.byName[key], func(s *stored) bool { return s == r })
	c.neededBy[r.Needs]--
	delete(c.byID, r.ID)
}
