package siblings

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize/internal/engine"
	"github.com/safedelete/safedelete/finalize/internal/link"
	"github.com/safedelete/safedelete/finalize/internal/plan"
)

// memberStage is how far a member has got in a teardown.
type memberStage int

const (
	// memberPending has steps to do.
	memberPending memberStage = iota
	// memberClean has done or given up every step, so polls leave it out until the last look.
	memberClean
	// memberOut needs nothing: it is gone, or has no finalizer.
	memberOut
)

// roster is the members that leave, and what a teardown remembers of them.
type roster struct {
	members map[client.ObjectKey]*rosterEntry
	// listedAt is when the newest live list began.
	listedAt time.Time
	// inherited is what the members' stages were reached under.
	inherited inheritance
	// An era ends when anything is seen to exist. Only a look in the last one counts for the release.
	era int
	// isInLastLook says that the shared steps were done in this era, and the last look at the members has begun.
	isInLastLook bool
	// movedAt is when a member was last found clean.
	movedAt time.Time
}

// inheritance is all that a member's cleanup takes from its parent.
type inheritance struct {
	spec                       plan.Digest
	skipAllCause, anyStepCause string
}

// memberID identifies a member that a list has shown.
type memberID struct {
	key client.ObjectKey
	uid types.UID
}

func idOf(member client.Object) memberID {
	return memberID{key: client.ObjectKeyFromObject(member), uid: member.GetUID()}
}

type rosterEntry struct {
	id     memberID
	stage  memberStage
	memory *engine.CleanupMemory
	// lookedIn is the era in which it was last found clean, and outcome what that cleanup left.
	lookedIn int
	outcome  cleanOutcome
	// lookBeganIn is the era in which its newest last look began.
	lookBeganIn int
	// version is the resourceVersion that memory is known to be right for.
	version string
	// account is the one that it has recorded, if that can be checked.
	account string
	// keys are those that it has used, and formerParents those under which it has.
	keys          []string
	formerParents []link.ParentRef
	// isRetained says that its resources stay, other than by an order on a parent that goes too.
	isRetained bool
	// sharedRetained is what a retained sibling has left it.
	sharedRetained []string
	// giveUp includes what the member inherits from its parent.
	giveUp plan.GiveUpPolicy
	// isCopy says that it has another object's record.
	isCopy bool
	// dependencies are those that are held for it.
	dependencies []heldDependency
	// rest is set while it is blocked. IsReopened says that it may have changed since.
	rest       *rest
	isReopened bool
}

// cleanOutcome is what a later pass needs in order to release a clean member.
type cleanOutcome struct {
	abandoned []plan.AbandonedStep
	// ownWrites is set if the author's function has changed the member.
	ownWrites      *plan.OwnWrites
	asksKubernetes bool
}

func newRoster() *roster { return &roster{members: map[client.ObjectKey]*rosterEntry{}} }

// rosterOf returns the roster of a member that leaves alone.
func rosterOf(member client.Object, remembered *engine.CleanupMemory) *roster {
	id := idOf(member)
	return &roster{members: map[client.ObjectKey]*rosterEntry{id.key: {id: id, memory: remembered}}}
}

func (r *roster) add(id memberID) {
	r.members[id.key] = &rosterEntry{id: id, memory: &engine.CleanupMemory{}}
}

// addListed takes in a live list, which also corrects a UID.
func (r *roster) addListed(list memberList) {
	for _, id := range list.members {
		known := r.members[id.key]
		if known == nil || known.id.uid != id.uid {
			r.add(id)
		} else if known.stage == memberOut { // It may have left the parent, and come back.
			known.reopen()
		}
	}
	r.listedAt = list.began
}

// inherit looks at every member again if the parent's spec or policy has changed.
func (r *roster) inherit(inherited inheritance) {
	if r.inherited == inherited {
		return
	}
	r.inherited = inherited
	for _, m := range r.members {
		m.reopen()
	}
}

// voidLastLook makes the release wait for another look at each member.
func (r *roster) voidLastLook() {
	r.era++
	r.isInLastLook = false
}

// expire reports whether the teardown has stood still for so long that polls must skip no member.
func (r *roster) expire(now time.Time) bool {
	if now.Sub(r.movedAt) <= plan.StaleAfter {
		return false
	}
	r.movedAt = now
	r.voidLastLook()
	return true
}

// reopen makes the next poll read the member.
func (m *rosterEntry) reopen() {
	m.stage = memberPending
	m.isReopened = true
}

// where returns the members that match, in order.
func (r *roster) where(match func(*rosterEntry) bool) []*rosterEntry {
	var found []*rosterEntry
	for _, m := range r.members {
		if match(m) {
			found = append(found, m)
		}
	}
	slices.SortFunc(found, func(a, b *rosterEntry) int {
		return cmp.Or(strings.Compare(a.id.key.Namespace, b.id.key.Namespace), strings.Compare(a.id.key.Name, b.id.key.Name))
	})
	return found
}

func (r *roster) isLarge() bool { return len(r.members) > 500 }

// canBeKept reports whether a UID tells every member from a later one of its name.
func (r *roster) canBeKept() bool {
	for _, m := range r.members {
		if m.id.uid == "" {
			return false
		}
	}
	return true
}

func isPending(m *rosterEntry) bool { return m.stage == memberPending }

func isToBeReleased(m *rosterEntry) bool { return m.stage != memberOut }

// isUser leaves out a copy, which has never used what its original shares.
func isUser(m *rosterEntry) bool { return isToBeReleased(m) && !m.isCopy }
