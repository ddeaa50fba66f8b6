package throttle

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/safedelete/safedelete/errclass"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/errtree"
	"github.com/safedelete/safedelete/internal/waiting"
)

// A plan starts from its first step in every pass. So a plan that makes more
// calls than the cloud's burst ends only if a pass waits where it is refused.

const (
	firstWait   = 250 * time.Millisecond
	longestWait = 4 * time.Second
	// The ordinary patience with one call.
	patienceWithBlip     = 2 * time.Second
	patienceWithThrottle = 4 * time.Second
	// mostPatience holds unless the server has named a delay.
	mostPatience = 16 * time.Second
	// stallsBeforeUnserved is for a pass whose quota goes on making the plan, before any step is served.
	// That is rare, and a wait holds up the rest of a teardown, so the line gets its longest delay first.
	stallsBeforeUnserved = 7
	// A wait in vain rules others out for vainFactor times as long, less vainCredit.
	vainFactor = 12
	vainCredit = 30 * time.Second
	// longestRest bounds how long one object does not wait, after waits in vain.
	longestRest = 15 * time.Minute
)

// Waits is what all the passes of a controller share. The zero value is ready for use.
type Waits struct {
	mu sync.Mutex
	// notBefore keeps the waits in vain under a tenth of the time.
	notBefore time.Time
	// extended has the quotas in which a pass has more patience than the ordinary.
	extended sets.Set[string]
}

// History is what the passes of one plan leave for the next.
type History struct {
	furthest int
	// stalls counts the passes in a row that were refused and got no further, and vain their waits in vain.
	stalls, vain int
	notBefore    time.Time
}

// Patience waits out the refusals of one pass. A nil one never waits.
type Patience struct {
	waits      *Waits
	history    *History
	quota      string
	classifier errclass.Classifier

	served, refused, extended bool
	// ServedEarlier says that the cloud has served the pass before this plan began.
	ServedEarlier bool
}

// Begin returns the Patience of a pass, which must call End.
func (w *Waits) Begin(history *History, quota string, classifier errclass.Classifier) *Patience {
	return &Patience{waits: w, history: history, quota: normalize(quota), classifier: classifier}
}

// Do makes a call, and repeats it while it is throttled or meets a blip, for a few seconds.
func (p *Patience) Do(ctx context.Context, call func() error) error {
	if p == nil {
		return call()
	}
	began := clock.Now(ctx)
	var waited time.Duration // Up to the last call, which may hang, as it would have without the waits.
	for delay := firstWait; ; delay = min(2*delay, longestWait) {
		err := call()
		class := p.classifier.Of(err)
		if class != errclass.Throttled && class != errclass.Transient || errtree.FromKubernetes(err) {
			p.served = true
			return err
		}
		hint, _ := p.classifier.RetryAfter(err)
		wait := max(delay, hint)
		timedOut := ctx.Err() != nil || errtree.Has(err, context.DeadlineExceeded)
		if timedOut || !p.mayWait(clock.Now(ctx), class, clock.Now(ctx).Sub(began)+wait, hint) {
			p.giveUp(began, waited)
			return err
		}
		clock.Sleep(ctx, wait)
		waited = clock.Now(ctx).Sub(began)
	}
}

// DoMaybeFree is Do for a function that may not call the cloud at all, so that its success shows nothing.
func (p *Patience) DoMaybeFree(ctx context.Context, call func() error) error {
	err := p.Do(ctx, call)
	if p != nil {
		p.served = p.ServedEarlier && !p.refused
	}
	return err
}

// mayWait reports whether one call may take so long in all.
func (p *Patience) mayWait(now time.Time, class errclass.Class, total, hint time.Duration) bool {
	w, stalls := p.waits, p.history.stalls
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case now.Before(w.notBefore) || now.Before(p.history.notBefore):
		return false
	case class == errclass.Transient:
		return p.served && total <= patienceWithBlip
	case p.served && total <= patienceWithThrottle:
		return true
	case !p.served && (p.refused || stalls < stallsBeforeUnserved):
		return false
	}
	patience := min(patienceWithThrottle<<min(stalls, 10), max(mostPatience, min(2*hint, waiting.MaxDelay)))
	if total > patience || !p.extended && w.extended.Has(p.quota) {
		return false
	}
	if w.extended == nil {
		w.extended = sets.New[string]()
	}
	w.extended.Insert(p.quota)
	p.extended = true
	return true
}

// giveUp notes a call that has stayed refused. An object whose waits are in vain
// rests ever longer, which leaves the time for waiting to those that it helps.
func (p *Patience) giveUp(began time.Time, waited time.Duration) {
	p.served, p.refused = false, true
	if waited == 0 {
		return
	}
	cost := vainFactor * waited
	p.history.notBefore = began.Add(waited + min(cost<<min(p.history.vain, 10), longestRest))
	p.history.vain++

	w := p.waits
	w.mu.Lock()
	defer w.mu.Unlock()
	if earliest := began.Add(-vainCredit); w.notBefore.Before(earliest) {
		w.notBefore = earliest
	}
	w.notBefore = w.notBefore.Add(cost)
}

// End takes in how many steps and IDs the pass has got past, and reports whether those are more than ever.
func (p *Patience) End(passed int) (gotFurther bool) {
	if p == nil {
		return false
	}
	gotFurther = passed > p.history.furthest
	if gotFurther {
		// The patience that has got it further stays, since the same limit lies ahead.
		*p.history = History{furthest: passed, stalls: p.history.stalls}
	} else if p.refused {
		p.history.stalls++
	}
	p.waits.mu.Lock()
	defer p.waits.mu.Unlock()
	if p.extended {
		p.waits.extended.Delete(p.quota)
	}
	return gotFurther
}
