package deletetest

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// history holds every version of every object. It is the source of watch
// events, and of the cache at any point of the past.
type history struct {
	changes  []change
	current  map[identity]client.Object // Nil for an object that has gone.
	created  []identity                 // In this run, once each, by their latest creation.
	goneUIDs sets.Set[types.UID]
	// progress counts the changes, less heartbeats.
	progress int
}

// change is one watch event. Before is nil for a creation, after for a removal.
type change struct {
	id            identity
	before, after client.Object
	isHeartbeat   bool // Of the StatusChurn fault.
}

func newHistory() *history {
	return &history{current: map[identity]client.Object{}, goneUIDs: sets.New[types.UID]()}
}

func (h *history) add(c change) {
	h.changes = append(h.changes, c)
	h.current[c.id] = c.after
	h.progress++
	switch {
	case c.before == nil:
		h.created = slices.DeleteFunc(h.created, func(id identity) bool { return id == c.id })
		h.created = append(h.created, c.id)
	case c.after == nil:
		h.goneUIDs.Insert(c.before.GetUID())
	}
}

func (h *history) markLastAsHeartbeat() {
	h.changes[len(h.changes)-1].isHeartbeat = true
	h.progress--
}

// creationsAt returns a creation for each object that existed after the first n changes, oldest first.
func (h *history) creationsAt(n int) (creations []change) {
	versions := map[identity]client.Object{}
	for _, c := range h.changes[:n] {
		versions[c.id] = c.after
	}
	for _, id := range h.created {
		if versions[id] != nil {
			creations = append(creations, change{id: id, after: versions[id]})
		}
	}
	return creations
}

// objectsAt returns the objects of a kind as they were after the first n changes, sorted.
func (h *history) objectsAt(kind schema.GroupVersionKind, n int) []client.Object {
	objects := map[client.ObjectKey]client.Object{}
	for _, c := range h.changes[:n] {
		if c.id.kind != kind {
			continue
		}
		if c.after == nil {
			delete(objects, c.id.key)
		} else {
			objects[c.id.key] = c.after
		}
	}
	return slices.SortedFunc(maps.Values(objects), func(a, b client.Object) int {
		return strings.Compare(a.GetNamespace()+"/"+a.GetName(), b.GetNamespace()+"/"+b.GetName())
	})
}

// positionsSince returns the positions of the changes to a kind after the first n.
func (h *history) positionsSince(kind schema.GroupVersionKind, n int) (positions []int) {
	for i := n; i < len(h.changes); i++ {
		if h.changes[i].id.kind == kind {
			positions = append(positions, i)
		}
	}
	return positions
}
