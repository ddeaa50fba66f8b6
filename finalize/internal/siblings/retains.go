package siblings

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/memory"
	"github.com/safedelete/safedelete/internal/clock"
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
