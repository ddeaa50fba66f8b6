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

// What operators write, as the manual spells it.
const (
	PolicyKey  = "safedelete/deletion-policy"
	AbandonKey = "safedelete/abandon"
	PausedKey  = "cluster.x-k8s.io/paused"
	MoveKey    = "clusterctl.cluster.x-k8s.io/delete-for-move"
)

// attention is how long a controller may take to notice a change, while nothing
// troubles it. The stock rate limiter's longest delay is just under that.
const attention = 20 * time.Minute

// owner is a machine or a parent as people think of it: the same after a move or a restore.
type owner struct {
	name    string
	current *instance
	parent  *owner
	members []*owner

	// meant says that someone has ordered its deletion.
	meant bool
	// The orders to leave resources behind.
	retained, abandonedAll, abandonedServer history
	forced                                  time.Time
	announced                               bool

	// deleted is when its deletion began, and released when its finalizer last came off.
	deleted, released, gone time.Time
	// destroyed is when it got the order to destroy, under which an orphan is cleaned up without a deletion.
	destroyed time.Time
	// planned is when its latest cleanup began, and lastCalled when that last called the cloud.
	planned, lastCalled time.Time
	// wiped is set while a replace has taken the finalizer off, and recordWiped likewise for annotations.
	wiped       time.Time
	recordWiped bool
	// unguarded says that the finalizer was wiped too soon before the deletion, and
	// stripped that it was during it. Forgotten says that the annotations were lost for good.
	unguarded, stripped, forgotten bool
	// leftWhileRetained says that its release was announced under a retain, which keeps what it shared for good.
	leftWhileRetained bool
	// editedInDeletion says that its spec has changed since its deletion began.
	editedInDeletion bool
	// unlinked is while it names a parent that does not exist, by name or by UID.
	unlinked history
}

func (w *owner) String() string { return w.name }

func (w *owner) isMeant() bool { return w.meant || w.parent != nil && w.parent.meant }

// keepsItsResources is also true of an orphan that is abandoned, which runs no step.
func (w *owner) keepsItsResources() bool {
	stood := func(h history) bool { return h.overlaps(time.Now().Add(-grace), time.Now()) }
	return stood(w.retained) || stood(w.abandonedAll) && stood(w.unlinked)
}

// andParent returns those whose orders count for w.
func (w *owner) andParent() []*owner {
	if w.parent == nil {
		return []*owner{w}
	}
	return []*owner{w, w.parent}
}

// instance is one stored object.
type instance struct {
	owner   *owner // Nil for a Cluster or a Secret.
	server  *kube.Server
	last    client.Object
	isGone  bool
	created time.Time
	paused  history
	// says is the last condition or, without conditions, the last event. Said has those since the faults stopped.
	says string
	said []string
}

func (i *instance) say(text string) {
	i.says = text
	if !slices.Contains(i.said, text) {
		i.said = append(i.said, text)
	}
}

func (i *instance) String() string { return i.server.Name + ": " + kube.KeyOf(i.last).String() }

func (i *instance) isDeleting() bool { return i.last.GetDeletionTimestamp() != nil }

func (i *instance) isGuarded() bool { return !i.isGone && hasOurFinalizer(i.last) }

func hasOurFinalizer(obj client.Object) bool {
	return obj != nil && slices.ContainsFunc(obj.GetFinalizers(), func(name string) bool {
		return name == kube.Finalizer || name == kube.SecretFinalizer
	})
}

// hasRecord reports whether obj has an annotation that the library wrote.
func hasRecord(obj client.Object) bool {
	for key := range obj.GetAnnotations() {
		if strings.HasPrefix(key, "safedelete/") && key != PolicyKey && key != AbandonKey {
			return true
		}
	}
	return false
}

// Changed implements kube.Witness.
func (o *Oracle) Changed(server *kube.Server, change kube.Change) {
	obj := change.Last()
	if change.Old == nil {
		o.addInstance(server, obj)
	}
	i := o.instances[obj.GetUID()]
	i.last, i.isGone = obj, change.New == nil
	_, annotated := obj.GetAnnotations()[PausedKey]
	_, moving := obj.GetAnnotations()[MoveKey]
	i.paused.set(annotated || moving || kube.Content(obj).Spec.Paused && !i.isGone)
	if says := kube.Says(obj); says != "" {
		i.say(says)
	}
	if i.owner != nil && i.owner.current == i {
		o.noteOrders(i.owner, obj)
		o.noteLife(i.owner, change)
	}
}

func (o *Oracle) addInstance(server *kube.Server, obj client.Object) {
	i := &instance{server: server, created: time.Now()}
	o.instances[obj.GetUID()] = i
	o.inOrder = append(o.inOrder, i)
	spec := kube.Content(obj).Spec
	if spec.Identity == "" {
		return
	}
	i.owner = o.ownerNamed(spec.Identity)
	i.owner.current = i
	if spec.ParentIdentity != "" && i.owner.parent == nil {
		i.owner.parent = o.ownerNamed(spec.ParentIdentity)
		i.owner.parent.members = append(i.owner.parent.members, i.owner)
	}
}

func (o *Oracle) ownerNamed(name string) *owner {
	if o.owners[name] == nil {
		o.owners[name] = &owner{name: name}
	}
	return o.owners[name]
}

func (o *Oracle) noteOrders(w *owner, obj client.Object) {
	// Removing retain does not withdraw it, if the controller has had the time to see it.
	policy, found := obj.GetAnnotations()[PolicyKey]
	if found || w.retained.isOpen() && !o.hasAttendedSince(w.retained[len(w.retained)-1].since) {
		w.retained.set(policy == "retain")
	}
	if policy == "destroy" && w.destroyed.IsZero() {
		w.destroyed = time.Now()
	}
	w.abandonedAll.set(obj.GetAnnotations()[AbandonKey] == "all")
	w.abandonedServer.set(obj.GetAnnotations()[AbandonKey] == cloud.Server)
	if label, found := obj.GetLabels()[kube.ParentLabel]; found {
		w.unlinked.set(label != w.parent.current.last.GetName())
	} else if refs := obj.GetOwnerReferences(); w.parent != nil && refs != nil {
		w.unlinked.set(refs[0].UID != w.parent.current.last.GetUID())
	}
}

func (o *Oracle) noteLife(w *owner, change kube.Change) {
	if hasOurFinalizer(change.Old) && !hasOurFinalizer(change.New) {
		w.released = time.Now()
	}
	if !w.deleted.IsZero() && change.Old != nil && change.New != nil && change.Old.GetGeneration() != change.New.GetGeneration() {
		w.editedInDeletion = true
	}
	if hasOurFinalizer(change.New) {
		w.wiped = time.Time{}
	}
	if change.New != nil && hasRecord(change.New) {
		w.recordWiped = false
	}
	if w.deleted.IsZero() && (change.New == nil || w.current.isDeleting()) {
		w.deleted = time.Now()
		for _, affected := range append([]*owner{w}, w.members...) {
			affected.unguarded = affected.unguarded || !affected.wiped.IsZero() && !o.couldPutBack(affected)
		}
	}
	if change.New == nil {
		w.gone = time.Now()
	}
}

// couldPutBack reports whether the controller has had the chance to put back a wiped finalizer.
// Only Watch tells it of a parent's.
func (o *Oracle) couldPutBack(w *owner) bool {
	return o.hasAttendedSince(w.wiped) && !w.forgotten && (w.members == nil || !o.stage.Has(trait.NoWatch))
}

// hasAttendedSince reports whether the controller must have noticed what happened at t.
func (o *Oracle) hasAttendedSince(t time.Time) bool {
	return o.troubles == 0 && min(time.Since(t), time.Since(o.quietSince)) >= attention
}

// Event implements kube.Witness.
func (o *Oracle) Event(obj client.Object, reason, message string) {
	i := o.instances[obj.GetUID()]
	if reason == "ResourcesLeftOver" {
		return
	}
	if reason == "ResourcesAbandoned" && i.owner != nil {
		i.owner.announced = true
		i.owner.leftWhileRetained = i.owner.leftWhileRetained || slices.ContainsFunc(i.owner.andParent(), (*owner).keepsItsResources)
	} else if o.stage.Has(trait.NoConditions) || i.owner == nil || o.stage.Has(trait.RebuiltConditions) && kube.Says(i.last) == "" {
		i.say(reason + ": " + message)
	}
}
