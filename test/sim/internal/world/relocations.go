package world

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/oracle"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// Moves, restores and copies.

// beginRelocation reports whether the objects can go to another site, which those that are being deleted cannot.
func (w *world) beginRelocation(t trait.Trait) bool {
	w.awaitSoon(string(t))
	if w.isOrdered() || slices.ContainsFunc(w.site.List(allKinds...), kube.IsDeleting) {
		return false
	}
	w.relocating = true
	return w.Use(t)
}

// move does what clusterctl move does, in its order.
func (w *world) move() {
	if !w.beginRelocation(trait.Move) {
		return
	}
	source, target := w.site, w.newSite("target")
	w.start(target, 0)
	w.Note("clusterctl pauses the Cluster")
	wasPaused := kube.Content(source.Get(clusterKey)).Spec.Paused
	source.Edit(clusterKey, func(c client.Object) { kube.Content(c).Spec.Paused = true })
	pausedAt := time.Now()
	if w.Has(trait.LeftBehind) { // Only a pause that the controller has seen can tell it of the move.
		w.Sleep(21 * time.Minute)
	}
	w.Sleep(w.Duration("discovery", time.Second, 5*time.Second))

	isSeen := w.oracle.MustHaveSeen(pausedAt)
	up := w.oracle.Down(false)
	objects := slices.DeleteFunc(source.List(allKinds...), isCopyElsewhere)
	for _, obj := range objects {
		w.Sleep(w.Duration("moves one", time.Millisecond, 100*time.Millisecond))
		w.Note("clusterctl copies " + kube.KeyOf(obj).String())
		createUnderNewOwners(target, source.Get(kube.KeyOf(obj)))
	}
	for i, obj := range slices.Backward(objects) {
		w.Sleep(w.Duration("removes one", time.Millisecond, 100*time.Millisecond))
		if i == len(objects)-1 && isSeen && w.Use(trait.LeftBehind) {
			w.leaveBehind(source, obj)
		} else if kube.KindOf(obj) != "Secret" { // Other clusters may use it.
			w.deleteForMove(source, kube.KeyOf(obj))
		}
	}
	w.Note("clusterctl unpauses the Cluster in the target")
	target.Edit(clusterKey, func(c client.Object) { kube.Content(c).Spec.Paused = wasPaused })
	w.site, w.relocating = target, false
	up()
}

func (w *world) deleteForMove(source *site, key kube.Key) {
	source.Edit(key, func(obj client.Object) { obj.SetAnnotations(map[string]string{oracle.MoveKey: ""}) })
	w.Sleep(w.Duration("move deletes", time.Millisecond, 20*time.Millisecond))
	source.Delete(key, false)
	w.Sleep(w.Duration("move strips", time.Millisecond, 20*time.Millisecond))
	source.Edit(key, func(obj client.Object) { obj.SetFinalizers(nil) })
}

func (w *world) leaveBehind(source *site, obj client.Object) {
	w.Note("clusterctl leaves " + kube.KeyOf(obj).String() + " behind")
	w.obstruct("what the move left behind", oracle.Obstacle{On: obj, Words: []string{"paused", "move"}}, func() { retainAndDelete(source, obj) })
}

func retainAndDelete(s *site, obj client.Object) {
	if now := s.Get(kube.KeyOf(obj)); now != nil && kube.Content(now).Spec.Identity != kube.Content(obj).Spec.Identity {
		return // A new object has taken its name.
	}
	s.Edit(kube.KeyOf(obj), func(obj client.Object) {
		metav1.SetMetaDataAnnotation(&kube.Content(obj).ObjectMeta, oracle.PolicyKey, "retain")
		delete(obj.GetAnnotations(), oracle.PausedKey)
	})
	s.Delete(kube.KeyOf(obj), false)
}

// createUnderNewOwners creates obj at a site, with the UIDs that its owners have there.
func createUnderNewOwners(s *site, obj client.Object) client.Object {
	obj = kube.Copy(obj)
	var refs []metav1.OwnerReference
	for _, ref := range obj.GetOwnerReferences() {
		if owner := s.Get(kube.Key{Kind: ref.Kind, Namespace: obj.GetNamespace(), Name: ref.Name}); owner != nil {
			refs = append(refs, kube.OwnedBy(owner))
		}
	}
	obj.SetOwnerReferences(refs)
	return s.Create(obj)
}

// restore loses the site, and brings a fresh backup of it to a new one, whose controller is running.
func (w *world) restore() {
	if !w.beginRelocation(trait.Restore) {
		return
	}
	lost := w.site
	w.Note("the management cluster is lost")
	lost.process.Kill()
	w.sites = nil
	w.oracle.Lost(lost.Server)
	up := w.oracle.Down(false)
	backup := lost.List(allKinds...)
	if w.Use(trait.MembersFirst) {
		backup = lost.List("Secret", "Cluster", "Machine", "Network")
	}

	w.Sleep(w.Duration("rebuilds", time.Second, 10*time.Minute))
	rebuilt := w.newSite("rebuilt")
	w.start(rebuilt, 0)
	for _, obj := range backup {
		w.Sleep(w.Duration("restores one", time.Millisecond, 10*time.Second))
		w.Note("a backup restores " + kube.KeyOf(obj).String())
		w.restoreOne(rebuilt, kube.Copy(obj))
	}
	w.site, w.relocating, w.restored = rebuilt, false, time.Now()
	up()
}

func (w *world) restoreOne(rebuilt *site, obj client.Object) {
	if obj.GetOwnerReferences() != nil && w.Use(trait.NoOwners) {
		obj.SetOwnerReferences(nil)
	}
	if kube.KindOf(obj) == "Machine" && obj.GetOwnerReferences() != nil && w.Use(trait.StaleOwners) {
		restored := rebuilt.Create(obj)
		w.obstruct("the old owner reference", oracle.Obstacle{On: restored, Words: []string{"restore"}}, func() { retainAndDelete(rebuilt, restored) })
		return
	}
	createUnderNewOwners(rebuilt, obj)
}

const (
	copyPrefix    = "copy-of-"
	copyNamespace = "rehearsal"
)

func isCopy(obj client.Object) bool {
	return isCopyElsewhere(obj) || strings.HasPrefix(obj.GetName(), copyPrefix)
}

func isCopyElsewhere(obj client.Object) bool { return obj.GetNamespace() == copyNamespace }

// copyObjects copies a machine to another name, or everything to another namespace, and later deletes the copies.
func (w *world) copyObjects() {
	const label = "copies"
	w.awaitSoon(label)
	whole := w.Chance(label+" everything", 0.5)
	originals := w.site.List(allKinds...)
	if !whole {
		originals = w.site.List("Machine")
		originals = originals[:min(1, len(originals))]
	}
	// Nothing tells the copy of an object that the controller has never seen from its original.
	isUnfit := func(obj client.Object) bool {
		return kube.IsDeleting(obj) || kube.Content(obj).Spec.Identity != "" && !slices.Contains(obj.GetFinalizers(), kube.Finalizer)
	}
	if w.isOrdered() || len(originals) == 0 || slices.ContainsFunc(originals, isUnfit) {
		return
	}
	w.Use(trait.Copy)
	var copies []client.Object
	for _, original := range originals {
		copies = append(copies, w.createCopy(kube.Copy(original), whole))
	}

	w.awaitMoment(label)
	w.Note("the copies are deleted")
	for _, obj := range copies {
		w.oracle.Meant(obj)
		for _, s := range w.sites {
			s.Delete(kube.KeyOf(obj), false)
		}
	}
}

func (w *world) createCopy(obj client.Object, toOtherNamespace bool) client.Object {
	spec := &kube.Content(obj).Spec
	if spec.Identity != "" {
		spec.Identity = copyPrefix + spec.Identity
	}
	if !toOtherNamespace {
		obj.SetName(copyPrefix + obj.GetName())
	} else if obj.SetNamespace(copyNamespace); spec.ParentIdentity != "" {
		spec.ParentIdentity = copyPrefix + spec.ParentIdentity
	}
	w.Note("someone makes a copy, " + kube.KeyOf(obj).String())
	created := createUnderNewOwners(w.site, obj)
	if spec.Identity != "" {
		// The copy of a Secret goes with the others, and a pause is copied too.
		w.obstruct("the copy", oracle.Obstacle{On: created, Words: []string{"copy", "copied", "secret", "paused"}}, func() {
			for _, s := range w.sites {
				retainAndDelete(s, created)
				s.Edit(kube.Key{Kind: "Cluster", Namespace: copyNamespace, Name: clusterKey.Name}, func(c client.Object) { kube.Content(c).Spec.Paused = false })
			}
		})
	}
	return created
}
