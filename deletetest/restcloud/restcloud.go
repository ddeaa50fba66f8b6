// Package restcloud is an in-memory cloud for deletetest, for SDKs that speak JSON over HTTP.
// It creates, gets, lists, updates and deletes the items of the collections that it is given.
//
//	NewCloud:  func(hook *deletetest.Hook) *restcloud.Cloud { return restcloud.New(hook, droplets) },
//	Inventory: (*restcloud.Cloud).Inventory,
//	Vanish:    (*restcloud.Cloud).Vanish,
package restcloud

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/safedelete/safedelete/deletetest"
)

// Collection is one sort of resource. Only Path is required.
type Collection struct {
	// Path is where it is listed and created, such as "/v2/droplets". An item is at Path/ID. A
	// wildcard, as in "/v2/databases/{database}/users", makes its items part of another's, with which they go.
	Path string
	// Item and List are the keys under which a body has one item, and a list. Default: no such envelope.
	Item, List string
	// ID is the field that identifies an item. One that a create leaves out is made up. Default: "id".
	ID string
	// NumericID makes that a number. Default: a UUID.
	NumericID bool
	// Fields is a JSON object that is laid over each new item, as in {"status": "active"}. A null removes a field.
	Fields string
	// LingersFor is for how many requests the cloud still shows an item after its delete. Default: none.
	LingersFor int
}

// Cloud is safe for concurrent use. Each collection that is part of no other starts with an item named "bystander".
type Cloud struct {
	// Mux has the collections' routes. Add to it what else the SDK calls.
	Mux *http.ServeMux

	hook   *deletetest.Hook
	paths  []string // Of the collections.
	mu     sync.Mutex
	items  []*item
	serial int
}

type item struct {
	collection   *Collection
	url          string
	fields       map[string]json.RawMessage
	isDeleting   bool
	requestsLeft int
}

// New returns a Cloud whose calls go through the hook, which may be nil. It panics for a Collection that is wrong.
func New(hook *deletetest.Hook, collections ...Collection) *Cloud {
	c := &Cloud{Mux: http.NewServeMux(), hook: hook}
	for _, collection := range collections {
		collection.ID, collection.Fields = cmp.Or(collection.ID, "id"), cmp.Or(collection.Fields, "{}")
		if err := json.Unmarshal([]byte(collection.Fields), &map[string]json.RawMessage{}); err != nil {
			panic(fmt.Sprintf("restcloud: the Fields of %q are no JSON object: %v", collection.Path, err))
		}
		c.paths = append(c.paths, collection.Path)
		c.route(&collection)
		if !strings.Contains(collection.Path, "{") {
			c.add(&collection, collection.Path, map[string]json.RawMessage{"name": json.RawMessage(`"bystander"`)})
		}
	}
	return c
}

// Client returns one for the SDK. It reaches the Cloud whatever the host, and opens no socket.
func (c *Cloud) Client() *http.Client { return &http.Client{Transport: c.hook.Transport(c.Mux)} }

// Inventory has an entry for each item: its collection and its name or, if it has none, its ID.
func (c *Cloud) Inventory() (entries []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, it := range c.items {
		entries = append(entries, it.entry())
	}
	return entries
}

// Vanish removes the item with that entry of the Inventory.
func (c *Cloud) Vanish(entry string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.items, func(it *item) bool { return it.entry() == entry }); i >= 0 {
		c.remove(c.items[i])
	}
}

func (it *item) entry() string {
	return path.Base(it.collection.Path) + " " + cmp.Or(it.text("name"), it.text(it.collection.ID))
}

// text returns a field without its quotes, or "" if there is none.
func (it *item) text(field string) string { return strings.Trim(string(it.fields[field]), `"`) }

// add returns nil if the ID is taken.
func (c *Cloud) add(collection *Collection, under string, fields map[string]json.RawMessage) *item {
	it := &item{collection: collection, fields: fields}
	_ = json.Unmarshal([]byte(collection.Fields), &it.fields) // New has checked them.
	maps.DeleteFunc(it.fields, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	if it.text(collection.ID) == "" {
		c.serial++
		format := `"00000000-0000-4000-8000-%012d"`
		if collection.NumericID {
			format = "%d"
		}
		it.fields[collection.ID] = fmt.Appendf(nil, format, c.serial)
	}
	it.url = under + "/" + it.text(collection.ID)
	if c.find(it.url) != nil {
		return nil
	}
	c.items = append(c.items, it)
	return it
}

func (c *Cloud) find(url string) *item {
	if i := slices.IndexFunc(c.items, func(it *item) bool { return it.url == url }); i >= 0 {
		return c.items[i]
	}
	return nil
}

func (c *Cloud) remove(gone *item) {
	c.items = slices.DeleteFunc(c.items, func(it *item) bool { return it == gone || strings.HasPrefix(it.url, gone.url+"/") })
}

// age takes the deletes one request further.
func (c *Cloud) age() {
	for _, it := range slices.Clone(c.items) {
		if it.isDeleting {
			if it.requestsLeft--; it.requestsLeft < 0 {
				c.remove(it)
			}
		}
	}
}
