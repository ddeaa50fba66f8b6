// Package stage is what the parts of one lifecycle share: its traits, its dice,
// its timeline and its goroutines. It needs a bubble of testing/synctest.
//
// One lock covers all the state of a lifecycle. Whoever runs holds it, and
// gives it up only to wait. Every wait has a length of its own, to the
// nanosecond, so goroutines wake one at a time and a seed repeats.
package stage

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// Stage is one lifecycle's. Its methods need the lock, but for Has and Context.
type Stage struct {
	sync.Mutex
	Timeline

	traits, exercised trait.Set
	seed, variant     uint64
	turns             map[string]uint64

	ctx    context.Context
	end    context.CancelFunc
	actors sync.WaitGroup
	cues   []*cue
}

// New returns a Stage. Variants of one seed differ in their timing alone.
func New(seed, variant uint64, traits trait.Set) *Stage {
	s := &Stage{traits: traits, exercised: trait.Set{}, seed: seed, variant: variant, turns: map[string]uint64{}}
	s.began = time.Now()
	s.ctx, s.end = context.WithCancel(context.Background())
	return s
}

// Has reports whether the lifecycle has a trait.
func (s *Stage) Has(t trait.Trait) bool { return s.traits[t] }

// Use is Has for the moment at which the trait takes effect, which it counts.
func (s *Stage) Use(t trait.Trait) bool {
	if s.traits[t] {
		s.exercised[t] = true
	}
	return s.traits[t]
}

// Exercised returns the traits that have taken effect.
func (s *Stage) Exercised() trait.Set { return s.exercised }

// Context ends with the lifecycle.
func (s *Stage) Context() context.Context { return s.ctx }

// End ends the lifecycle.
func (s *Stage) End() { s.end() }

// Go runs an actor, with the lock.
func (s *Stage) Go(actor func()) {
	s.actors.Go(func() {
		s.Lock()
		defer s.Unlock()
		actor()
	})
}

// Wait returns when every actor has. It is called without the lock.
func (s *Stage) Wait() { s.actors.Wait() }

// Unlocked runs code that may call back into the lifecycle.
func (s *Stage) Unlocked(fn func()) {
	s.Unlock()
	defer s.Lock()
	fn()
}

// Pass lets time pass in a call, which ends early with its context.
func (s *Stage) Pass(ctx context.Context, d time.Duration) error {
	s.await(ctx, d, nil)
	return ctx.Err()
}

// Sleep lets time pass for an actor, which ends there if the lifecycle does.
func (s *Stage) Sleep(d time.Duration) { s.SleepUntil(nil, d) }

// SleepUntil is Sleep that a signal cuts short.
func (s *Stage) SleepUntil(signal <-chan struct{}, d time.Duration) {
	s.await(s.ctx, d, signal)
	if s.ctx.Err() != nil {
		runtime.Goexit()
	}
}

func (s *Stage) await(ctx context.Context, d time.Duration, signal <-chan struct{}) {
	s.Unlock()
	defer s.Lock()
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-signal:
	case <-ctx.Done():
	}
}

// cue wakes an actor at a later call of the controller's.
type cue struct {
	callsLeft int
	signal    chan struct{}
}

// SleepUntilCall wakes an actor in the middle of the controller's nth call from
// now, to the cloud or the API server. A sleep would seldom hit so short a time.
func (s *Stage) SleepUntilCall(label string, n int, atMost time.Duration) {
	c := &cue{callsLeft: n, signal: make(chan struct{})}
	s.cues = append(s.cues, c)
	s.SleepUntil(c.signal, atMost)
	s.Sleep(s.Duration(label, 10*time.Microsecond, 5*time.Millisecond))
}

// NoteCall is told when a call begins.
func (s *Stage) NoteCall() {
	for _, c := range s.cues {
		c.callsLeft--
		if c.callsLeft == 0 {
			close(c.signal)
		}
	}
}
