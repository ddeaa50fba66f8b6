package kube

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/fakeapi"
	"github.com/safedelete/safedelete/test/sim/internal/stage"
)

// Change is a write that changed something. Old or New is nil if the object did not exist.
type Change struct {
	Old, New     client.Object
	ByController bool
}

// Last returns the newest version that exists or existed.
func (c Change) Last() client.Object {
	if c.New != nil {
		return c.New
	}
	return c.Old
}

// Witness is told what happens on a server.
type Witness interface {
	Changed(server *Server, change Change)
	// Wrote is told of each write request of the controller's.
	Wrote(key Key)
	Event(obj client.Object, reason, message string)
	Panicked(message string)
}

// Faults are those that the servers of a lifecycle have now.
type Faults struct {
	// ErrorOdds is how likely a request is to fail, before or after it has taken effect.
	ErrorOdds float64
	// Lag is the most by which a cache trails.
	Lag time.Duration
}

// Server is an API server. Its methods are for the world: they need the stage's
// lock, take no time, and return stored objects, which must not be changed.
type Server struct {
	Name string

	stage    *stage.Stage
	faults   *Faults
	witness  Witness
	api      client.Client
	stored   map[Key]client.Object
	watchers []func(Change)
	// uninstalled is the kind whose CRD is being deleted, if one's is.
	uninstalled string
}

// NewServer returns an empty server, with its garbage collector running.
func NewServer(s *stage.Stage, name string, faults *Faults, witness Witness) *Server {
	server := &Server{
		Name: name, stage: s, faults: faults, witness: witness,
		api:    fakeapi.NewWithUIDs(name+"-", scheme, mapper, time.Now),
		stored: map[Key]client.Object{},
	}
	server.watchers = append(server.watchers, server.collectAfter)
	return server
}

// Get returns nil if there is no such object.
func (s *Server) Get(key Key) client.Object { return s.stored[key] }

// List returns the objects of the kinds, in that order and then by name.
func (s *Server) List(kinds ...string) []client.Object {
	var objects []client.Object
	for _, kind := range kinds {
		objects = append(objects, sorted(s.stored, func(key Key) bool { return key.Kind == kind })...)
	}
	return objects
}

func sorted(objects map[Key]client.Object, matches func(Key) bool) []client.Object {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(objects)), func(key Key) bool { return !matches(key) })
	slices.SortFunc(keys, func(a, b Key) int { return strings.Compare(a.String(), b.String()) })
	found := make([]client.Object, len(keys))
	for i, key := range keys {
		found[i] = objects[key]
	}
	return found
}

// Create stores a new object like obj, with no status.
func (s *Server) Create(obj client.Object) client.Object {
	obj = Copy(obj)
	obj.SetUID("")
	obj.SetResourceVersion("")
	utilruntime.Must(s.write(obj, false, func(ctx context.Context) error { return s.api.Create(ctx, obj) }))
	return s.stored[KeyOf(obj)]
}

// Edit changes all but the status of an object, if it exists.
func (s *Server) Edit(key Key, change func(client.Object)) {
	s.edit(key, change, func(ctx context.Context, obj client.Object) error { return s.api.Update(ctx, obj) })
}

// EditStatus changes the status of an object, if it exists.
func (s *Server) EditStatus(key Key, change func(client.Object)) {
	s.edit(key, change, func(ctx context.Context, obj client.Object) error { return s.api.Status().Update(ctx, obj) })
}

func (s *Server) edit(key Key, change func(client.Object), save func(context.Context, client.Object) error) {
	if s.stored[key] == nil {
		return
	}
	obj := Copy(s.stored[key])
	change(obj)
	utilruntime.Must(s.write(obj, false, func(ctx context.Context) error { return save(ctx, obj) }))
}

// Delete deletes an object, if it exists. In the foreground, it waits for what it owns.
func (s *Server) Delete(key Key, foreground bool) {
	obj := s.stored[key]
	if obj == nil || IsDeleting(obj) {
		return
	}
	if foreground {
		s.Edit(key, func(obj client.Object) {
			obj.SetFinalizers(append(obj.GetFinalizers(), metav1.FinalizerDeleteDependents))
		})
	}
	utilruntime.Must(s.write(obj, false, func(ctx context.Context) error { return s.api.Delete(ctx, Copy(obj)) }))
}

// write makes a request about obj, and tells of what it changes.
func (s *Server) write(obj client.Object, byController bool, request func(context.Context) error) error {
	ctx, key := context.Background(), KeyOf(obj)
	if err := request(ctx); err != nil {
		return err
	}
	change := Change{Old: s.stored[key], ByController: byController}
	now := blank(key.Kind)
	err := s.api.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: key.Name}, now)
	utilruntime.Must(client.IgnoreNotFound(err))
	switch {
	case err != nil:
		delete(s.stored, key)
	case change.Old != nil && change.Old.GetResourceVersion() == now.GetResourceVersion():
		return nil
	default:
		change.New, s.stored[key] = now, now
	}
	s.note(change)
	s.witness.Changed(s, change)
	for _, watcher := range s.watchers {
		watcher(change)
	}
	return nil
}

func blank(kind string) client.Object {
	obj, err := scheme.New(Versions[kind].WithKind(kind))
	utilruntime.Must(err)
	return obj.(client.Object)
}
