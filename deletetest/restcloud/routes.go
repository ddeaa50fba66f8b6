package restcloud

import (
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
)

type fields = map[string]json.RawMessage

// answer is a status and, unless it is nil, a body.
type answer struct {
	status int
	body   json.RawMessage
}

func refusal(status int) answer {
	return answer{status, encode(map[string]string{"message": http.StatusText(status)})}
}

func (c *Cloud) route(collection *Collection) {
	one := collection.Path + "/{restcloudID}"
	for pattern, serve := range map[string]func(*Collection, *http.Request) answer{
		"POST " + collection.Path: c.create,
		"GET " + collection.Path:  c.list,
		"GET " + one:              c.get,
		"PUT " + one:              c.update,
		"PATCH " + one:            c.update,
		"DELETE " + one:           c.delete,
	} {
		c.Mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.age()
			answered := serve(collection, r)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(answered.status)
			_, _ = w.Write(answered.body)
		})
	}
}

// lacksParent reports whether the URL of a collection is under an item that does not exist.
func (c *Cloud) lacksParent(collection *Collection, url string) bool {
	isPart := slices.Contains(c.paths, path.Dir(path.Dir(collection.Path)))
	return isPart && c.find(path.Dir(url)) == nil
}

func (c *Cloud) create(collection *Collection, r *http.Request) answer {
	sent, ok := collection.read(r)
	switch {
	case !ok:
		return refusal(http.StatusBadRequest)
	case c.lacksParent(collection, r.URL.Path):
		return refusal(http.StatusNotFound)
	}
	it := c.add(collection, r.URL.Path, sent)
	if it == nil {
		return refusal(http.StatusConflict)
	}
	return answer{http.StatusCreated, wrap(collection.Item, it.fields)}
}

// list goes by each parameter of the query that is the name of a text or a number of the item. Others, such as a page, are ignored.
func (c *Cloud) list(collection *Collection, r *http.Request) answer {
	if c.lacksParent(collection, r.URL.Path) {
		return refusal(http.StatusNotFound)
	}
	found := []fields{}
	for _, it := range c.items {
		matches := path.Dir(it.url) == r.URL.Path
		for name, values := range r.URL.Query() {
			value := it.text(name)
			matches = matches && (value == "" || strings.ContainsAny(value[:1], "{[") || slices.Contains(values, value))
		}
		if matches {
			found = append(found, it.fields)
		}
	}
	return answer{http.StatusOK, wrap(collection.List, found)}
}

func (c *Cloud) get(collection *Collection, r *http.Request) answer {
	it := c.find(r.URL.Path)
	if it == nil {
		return refusal(http.StatusNotFound)
	}
	return answer{http.StatusOK, wrap(collection.Item, it.fields)}
}

func (c *Cloud) update(collection *Collection, r *http.Request) answer {
	sent, ok := collection.read(r)
	if !ok {
		return refusal(http.StatusBadRequest)
	}
	if it := c.find(r.URL.Path); it != nil {
		maps.Copy(it.fields, sent)
	}
	return c.get(collection, r)
}

func (c *Cloud) delete(collection *Collection, r *http.Request) answer {
	it := c.find(r.URL.Path)
	switch {
	case it == nil:
		return refusal(http.StatusNotFound)
	case collection.LingersFor == 0:
		c.remove(it)
	case !it.isDeleting:
		it.isDeleting, it.requestsLeft = true, collection.LingersFor
	}
	return answer{status: http.StatusNoContent}
}

// read takes a request's item with or without its envelope, since APIs differ in that.
func (collection *Collection) read(r *http.Request) (fields, bool) {
	var sent, inner fields
	if json.NewDecoder(r.Body).Decode(&sent) != nil || sent == nil {
		return nil, false
	}
	if len(sent) == 1 && json.Unmarshal(sent[collection.Item], &inner) == nil && inner != nil {
		return inner, true
	}
	return sent, true
}

func wrap[T fields | []fields](key string, content T) json.RawMessage {
	if key == "" {
		return encode(content)
	}
	return encode(map[string]T{key: content})
}

func encode[T any](value T) json.RawMessage {
	data, _ := json.Marshal(value) // It is made of strings and valid JSON.
	return data
}
