package engine

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/blocker"
	"github.com/safedelete/safedelete/finalize/internal/keylock"
	"github.com/safedelete/safedelete/finalize/internal/plan"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

const (
	// liveLookLasts is how long a pass trusts what a live read said about a pause.
	liveLookLasts = time.Second
	// crowdedLookLasts is how long any look serves in a large teardown. A cache may well be further behind than that.
	crowdedLookLasts = 50 * time.Millisecond
)

// Subject is an object that a pass has read live, in order to clean it up or
// release it. The members of a teardown share their parent's, so it is safe for
// concurrent use.
type Subject struct {
	Engine *Engine
	// Obj is the version that plans are made from, and that fences the release.
	Obj client.Object

	// Record is that of Obj. It is zero, and Unusable is set, if that is corrupt or another object's.
	Record   Record
	Unusable blocker.List

	// ParentGone is set by package siblings, for a member that nobody may have meant to go.
	ParentGone string
	// InACrowd is set by package siblings, for a large teardown, whose looks in the cache would cost more than its requests.
	InACrowd bool
	crds     crdFinding

	// OwnWrites is set once the author's function of the around form has returned.
	OwnWrites *plan.OwnWrites

	mu keylock.Mutex
	// latest is the newest version that this pass has read or written.
	latest                  client.Object
	pause                   pause.State
	lookedAt, cacheLookedAt time.Time
	// stopped is set for good once the object is seen paused, gone or with other orders.
	stopped blocker.List
}

func newSubject(e *Engine, obj client.Object, state pause.State, readAt time.Time) *Subject {
	return &Subject{Engine: e, Obj: obj, latest: obj, pause: state, lookedAt: readAt, cacheLookedAt: readAt}
}

func (s *Subject) snapshot() Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Snapshot{Obj: s.latest, pause: s.pause}
}

// NoteWritten takes in the reply to a write of this pass's own.
func (s *Subject) NoteWritten(stored client.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = stored
}

// StoppedBy returns the pause or the removal that a look has found, if one has.
func (s *Subject) StoppedBy() blocker.List {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stopped
}

// checkStillActive blocks if the object has been paused, or its orders have changed,
// since it was read. It looks in the cache, and live if the last live look is too old.
func (s *Subject) checkStillActive(ctx context.Context) blocker.List {
	return s.lookAgain(ctx, true)
}

// isDueALook reports whether the last live look is too old.
func (s *Subject) isDueALook(ctx context.Context) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stopped != nil || clock.Now(ctx).Sub(s.lookedAt) > liveLookLasts
}

// checkClusterStillActive is checkStillActive before a release, whose own
// fence covers the object itself.
func (s *Subject) checkClusterStillActive(ctx context.Context) blocker.List {
	return s.lookAgain(ctx, false)
}

func (s *Subject) lookAgain(ctx context.Context, reread bool) blocker.List {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped != nil || s.pause == pause.External { // That one is only ever released, with no step.
		return s.stopped
	}
	now := clock.Now(ctx)
	if reread && s.InACrowd && now.Sub(s.cacheLookedAt) < crowdedLookLasts && now.Sub(s.lookedAt) <= liveLookLasts {
		return nil
	}
	cached := s.latest
	if reread {
		cached = s.fromCache(ctx)
	}
	e := s.Engine
	cacheShowsPause := e.Pauses.SeemsPaused(ctx, cached)
	if cacheShowsPause || e.ordersOn(cached) != e.ordersOn(s.Obj) || clock.Now(ctx).Sub(s.lookedAt) > liveLookLasts {
		if blockers := s.lookLive(ctx, reread); blockers != nil {
			return blockers
		}
	}
	if cacheShowsPause {
		return blocker.Again("the cache is behind")
	}
	if reread {
		s.cacheLookedAt = now
	}
	return nil
}

// fromCache returns the latest version if the cache fails or lacks the object: the live look covers that.
func (s *Subject) fromCache(ctx context.Context) client.Object {
	cached := object.Blank(s.latest)
	err := s.Engine.Settings.Store.GetCached(ctx, client.ObjectKeyFromObject(s.latest), cached)
	if err != nil || cached.GetUID() != s.latest.GetUID() {
		return s.latest
	}
	return cached
}

func (s *Subject) lookLive(ctx context.Context, reread bool) blocker.List {
	e, began := s.Engine, clock.Now(ctx)
	if reread {
		live, err := e.Settings.Store.Reload(ctx, s.Obj)
		if errors.Is(err, apistore.ErrGone) || err == nil && e.HasFinalizer(s.Obj) && !e.HasFinalizer(live) {
			s.stopped = blocker.Gone()
			return s.stopped
		}
		if err != nil {
			return e.APIError("reading the object", err)
		}
		s.latest = live
	}
	state, err := e.checkPauseLive(ctx, s.latest)
	if err != nil {
		return e.Pauses.CheckFailed("checking for a pause", err)
	}
	s.pause = state
	if !state.CanCleanUp() {
		s.stopped = e.Pauses.BlockedBy(ctx, s.latest, state)
		return s.stopped
	}
	if e.ordersOn(s.latest) != e.ordersOn(s.Obj) {
		s.stopped = blocker.Again("the deletion policy or the abandon annotation has changed")
		return s.stopped
	}
	if reread {
		s.lookedAt = began
	}
	return nil
}

// SaveBlockedCondition makes the object say what it waits for, and returns the blockers.
func (s *Subject) SaveBlockedCondition(ctx context.Context, blockers blocker.List) blocker.List {
	return s.Engine.Conditions.SaveBlocked(ctx, s.snapshot(), blockers)
}

// saveRunningCondition says that the cleanup is at work, in the middle of a pass.
func (s *Subject) saveRunningCondition(ctx context.Context, message string) {
	stored := s.Engine.Conditions.tryWrite(ctx, s.snapshot(), deletionStatus{reason: blocker.ReasonWaiting, message: message})
	if stored != nil {
		s.NoteWritten(stored)
	}
}

// EditRecord changes the record of the object, and its backup. The result spans both writes, if no other came between them.
func (s *Subject) EditRecord(ctx context.Context, change func(*annotation.Part)) (apistore.Write, blocker.List) {
	write, err := s.Engine.EditRecord(ctx, s.Obj, func(record *Record) error {
		change(&record.Own)
		return nil
	})
	if err != nil {
		return write, s.Engine.APIErrorOrGone("saving the record", err)
	}
	if write.After.GetResourceVersion() != write.Before.GetResourceVersion() {
		write = s.Engine.Conditions.extendWithBackup(ctx, write)
	}
	s.NoteWritten(write.After)
	return write, nil
}

// EditProgress changes the stored progress of one plan.
func (s *Subject) EditProgress(ctx context.Context, plan string, change func(*annotation.Progress)) (apistore.Write, blocker.List) {
	return s.EditRecord(ctx, func(own *annotation.Part) {
		progress := own.Progress[plan]
		change(&progress)
		own.SetProgress(plan, progress)
	})
}

// newestWithSameInput returns the version to work from, which spares a write the conflict with our own earlier ones.
func (s *Subject) newestWithSameInput() client.Object {
	latest := s.snapshot().Obj
	if latest != s.Obj && s.isCovered(latest) {
		return latest
	}
	return s.Obj
}
