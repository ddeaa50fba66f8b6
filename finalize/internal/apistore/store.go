// Package apistore makes finalize's requests to the API server: live reads,
// paged lists, and writes that cannot undo another writer's. It knows no plan,
// and never changes the objects that it is given.
//
// A view is an object as the caller has it, which may be stale or hold unsaved
// changes. A live object has just been read from the API server.
package apistore

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

// writeAttempts bounds the writes of one call that lose to other writers.
const writeAttempts = 3

var (
	// ErrGone means that the object was removed, or replaced by another of its name.
	ErrGone = errors.New("the object no longer exists")
	// ErrChanged means that a write lost to another writer. It is a Conflict.
	ErrChanged = errclass.Verdict{Class: errclass.Conflict, Code: "ObjectChanged"}.
			Mark(errors.New("the object changed after it was read"))
	// ErrUndone means that the server accepted a write, but its reply does not show it.
	ErrUndone = errclass.Verdict{Class: errclass.Denied, Code: "a mutating webhook has undone the write"}.
			Mark(errors.New("the API server accepted the write, but did not store it: look for a mutating webhook"))
)

// Store reads and writes objects of any kind.
type Store struct {
	client    client.Client
	apiReader client.Reader
	useUpdate bool
}

// New returns a Store. With useUpdate it writes by Update, and otherwise by Patch.
func New(c client.Client, apiReader client.Reader, useUpdate bool) *Store {
	return &Store{client: c, apiReader: apiReader, useUpdate: useUpdate}
}

// GetLive reads the object with the given key into blank, or returns ErrGone.
func (s *Store) GetLive(ctx context.Context, key client.ObjectKey, blank client.Object) error {
	err := s.apiReader.Get(ctx, key, blank)
	if errclass.IsNotFound(err) {
		return ErrGone
	}
	return err
}

// GetCached reads the object with the given key into blank, from the cache.
func (s *Store) GetCached(ctx context.Context, key client.ObjectKey, blank client.Object) error {
	return s.client.Get(ctx, key, blank)
}

// Cache is for a function of the author's that reads.
func (s *Store) Cache() client.Reader { return s.client }

// Reload returns the live version of view, or ErrGone.
func (s *Store) Reload(ctx context.Context, view client.Object) (client.Object, error) {
	live := object.Blank(view)
	if err := s.GetLive(ctx, client.ObjectKeyFromObject(view), live); err != nil {
		return nil, err
	}
	if live.GetUID() != view.GetUID() {
		return nil, ErrGone
	}
	return live, nil
}

// GoneAsChanged turns ErrGone into ErrChanged. It is for a write that a pass
// needs in order to go on, and after which it can only start afresh.
func GoneAsChanged(err error) error {
	if errors.Is(err, ErrGone) {
		return ErrChanged
	}
	return err
}

// ByPatch returns the Store for other kinds than the controller's own. A typed
// Update would erase the fields that the controller's version of such a kind lacks.
func (s *Store) ByPatch() *Store { return New(s.client, s.apiReader, false) }

// UsesUpdate reports whether the Store writes by Update.
func (s *Store) UsesUpdate() bool { return s.useUpdate }

// DefaultPauseChecker returns a Checker on the Store's clients.
func (s *Store) DefaultPauseChecker(ignoreCluster bool) (*pause.Checker, error) {
	return pause.New(pause.Config{Client: s.client, APIReader: s.apiReader, IgnoreCluster: ignoreCluster})
}
