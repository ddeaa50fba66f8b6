package world

import (
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/oracle"
	"github.com/safedelete/safedelete/test/sim/internal/stage"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// startFaults starts an actor for each trait that is one.
func (w *world) startFaults() {
	for _, fault := range []struct {
		trait trait.Trait
		actor func()
	}{
		{trait.LostReplies, w.cloudFault(trait.LostReplies)},
		{trait.Errors, w.cloudFault(trait.Errors)},
		{trait.Throttling, w.cloudFault(trait.Throttling)},
		{trait.Hangs, w.cloudFault(trait.Hangs)},
		{trait.Denied, w.denyDeletes},
		{trait.MissingParameter, w.removeParameter},
		{trait.Attachment, w.attach},
		{trait.ComesBack, w.bringBack},
		{trait.Restart, w.restart},
		{trait.StaleCache, w.delayCaches},
		{trait.APIErrors, w.failRequests},
		{trait.Pause, w.pauseObject},
		{trait.ClusterPause, w.pauseCluster},
		{trait.Move, w.move},
		{trait.Restore, w.restore},
		{trait.Copy, w.copyObjects},
		{trait.Replace, w.replace},
		{trait.Recreate, w.recreate},
		{trait.AddToSpec, w.addToSpec},
		{trait.DropFromSpec, w.dropFromSpec},
		{trait.ChangeKey, w.changeKey},
		{trait.MistypedParent, w.mistypeParent},
		{trait.Heartbeat, w.heartbeat},
		{trait.Retain, w.retain},
		{trait.Abandon, w.abandon},
		{trait.ForcedRemoval, w.force},
		{trait.ForeignFinalizer, w.addForeignFinalizer},
		{trait.MissingSecret, w.deleteSecret},
		{trait.OtherAccount, w.swapAccount},
	} {
		if w.Has(fault.trait) {
			w.act(fault.actor)
		}
	}
}

// awaitMoment waits for some moment of the objects' life or of their deletion.
func (w *world) awaitMoment(label string) {
	if w.Chance(label+" in the deletion", 0.55) {
		w.awaitOrder()
	}
	w.awaitSoon(label)
}

func (w *world) awaitOrder() { w.SleepUntil(w.ordered, 24*time.Hour) }

// awaitSoon waits for up to a few minutes, or for one of the controller's next calls.
func (w *world) awaitSoon(label string) {
	if w.Chance(label+" at a call", 0.5) {
		calls := w.Duration(label+" call", time.Second, 80*time.Second) / time.Second
		w.SleepUntilCall(label, int(calls), 2*time.Minute)
	} else {
		w.Sleep(w.Duration(label, time.Millisecond, 3*time.Minute))
	}
	w.awaitSite(label)
}

func (w *world) awaitSite(label string) {
	for w.relocating {
		w.Sleep(w.Duration(label+" waits", time.Second, 10*time.Second))
	}
}

// episode lets a fault last for some time, during which the controller is excused from prompt work.
func (w *world) episode(label string, longest time.Duration, stop func()) {
	ended := w.oracle.Trouble()
	w.Sleep(w.Duration(label+" lasts", time.Second, longest))
	w.awaitSite(label)
	w.Note(label + " ends")
	stop()
	ended()
}

// episodeOrObstacle is episode for a fault that may instead last until an operator ends it.
func (w *world) episodeOrObstacle(label string, cause oracle.Obstacle, stop func()) {
	if !w.Chance(label+" stays", 0.35) {
		w.episode(label, 8*time.Minute, stop)
		return
	}
	ended := w.oracle.Trouble()
	w.obstruct(label, cause, func() {
		stop()
		ended()
	})
}

// pick returns one of the original objects of the kinds, or nil if there is none.
func (w *world) pick(label string, kinds ...string) client.Object {
	objects := slices.DeleteFunc(w.site.List(kinds...), isCopy)
	if len(objects) == 0 {
		return nil
	}
	return stage.Pick(w.Stage, label+" picks", objects...)
}

// edit changes the object that has obj's name and identity now, if there is one.
func (w *world) edit(obj client.Object, change func(*kube.Machine)) {
	key := kube.KeyOf(obj)
	if now := w.site.Get(key); now != nil && kube.Content(now).Spec.Identity == kube.Content(obj).Spec.Identity {
		w.site.Edit(key, func(obj client.Object) { change(kube.Content(obj)) })
	}
}
