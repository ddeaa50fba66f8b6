package telemetry

import (
	"context"
	"maps"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/waiting"
)

// forgetAfter frees what is kept on an object that someone else removed. A held
// object comes round sooner, even under the stock rate limiter's 1000 seconds.
const forgetAfter = 30 * time.Minute

// tracker remembers held deletions, for the metrics and to tell news from
// repeats. No decision depends on it.
type tracker struct {
	mu         sync.Mutex
	entries    map[trackerKey]*trackedDeletion
	peak       int // Of len(entries), since the map was made.
	nextExpiry time.Time
}

type trackerKey struct {
	kind      schema.GroupKind
	finalizer string
	object    types.NamespacedName
}

type trackedDeletion struct {
	reporter       *Reporter
	uid            types.UID
	since, expires time.Time
	step, reason   string
	// running is the step of a pass that is taking long, if there is one.
	running *Wait
	// abandoned and warned are the messages of the last events of those kinds.
	abandoned, warned string
	// announced is the message of the last event about the wait. AnnouncedAt is zero if the wait has had none.
	announced   string
	announcedAt time.Time
	events      waiting.Spent
	// unfinished has the names of steps, with commas, once a plan has run.
	unfinished *string
	// gone keeps a pass that was still running from tracking a removed object again.
	gone bool
}

// eventsOfAnObject stays within what client-go lets through, so that no event is taken for sent and dropped.
var eventsOfAnObject = waiting.Budget{Burst: 20, Every: 5 * time.Minute}

// takeEvent reports whether the wait is worth an event: it is new, or its message is, after a minute.
func (d *trackedDeletion) takeEvent(now time.Time, message string) bool {
	isNews := d.announcedAt.IsZero() || message != d.announced && now.Sub(d.announcedAt) >= time.Minute
	if !isNews || !d.events.Take(now, eventsOfAnObject) {
		return false
	}
	d.announced, d.announcedAt = message, now
	return true
}

func keyOf(r *Reporter, obj metav1.Object) trackerKey {
	return trackerKey{kind: r.kind, finalizer: r.finalizer, object: types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}}
}

// update calls change on the entry of obj, which it makes if need be.
func (t *tracker) update(ctx context.Context, r *Reporter, obj metav1.Object, change func(*trackedDeletion)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := time.Now(); now.After(t.nextExpiry) { // Nobody may be scraping.
		t.dropExpired(now)
	}
	key := keyOf(r, obj)
	d := t.entries[key]
	if d == nil || d.reporter != r || d.uid != obj.GetUID() {
		d = &trackedDeletion{reporter: r, uid: obj.GetUID()}
		t.entries[key] = d
		t.peak = max(t.peak, len(t.entries))
	}
	d.expires = clock.Now(ctx).Add(forgetAfter)
	change(d)
}

func (t *tracker) forget(r *Reporter, obj metav1.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := keyOf(r, obj)
	if d := t.entries[key]; d != nil && d.uid == obj.GetUID() {
		delete(t.entries, key)
	}
	if len(t.entries) < t.peak/4 { // A map never gives its room back.
		t.entries = maps.Collect(maps.All(t.entries))
		t.peak = len(t.entries)
	}
}

// markGone takes obj out of the metrics, and keeps it out for the given time.
func (t *tracker) markGone(r *Reporter, obj metav1.Object, keepOut time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	d := t.entries[keyOf(r, obj)]
	if d == nil || d.uid != obj.GetUID() {
		return
	}
	d.gone = true
	d.reason = ""
	d.running = nil
	d.expires = time.Now().Add(keepOut)
}

func (t *tracker) dropExpired(now time.Time) {
	maps.DeleteFunc(t.entries, func(_ trackerKey, d *trackedDeletion) bool { return now.After(d.expires) })
	t.nextExpiry = now.Add(time.Minute)
}
