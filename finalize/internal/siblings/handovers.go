package siblings

import (
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// handovers keeps members that leave at the same time from each counting on
// the other to clean up what they share. It holds state only for the parents
// that members are leaving right now. The zero value is ready for use.
type handovers struct {
	mu       sync.Mutex
	byParent map[client.ObjectKey]*handoverGroup
}

type handoverGroup struct {
	deciding int
	// handedOver has, by member, the keys that it counts on a sibling for. They stay in
	// it after its release, for as long as a list from before that may be in use.
	handedOver map[client.ObjectKey][]string
}

// handover is the decision of one member.
type handover struct {
	all    *handovers
	group  *handoverGroup
	member client.ObjectKey
	parent client.ObjectKey
}

// begin must come before the member lists its siblings, and end after its release.
func (h *handovers) begin(parent, member client.ObjectKey) handover {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byParent == nil {
		h.byParent = map[client.ObjectKey]*handoverGroup{}
	}
	if h.byParent[parent] == nil {
		h.byParent[parent] = &handoverGroup{handedOver: map[client.ObjectKey][]string{}}
	}
	group := h.byParent[parent]
	group.deciding++
	delete(group.handedOver, member) // Its last release has failed.
	return handover{all: h, group: group, member: member, parent: parent}
}

// tryHandOver leaves what a key names to a sibling, unless the sibling has already handed that key over.
func (h handover) tryHandOver(key string, sibling client.ObjectKey) bool {
	h.all.mu.Lock()
	defer h.all.mu.Unlock()
	if slices.Contains(h.group.handedOver[sibling], key) {
		return false
	}
	h.group.handedOver[h.member] = append(h.group.handedOver[h.member], key)
	return true
}

func (h handover) end() {
	h.all.mu.Lock()
	defer h.all.mu.Unlock()
	h.group.deciding--
	if h.group.deciding == 0 {
		delete(h.all.byParent, h.parent)
	}
}
