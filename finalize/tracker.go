package finalize

import (
	"context"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/pause"
)

// forgetAfter frees what is kept on an object that someone else removed. A held
// object comes round sooner, even under the stock rate limiter's 1000 seconds.
const forgetAfter = 30 * time.Minute

// tracker remembers held deletions, for the metrics and to tell transitions.
// No decision depends on it.
type tracker struct {
	mu        sync.Mutex
	held      map[trackerKey]*tracked
	nextSweep time.Time
}

type trackerKey struct {
	kind      schema.GroupKind
	finalizer string
	client.ObjectKey
}

type tracked struct {
	by             *keeper
	uid            types.UID
	since, expires time.Time
	step, reason   string
	announced      string
	gone           bool
}

func (k *keeper) trackerKey(obj client.Object) trackerKey {
	return trackerKey{k.kind.GroupKind(), k.current, client.ObjectKeyFromObject(obj)}
}

// observe notes the outcome of a pass, and reports a held deletion's transitions.
func (k *keeper) observe(ctx context.Context, obj client.Object, out Outcome) Outcome {
	switch {
	case out.released:
		deletions.forget(k, obj)
	case !object.Deleting(obj) || out.reason == "" || !deletions.holds(ctx, k, obj, out):
	case out.reason == reasonWaitingForParent: // The parent speaks for its members.
	case k.pause.Of(obj, nil) != pause.External:
		eventType := corev1.EventTypeWarning
		if out.reason == reasonWaiting || out.reason == reasonPaused || out.reason == reasonCreateWindow {
			eventType = corev1.EventTypeNormal
		}
		k.recorder.Event(obj, eventType, out.reason, "Delete", out.message)
		log.FromContext(ctx).Info("Deletion is held", "reason", out.reason, "message", out.message)
	}
	return out
}

// holds notes that obj is held, and reports whether its step or reason is new.
func (t *tracker) holds(ctx context.Context, k *keeper, obj client.Object, out Outcome) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	d := t.entry(ctx, k, obj)
	if d.gone || d.step == out.step && d.reason == out.reason || out.reason == reasonRequeued && d.reason != "" {
		return false
	}
	d.since, d.step, d.reason = obj.GetDeletionTimestamp().Time, out.step, out.reason
	return out.reason != reasonRequeued
}

// announces reports whether message is news, and not a repeat after a failed release.
func (t *tracker) announces(ctx context.Context, k *keeper, obj client.Object, message string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	d := t.entry(ctx, k, obj)
	news := d.announced != message
	d.announced = message
	return news
}

func (t *tracker) forget(k *keeper, obj client.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if key := k.trackerKey(obj); t.held[key] != nil && t.held[key].uid == obj.GetUID() {
		delete(t.held, key)
	}
}

// removed is forget, for when a pass may still be running and about to note obj again.
func (t *tracker) removed(k *keeper, obj client.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if d := t.held[k.trackerKey(obj)]; d != nil && d.uid == obj.GetUID() {
		d.gone, d.reason, d.expires = true, "", time.Now().Add(k.timeout)
	}
}

func (t *tracker) entry(ctx context.Context, k *keeper, obj client.Object) *tracked {
	if now := time.Now(); now.After(t.nextSweep) { // Nobody may be scraping.
		t.sweep(now)
	}
	key := k.trackerKey(obj)
	d := t.held[key]
	if d == nil || d.by != k || d.uid != obj.GetUID() {
		d = &tracked{by: k, uid: obj.GetUID()}
		t.held[key] = d
	}
	d.expires = clock.Now(ctx).Add(forgetAfter)
	return d
}

func (t *tracker) sweep(now time.Time) {
	maps.DeleteFunc(t.held, func(_ trackerKey, d *tracked) bool { return now.After(d.expires) })
	t.nextSweep = now.Add(time.Minute)
}
