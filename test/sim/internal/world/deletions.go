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

func (w *world) isOrdered() bool {
	select {
	case <-w.ordered:
		return true
	default:
		return false
	}
}

// deleteFirst gives the order that begins the deletion: during the provisioning, soon after it, or long after.
func (w *world) deleteFirst() {
	const label = "deletes"
	if w.Chance(label+" late", 0.5) {
		w.Sleep(w.Duration(label, 25*time.Minute, 40*time.Minute))
	}
	w.awaitSoon(label)
	close(w.ordered)
	switch {
	case w.Use(trait.DeleteParent):
		w.deleteOnPurpose(w.site.Get(parentKey))
	case w.Use(trait.DeleteCluster):
		w.meanAll()
		w.deleteOnPurpose(w.site.Get(clusterKey))
	case w.Use(trait.DeleteNamespace):
		w.Note("a user deletes the namespace")
		w.meanAll()
		w.terminating[namespace] = true
		w.noteIfSecretIsUnheld()
		w.deleteInAnyOrder(slices.DeleteFunc(w.site.List(allKinds...), isCopyElsewhere))
	case w.Use(trait.DeleteCRD):
		w.deleteCRD()
	default:
		w.deleteMachines()
	}
}

func (w *world) deleteOnPurpose(obj client.Object) {
	if obj == nil {
		return
	}
	w.Note("a user deletes " + kube.KeyOf(obj).String())
	w.oracle.Meant(obj)
	w.site.Delete(kube.KeyOf(obj), w.Use(trait.Foreground))
}

func (w *world) meanAll() {
	for _, obj := range slices.DeleteFunc(w.site.List(allKinds...), isCopyElsewhere) {
		w.oracle.Meant(obj)
	}
}

func (w *world) deleteInAnyOrder(objects []client.Object) {
	for len(objects) > 0 {
		i := w.Number("order", 0, len(objects)-1)
		w.site.Delete(kube.KeyOf(objects[i]), false)
		objects = slices.Delete(objects, i, i+1)
		w.Sleep(w.Duration("deletes the next", 100*time.Microsecond, 200*time.Millisecond))
	}
}

// deleteMachines deletes some of them or all, at once or one by one.
func (w *world) deleteMachines() {
	atOnce := w.Chance("at once", 0.5)
	for i, m := range slices.DeleteFunc(w.site.List("Machine"), isCopy) {
		if i > 0 && w.Chance("spares one", 0.25) {
			continue
		}
		if i > 0 && !atOnce {
			w.awaitSoon("deletes another")
		}
		w.deleteOnPurpose(m)
	}
}

const theUninstall = "the uninstall"

// deleteCRD is an uninstall, which is no order to destroy anything.
func (w *world) deleteCRD() {
	kinds := []string{"Machine"}
	if w.Has(trait.Siblings) {
		kinds = append(kinds, "Network")
	}
	if w.Has(trait.Cluster) {
		kinds = append(kinds, "Cluster")
	}
	kind := stage.Pick(w.Stage, "CRD", kinds...)
	w.Note("an uninstall deletes the CRD of the kind " + kind)
	w.terminating[kind] = true
	w.site.Uninstall(kind)
	w.obstruct(theUninstall, oracle.Obstacle{Words: []string{"CRD", "CustomResourceDefinition"}}, func() {
		for _, obj := range w.site.List("Network", "Machine") {
			w.annotate(obj, oracle.PolicyKey, "retain")
		}
	})
	w.deleteInAnyOrder(w.site.List(kind))
}
