package world

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/oracle"
	"github.com/safedelete/safedelete/test/sim/internal/stage"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// What users, operators and their tools do to single objects.

// meddle waits for a moment and picks an object. It returns nil if there is none.
func (w *world) meddle(t trait.Trait, kinds ...string) client.Object {
	w.awaitMoment(string(t))
	obj := w.pick(string(t), kinds...)
	if obj != nil {
		w.Use(t)
	}
	return obj
}

func (w *world) annotate(obj client.Object, key, value string) {
	w.Note("an operator annotates " + kube.KeyOf(obj).String() + " with " + key + "=" + value)
	w.edit(obj, func(m *kube.Machine) { metav1.SetMetaDataAnnotation(&m.ObjectMeta, key, value) })
}

var pauseWords = []string{"paused"}

func (w *world) pauseObject() {
	obj := w.meddle(trait.Pause, "Network", "Machine")
	if obj == nil {
		return
	}
	w.annotate(obj, oracle.PausedKey, "")
	w.episodeOrObstacle("the pause", oracle.Obstacle{On: obj, Words: pauseWords}, func() {
		w.edit(obj, func(m *kube.Machine) { delete(m.Annotations, oracle.PausedKey) })
	})
}

func (w *world) pauseCluster() {
	cluster := w.meddle(trait.ClusterPause, "Cluster")
	if cluster == nil {
		return
	}
	w.Note("an operator pauses the Cluster")
	w.edit(cluster, func(c *kube.Machine) { c.Spec.Paused = true })
	w.episodeOrObstacle("the Cluster's pause", oracle.Obstacle{Words: pauseWords}, func() {
		w.edit(cluster, func(c *kube.Machine) { c.Spec.Paused = false })
	})
}

func (w *world) replace() {
	obj := w.meddle(trait.Replace, "Network", "Machine")
	if obj == nil {
		return
	}
	w.Note("a tool replaces " + kube.KeyOf(obj).String())
	w.oracle.Replacing(obj)
	w.edit(obj, func(m *kube.Machine) {
		m.Finalizers, m.Annotations = nil, nil
		if m.OwnerReferences != nil && w.Use(trait.ReplaceOwners) {
			m.OwnerReferences = nil
		}
	})
	if obj.GetAnnotations()[oracle.PolicyKey] == "retain" {
		w.obstructByVanishedRetain(obj)
	}
}

func (w *world) retain() {
	obj := w.meddle(trait.Retain, "Network", "Machine")
	if obj == nil {
		return
	}
	w.annotate(obj, oracle.PolicyKey, "retain")
	switch {
	case w.Use(trait.RetainStripped):
		w.Sleep(stage.Pick(w.Stage, "strips", time.Second, 21*time.Minute))
		w.awaitSite("strips")
		w.Note("a GitOps tool removes that annotation")
		w.edit(obj, func(m *kube.Machine) { delete(m.Annotations, oracle.PolicyKey) })
		w.obstructByVanishedRetain(obj)
	case w.Chance("withdraws", 0.2):
		w.awaitSoon("withdraws")
		w.annotate(obj, oracle.PolicyKey, "delete")
	}
}

func (w *world) obstructByVanishedRetain(obj client.Object) {
	w.obstruct("the vanished retain", oracle.Obstacle{On: obj, Words: []string{"retain"}}, func() {
		policy := stage.Pick(w.Stage, "decides", "retain", "delete")
		if now := w.site.Get(kube.KeyOf(obj)); now != nil && now.GetAnnotations()[oracle.PolicyKey] != "retain" { // Another obstacle may need that order.
			w.annotate(obj, oracle.PolicyKey, policy)
		}
	})
}

func (w *world) abandon() {
	obj := w.meddle(trait.Abandon, "Network", "Machine")
	if obj == nil {
		return
	}
	steps := "all"
	if kube.KindOf(obj) == "Machine" && !w.Has(trait.ExistingMethod) && w.Chance("abandons a step", 0.4) {
		steps = cloud.Server
	}
	w.annotate(obj, oracle.AbandonKey, steps)
}

func (w *world) force() {
	const label = "forces"
	w.awaitOrder()
	w.awaitSoon(label)
	held := slices.DeleteFunc(w.oracle.Held(w.site.Server), func(obj client.Object) bool { return kube.KindOf(obj) == "Secret" })
	if len(held) == 0 {
		return
	}
	w.Use(trait.ForcedRemoval)
	obj := stage.Pick(w.Stage, label, held...)
	w.Note("an operator removes the finalizer of " + kube.KeyOf(obj).String())
	w.oracle.Forcing(obj)
	w.edit(obj, func(m *kube.Machine) { controllerutil.RemoveFinalizer(m, kube.Finalizer) })
}

// editSpec is for edits that a user might make at any time, in a deletion too.
func (w *world) editSpec(t trait.Trait, what string, change func(*kube.Spec)) {
	if obj := w.meddle(t, "Machine"); obj != nil {
		w.Note("a user edits " + kube.KeyOf(obj).String() + ": " + what)
		w.edit(obj, func(m *kube.Machine) { change(&m.Spec) })
	}
}

func (w *world) addToSpec() {
	w.editSpec(trait.AddToSpec, "one more volume", func(spec *kube.Spec) { spec.Volumes = append(spec.Volumes, "volume-new") })
}

func (w *world) dropFromSpec() {
	w.editSpec(trait.DropFromSpec, "no volume-1", func(spec *kube.Spec) { spec.Volumes = spec.Volumes[1:] })
}

func (w *world) changeKey() {
	w.editSpec(trait.ChangeKey, "another domain", func(spec *kube.Spec) { spec.Domain = "z.example" })
}

func (w *world) mistypeParent() {
	obj := w.meddle(trait.MistypedParent, "Machine")
	if obj == nil {
		return
	}
	w.Note("a user mistypes the parent of " + kube.KeyOf(obj).String())
	w.edit(obj, func(m *kube.Machine) { m.Labels[kube.ParentLabel] = "nte" })
	if w.Use(trait.DestroysOrphan) {
		w.awaitSoon("destroys")
		w.oracle.Meant(obj)
		w.annotate(obj, oracle.PolicyKey, "destroy")
	}
	w.episodeOrObstacle("the typing mistake", oracle.Obstacle{On: obj, Words: []string{"nte"}}, func() {
		w.edit(obj, func(m *kube.Machine) { m.Labels[kube.ParentLabel] = parentKey.Name })
	})
}

// recreate makes a new object as soon as the first of its name is gone.
func (w *world) recreate() {
	key := kube.Key{Kind: "Machine", Namespace: namespace, Name: "a"}
	w.awaitOrder()
	for wait := time.Millisecond; wait < 5*time.Minute; wait += wait / 2 {
		w.Sleep(wait)
		if !w.relocating && w.site.Get(key) == nil {
			w.Use(trait.Recreate)
			w.createMachine(key.Name, "new-a")
			return
		}
	}
}

func (w *world) deleteSecret() {
	if w.meddle(trait.MissingSecret, "Secret") != nil {
		w.Note("someone deletes the Secret")
		w.noteIfSecretIsUnheld()
		w.site.Delete(secretKey, false)
	}
}

func (w *world) noteIfSecretIsUnheld() {
	w.secretWentUnheld = w.secretWentUnheld || !w.restored.IsZero() && !w.oracle.MustHaveSeen(w.restored)
}
