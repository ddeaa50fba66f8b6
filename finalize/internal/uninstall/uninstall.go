// Package uninstall finds out whether a CRD is being deleted, which deletes every
// object of its kind. It only reads: discovery, or else the CRD.
package uninstall

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/safedelete/safedelete/finalize/internal/keylock"
	"github.com/safedelete/safedelete/internal/clock"
)

// Source is one way to ask. Its methods are called one at a time.
type Source interface {
	// Scopes says, for each kind, which request answers for it. Kinds of one scope share a request.
	Scopes(kinds []schema.GroupVersionKind) []string
	// Look makes the request for a kind, and returns what that says of each kind of its scope.
	Look(ctx context.Context, kind schema.GroupVersionKind) (Answer, error)
}

// Answer says of a kind whether its CRD is being deleted, or is gone. It may make further requests.
type Answer func(ctx context.Context, kind schema.GroupVersionKind) (Status, error)

// Status is that of one CRD.
type Status int

// The values of Status.
const (
	Installed Status = iota
	Deleting
	Missing
)

// ErrTooSoon asks the caller to come back in a moment, when one look can serve it and others.
var ErrTooSoon = errors.New("another look at the CRDs is due in a moment")

const (
	looksPerSecond, burstOfLooks = 4, 10
	lookTimeout                  = 10 * time.Second
)

// Detector lets one look serve all the deletions that were known before it began. It is safe for concurrent use.
type Detector struct {
	source  Source
	moments atomic.Uint64
	limiter *rate.Limiter

	mu    keylock.Mutex
	looks map[string]look
}

// Moment orders deletions and looks. The zero value is none.
type Moment uint64

type look struct {
	began  Moment
	answer Answer
}

// NewDetector returns one that has made no look yet.
func NewDetector(source Source) *Detector {
	return &Detector{source: source, limiter: rate.NewLimiter(looksPerSecond, burstOfLooks), looks: map[string]look{}}
}

// Now returns a moment after every look that has begun.
func (d *Detector) Now() Moment { return Moment(d.moments.Add(1)) }

// Check returns the status of each kind, as of some time after the given moment.
func (d *Detector) Check(ctx context.Context, after Moment, kinds []schema.GroupVersionKind) ([]Status, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	lookCtx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()

	statuses, mayLook := make([]Status, len(kinds)), false
	for i, scope := range d.source.Scopes(kinds) {
		if d.looks[scope].began < after {
			if mayLook = mayLook || d.limiter.AllowN(clock.Now(ctx), 1); !mayLook {
				return nil, ErrTooSoon
			}
			began := d.Now()
			answer, err := d.source.Look(lookCtx, kinds[i])
			if err != nil {
				return nil, err
			}
			d.looks[scope] = look{began: began, answer: answer}
		}
		var err error
		statuses[i], err = d.looks[scope].answer(lookCtx, kinds[i])
		if err != nil {
			return nil, err
		}
	}
	return statuses, nil
}
