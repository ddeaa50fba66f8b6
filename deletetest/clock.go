package deletetest

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/safedelete/safedelete/internal/clock"
)

// Now returns the virtual time of the reconcile that ctx belongs to, or the
// real time outside a run. Packages finalize and retry follow it by themselves.
func Now(ctx context.Context) time.Time { return clock.Now(ctx) }

type virtualClock struct {
	start   time.Time
	elapsed atomic.Int64
}

func newClock() *virtualClock { return &virtualClock{start: time.Now().Truncate(time.Second)} }

func (c *virtualClock) Now() time.Time { return c.start.Add(time.Duration(c.elapsed.Load())) }

// Sleep drops fractions of a second, so that jitter does not make runs differ.
func (c *virtualClock) Sleep(d time.Duration) { c.advance(d.Truncate(time.Second)) }

func (c *virtualClock) advance(d time.Duration) { c.elapsed.Add(int64(d)) }
