package world

import (
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/oracle"
	"github.com/safedelete/safedelete/test/sim/internal/stage"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// The faults of the process, of Kubernetes and of other controllers.

func (w *world) restart() {
	const label = "restart"
	for range w.Number("restarts", 1, 3) {
		w.awaitMoment(label)
		w.Use(trait.Restart)
		s := w.site
		w.Note("the process dies")
		s.process.Kill()
		up := w.oracle.Down(true)
		w.Sleep(w.Duration("downtime", 100*time.Millisecond, 2*time.Minute))
		var skew time.Duration
		if w.Use(trait.SkewedClock) {
			skew = stage.Pick(w.Stage, "skew", -90*time.Second, -20*time.Second, 20*time.Second, 90*time.Second)
		}
		if slices.Contains(w.sites, s) {
			w.Note(fmt.Sprint("a new process starts, with its clock off by ", skew))
			w.start(s, skew)
		}
		up()
	}
}

func (w *world) delayCaches() {
	const label = "the lag of the caches"
	w.awaitMoment(label)
	w.faults.Lag = w.Duration("lag", 100*time.Millisecond, 30*time.Second)
	w.Note(fmt.Sprint("the caches lag by up to ", w.faults.Lag.Round(time.Millisecond)))
	w.episode(label, 8*time.Minute, func() { w.faults.Lag = 0 })
}

func (w *world) failRequests() {
	const label = "the API server's trouble"
	w.awaitMoment(label)
	w.faults.ErrorOdds = stage.Pick(w.Stage, label, 0.05, 0.2, 0.5, 1)
	w.Note(fmt.Sprintf("%.0f%% of the requests to the API server fail", 100*w.faults.ErrorOdds))
	w.episode(label, 3*time.Minute, func() { w.faults.ErrorOdds = 0 })
}

// heartbeat writes to the status of an object, as another controller might.
func (w *world) heartbeat() {
	const label = "the heartbeat"
	w.awaitMoment(label)
	obj := w.pick(label, "Network", "Machine")
	if obj == nil {
		return
	}
	w.Use(trait.Heartbeat)
	key, period := kube.KeyOf(obj), w.Duration("period", 200*time.Millisecond, 10*time.Second)
	w.Note(fmt.Sprint("another controller writes the status of ", key, " every ", period.Round(time.Millisecond)))
	beats := true
	w.Go(func() {
		for ; beats; w.Sleep(period) {
			w.site.EditStatus(key, func(obj client.Object) { kube.Content(obj).Status.Heartbeat++ })
		}
	})
	stop := func() { beats = false }
	if w.isOrdered() && !w.Has(trait.IgnoresHeartbeat) {
		w.episodeOrObstacle(label, oracle.Obstacle{On: obj, Words: []string{"status.heartbeat"}}, stop)
	} else {
		w.episode(label, 3*time.Minute, stop)
	}
}

func (w *world) addForeignFinalizer() {
	const label, name = "the other finalizer", "other.example.com/finalizer"
	w.awaitSoon(label)
	obj := w.pick(label, "Network", "Machine")
	if obj == nil || obj.GetDeletionTimestamp() != nil {
		return
	}
	w.Use(trait.ForeignFinalizer)
	w.Note("another controller adds its finalizer to " + kube.KeyOf(obj).String())
	w.edit(obj, func(m *kube.Machine) { controllerutil.AddFinalizer(m, name) })
	w.awaitOrder()
	w.awaitSoon(label)
	w.Note("the other controller removes its finalizers")
	for _, s := range w.sites {
		for _, obj := range s.List("Network", "Machine") {
			s.Edit(kube.KeyOf(obj), func(obj client.Object) { controllerutil.RemoveFinalizer(obj, name) })
		}
	}
}
