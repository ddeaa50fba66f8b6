package siblings

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/annotation"
	"github.com/safedelete/safedelete/finalize/internal/apistore"
	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/finalize/internal/memory"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/pause"
)

// A parent that is stripped of its finalizer takes its orders and its record with it. So the process
// remembers what was retained under it, until each member's next pass has put that into its own record.

// retainLasts is longer than the time between two passes of a parent that stays.
const retainLasts = 24 * time.Hour

// retains is by a parent's namespace and name, since a member's link may have no UID.
type retains struct {
	mu       sync.Mutex
	byParent *memory.Table[seenRetains]
}

type seenRetains struct {
	parent bool
	// keys are those that a retained member has used. The set is replaced, and never changed.
	keys sets.Set[string]
}

func (s seenRetains) areIn(own annotation.Part) bool {
	return (own.ParentRetained || !s.parent) && (s.keys.Len() == 0 || sets.New(own.SharedRetained...).IsSuperset(s.keys))
}

func (s seenRetains) addTo(own *annotation.Part) {
	own.ParentRetained = own.ParentRetained || s.parent
	own.SharedRetained = sets.List(s.keys.Union(sets.New(own.SharedRetained...)))
}

func (r *retains) of(ctx context.Context, parent client.ObjectKey) seenRetains {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen, _ := r.byParent.Renew(clock.Now(ctx), types.UID(parent.String()))
	return seen
}

func (r *retains) edit(ctx context.Context, parent client.ObjectKey, change func(*seenRetains)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := types.UID(parent.String())
	seen := r.byParent.Take(clock.Now(ctx), name)
	change(seen)
	if seen.parent || seen.keys.Len() > 0 {
		r.byParent.Put(clock.Now(ctx), name, seen)
	}
}

// noteRetain remembers whether a parent is retained.
func (g *Group) noteRetain(ctx context.Context, parent client.Object) {
	isRetained := g.Parents.IsOrWasRetained(ctx, parent)
	g.retains.edit(ctx, client.ObjectKeyFromObject(parent), func(seen *seenRetains) { seen.parent = isRetained })
}

// noteIfRetained is noteRetain for a version that may not be the last.
func (g *Group) noteIfRetained(ctx context.Context, parent client.Object) {
	if g.Parents.IsOrWasRetained(ctx, parent) {
		g.retains.edit(ctx, client.ObjectKeyFromObject(parent), func(seen *seenRetains) { seen.parent = true })
	}
}

// noteRetainsDespitePause is for a member whose parent is gone, and whose pause may outlast this process. A failure is made good by the next pass.
func (g *Group) noteRetainsDespitePause(ctx context.Context, member client.Object) {
	members := g.Members
	record, _ := members.RecordOf(ctx, member)
	parent, _ := link.ParentsIn(record.Own)
	seen := g.retains.of(ctx, parent.Key)
	if seen.areIn(record.Own) || !members.Pauses.SeemsPaused(ctx, member) {
		return
	}
	if _, found := g.link.GetCachedParent(ctx, parent); found {
		return
	}
	_, err := members.Records.Edit(ctx, member, func(live client.Object) error {
		if state := members.Pauses.Annotated(live); state == pause.Moving || state == pause.External || !members.HasFinalizer(live) {
			return apistore.ErrChanged
		}
		return nil
	}, func(record *engine.Record) error {
		seen.addTo(&record.Own)
		return nil
	})
	if err != nil {
		log.FromContext(ctx).Info("Cannot note in the record what was retained", "cause", err.Error())
	}
}
