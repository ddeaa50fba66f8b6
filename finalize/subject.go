package finalize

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

// liveLookLasts is how long a pass trusts what a live read said about a pause.
const liveLookLasts = time.Second

// subject is an object that a pass has read live, in order to clean it up or
// release it. The members of a teardown share their parent's, so it is safe for
// concurrent use.
type subject struct {
	engine *engine
	// obj is the version that plans are made from, and that fences the release.
	obj client.Object

	// ownWrites is set once the author's function of the around form has returned.
	ownWrites *plan.OwnWrites

	mu keylock.Mutex
	// latest is the newest version that this pass has read or written.
	latest   client.Object
	pause    pause.State
	lookedAt time.Time
	// stopped is set for good once the object is seen paused or gone.
	stopped blocker.List
}

func newSubject(e *engine, obj client.Object, state pause.State, readAt time.Time) *subject {
	return &subject{engine: e, obj: obj, latest: obj, pause: state, lookedAt: readAt}
}

func (s *subject) snapshot() snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return snapshot{obj: s.latest, pause: s.pause}
}

// noteWritten takes in the reply to a write of this pass's own.
func (s *subject) noteWritten(stored client.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = stored
}

// stoppedBy returns the pause or the removal that a look has found, if one has.
func (s *subject) stoppedBy() blocker.List {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stopped
}

// checkStillActive blocks if the object has been paused since it was read. It
// looks in the cache, and live if the last live look is too old.
func (s *subject) checkStillActive(ctx context.Context) blocker.List {
	return s.lookAgain(ctx, true)
}

// checkClusterStillActive is checkStillActive before a release, whose own
// fence covers the object itself.
func (s *subject) checkClusterStillActive(ctx context.Context) blocker.List {
	return s.lookAgain(ctx, false)
}

func (s *subject) lookAgain(ctx context.Context, reread bool) blocker.List {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped != nil {
		return s.stopped
	}
	cacheShowsPause := s.cacheShowsPause(ctx, reread)
	if cacheShowsPause || clock.Now(ctx).Sub(s.lookedAt) > liveLookLasts {
		if blockers := s.lookLive(ctx, reread); blockers != nil {
			return blockers
		}
	}
	if cacheShowsPause {
		return blocker.Again("the cache is behind")
	}
	return nil
}

// cacheShowsPause is false if the cache fails or lacks the object: the live look covers that.
func (s *subject) cacheShowsPause(ctx context.Context, reread bool) bool {
	obj := s.latest
	if reread {
		cached := object.Blank(obj)
		err := s.engine.settings.store.GetCached(ctx, client.ObjectKeyFromObject(obj), cached)
		if err == nil && cached.GetUID() == obj.GetUID() {
			obj = cached
		}
	}
	return s.engine.seemsPaused(ctx, obj)
}

// seemsPaused reports whether obj, or its Cluster in the cache, forbids a cleanup.
func (e *engine) seemsPaused(ctx context.Context, obj client.Object) bool {
	state, err := e.spec.pause.Check(ctx, obj)
	return err == nil && !state.CanCleanUp()
}

func (s *subject) lookLive(ctx context.Context, reread bool) blocker.List {
	e, began := s.engine, clock.Now(ctx)
	if reread {
		live, err := e.settings.store.Reload(ctx, s.obj)
		if errors.Is(err, apistore.ErrGone) || err == nil && e.hasFinalizer(s.obj) && !e.hasFinalizer(live) {
			s.stopped = blocker.Gone()
			return s.stopped
		}
		if err != nil {
			return e.apiError("reading the object", err)
		}
		s.latest = live
	}
	state, err := e.spec.pause.CheckLive(ctx, s.latest)
	if err != nil {
		return e.pauseCheckFailed("checking for a pause", err)
	}
	s.pause = state
	if !state.CanCleanUp() {
		s.stopped = e.pausedUntil(ctx, s.latest, state)
		return s.stopped
	}
	if reread {
		s.lookedAt = began
	}
	return nil
}

// saveBlockedCondition makes the object say what it waits for, and returns the blockers.
func (s *subject) saveBlockedCondition(ctx context.Context, blockers blocker.List) blocker.List {
	return s.engine.saveBlockedCondition(ctx, s.snapshot(), blockers)
}

// saveRunningCondition says that the cleanup is at work, in the middle of a pass.
func (s *subject) saveRunningCondition(ctx context.Context, message string) {
	stored := s.engine.tryWriteConditions(ctx, s.snapshot(), deletionStatus{reason: blocker.ReasonWaiting, message: message})
	if stored != nil {
		s.noteWritten(stored)
	}
}

// editProgress changes the stored progress of the object, under the given names.
func (s *subject) editProgress(ctx context.Context, names []string, change func(*annotation.Progress)) (apistore.Write, blocker.List) {
	write, err := s.engine.editRecords(ctx, s.obj, func(live client.Object) error {
		if !s.engine.isActiveByAnnotations(live) {
			return apistore.ErrChanged
		}
		return annotation.EditProgress(live, names, change)
	})
	if err != nil {
		return write, s.engine.apiErrorOrGone("saving the progress", err)
	}
	s.noteWritten(write.After)
	return write, nil
}

// newestWithSameInput returns the version to work from, which spares a write the conflict with our own earlier ones.
func (s *subject) newestWithSameInput() client.Object {
	latest := s.snapshot().obj
	if latest != s.obj && s.isCovered(latest) {
		return latest
	}
	return s.obj
}
