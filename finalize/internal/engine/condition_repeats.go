package engine

import (
	"context"
	"hash/maphash"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/clock"
)

// A controller that rebuilds its conditions in each pass drops ours, and each write
// starts a pass. So one condition is written only a few times in a row.

const (
	mostRepeats = 3
	// repeatsLast is longer than any poll.
	repeatsLast = 10 * time.Minute
)

// repeats has, for each type, the condition that an object was last given.
type repeats []repeat

type repeat struct {
	conditionType string
	content       uint64
	times         int
	at            time.Time
}

func contentOf(condition metav1.Condition) uint64 { return maphash.Comparable(newsSeed, condition) }

// lastGiven returns the zero value if obj has not been given a condition of that type lately.
func (c conditionWriter) lastGiven(ctx context.Context, obj client.Object, conditionType string) repeat {
	given, _ := c.given.Renew(clock.Now(ctx), obj.GetUID())
	if i := slices.IndexFunc(given, func(r repeat) bool { return r.conditionType == conditionType }); i >= 0 {
		return given[i]
	}
	return repeat{}
}

func (c conditionWriter) noteGiven(ctx context.Context, obj client.Object, condition metav1.Condition) {
	next := repeat{conditionType: condition.Type, content: contentOf(condition), times: 1, at: clock.Now(ctx)}
	if last := c.lastGiven(ctx, obj, condition.Type); last.content == next.content && next.at.Sub(last.at) < repeatsLast {
		next.times += last.times
	}
	given, _ := c.given.Renew(next.at, obj.GetUID())
	given = append(slices.DeleteFunc(slices.Clone(given), func(r repeat) bool { return r.conditionType == condition.Type }), next)
	c.given.Put(next.at, obj.GetUID(), &given)
}

// isDroppedEachTime reports whether writing the condition again would be a fight. Ready is the one that a controller also overwrites.
func (c conditionWriter) isDroppedEachTime(ctx context.Context, obj client.Object, condition metav1.Condition) bool {
	if condition.Type != capi.ReadyCondition && c.get(obj, condition.Type).Type != "" {
		return false
	}
	last := c.lastGiven(ctx, obj, condition.Type)
	return last.content == contentOf(condition) && last.times >= mostRepeats
}

// putBack gives working, in memory, those of our conditions that it has lost since it was a copy of stored.
func (c conditionWriter) putBack(stored, working client.Object) {
	for _, conditionType := range []string{capi.PausedCondition, capi.DeletingCondition, annotation.BackupCondition} {
		if condition := c.get(stored, conditionType); condition.Type != "" && c.get(working, conditionType).Type == "" {
			c.access.Set(working, condition)
		}
	}
}
