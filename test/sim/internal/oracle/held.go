package oracle

import (
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// Rules 3 and 4.

// Obstacle is a cause for which a deletion may be held until a person acts.
type Obstacle struct {
	// On is the object that has it, whose relatives it may hold too. Nil means every object.
	On client.Object
	// Words are those of which a held object must say one, in any letter case.
	Words []string
}

// Held returns the objects that are deleting, and wait for the controller.
func (o *Oracle) Held(server *kube.Server) []client.Object {
	var held []client.Object
	for _, i := range o.held() {
		if i.server == server {
			held = append(held, i.last)
		}
	}
	return held
}

// Saying returns those of them whose last words have the given ones.
func (o *Oracle) Saying(server *kube.Server, words string) []client.Object {
	return slices.DeleteFunc(o.Held(server), func(obj client.Object) bool { return !strings.Contains(o.instances[obj.GetUID()].says, words) })
}

func (o *Oracle) held() []*instance {
	return slices.DeleteFunc(slices.Clone(o.inOrder), func(i *instance) bool { return !i.isGuarded() || !i.isDeleting() })
}

// Listen forgets what the objects have said before now. One that has several
// blockers may name them by turns, so all that it says from now on counts.
func (o *Oracle) Listen() {
	for _, i := range o.inOrder {
		i.said = []string{i.says}
	}
}

// IsSettled reports whether each held object has an obstacle, and names it.
func (o *Oracle) IsSettled(obstacles []Obstacle) bool {
	return !slices.ContainsFunc(o.held(), func(i *instance) bool { return o.judgeHeld(i, obstacles) != "" })
}

// CheckSettled is IsSettled for when the time is up.
func (o *Oracle) CheckSettled(obstacles []Obstacle) {
	for _, i := range o.held() {
		switch o.judgeHeld(i, obstacles) {
		case Stuck:
			o.report(Stuck, "%s is still held, with nothing in its way. It says: %s", i, text(i.says))
		case Misleading:
			o.report(Misleading, "%s does not name what is in its way. It says: %s", i, text(i.says))
		default:
		}
	}
}

type text string

func (t text) String() string { return string(t) }

func (o *Oracle) judgeHeld(i *instance, obstacles []Obstacle) Symptom {
	if o.waitsForAnother(i) {
		return ""
	}
	symptom := Stuck
	for _, obstacle := range obstacles {
		if obstacle.On != nil && !areRelated(i.owner, o.instances[obstacle.On.GetUID()].owner) {
			continue
		}
		symptom = Misleading
		said := strings.ToLower(strings.Join(i.said, "\n"))
		if slices.ContainsFunc(obstacle.Words, func(word string) bool { return strings.Contains(said, strings.ToLower(word)) }) {
			return ""
		}
	}
	return symptom
}

// waitsForAnother reports whether i is a member whose parent speaks for it, or a Secret that has users.
func (o *Oracle) waitsForAnother(i *instance) bool {
	return slices.ContainsFunc(o.inOrder, func(other *instance) bool {
		if other.owner == nil || other.isGone || other.server != i.server || other.last.GetNamespace() != i.last.GetNamespace() {
			return false
		}
		if i.owner == nil {
			return other.isGuarded() || !other.isDeleting() && (other.owner.members == nil || !other.owner.wiped.IsZero())
		}
		return other.owner == i.owner.parent && other.isGuarded() && other.isDeleting()
	})
}

func areRelated(a, b *owner) bool {
	return a != nil && b != nil && slices.ContainsFunc(a.andParent(), func(w *owner) bool { return slices.Contains(b.andParent(), w) })
}

// Unguarded returns the servers that no cleanup is to remove now, and that may keep other resources in use.
func (o *Oracle) Unguarded() []*cloud.Resource {
	return slices.DeleteFunc(slices.Clone(o.cloud.Resources), func(r *cloud.Resource) bool {
		w := o.ownerOf(r)
		if w == nil || r.Sort != cloud.Server || !r.ExistsAt(time.Now()) {
			return true
		}
		isLeft := slices.ContainsFunc(w.andParent(), func(w *owner) bool {
			return w.retained.isOpen() || w.abandonedAll.isOpen() || w.abandonedServer.isOpen()
		})
		return w.current.isGuarded() && !isLeft && !w.unlinked.isOpen() && o.limitThatExcuses(r, w.andParent()) == ""
	})
}

// Unplanned returns the declared resources that a held object's own steps do not find, since they go by its spec or its status.
func (o *Oracle) Unplanned() []*cloud.Resource {
	s := o.stage
	if s.Has(trait.CreatesByHand) || s.Has(trait.DeclaredSteps) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(o.cloud.Resources), func(r *cloud.Resource) bool {
		w := o.ownerOf(r)
		return w == nil || isShared(r) || !r.ExistsAt(time.Now()) || !o.isLeaving(w) || !o.isMissedByPlan(r)
	})
}

func (o *Oracle) isLeaving(w *owner) bool {
	return slices.ContainsFunc(w.andParent(), func(w *owner) bool { return w.current.isGuarded() && w.current.isDeleting() })
}

// Doubtful returns the resources that have the name of a leaving object's, and another maker. The object cannot tell
// that they are not its own if its record may have gaps, or if the cloud has no tags.
func (o *Oracle) Doubtful() []*cloud.Resource {
	s := o.stage
	mayHaveGaps := s.Has(trait.Move) || s.Has(trait.Restore) || s.Has(trait.Replace) || s.Has(trait.Untagged)
	return slices.DeleteFunc(slices.Clone(o.cloud.Resources), func(r *cloud.Resource) bool {
		w := o.owners[r.Group]
		wasReleased := w != nil && !w.released.IsZero()                  // Anyone may have made resources for it since.
		hasLostItsProof := s.Has(trait.Untagged) && s.Has(trait.Replace) // The backup may lack the last entry.
		return !mayHaveGaps && !wasReleased || w == nil || o.ownerOf(r) == w && !hasLostItsProof || isShared(r) || !r.ExistsAt(time.Now()) || !o.isLeaving(w)
	})
}
