package deletetest

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/capi"
	"github.com/safedelete/safedelete/internal/object"
)

const foreignFinalizer = "deletetest.example.com/another-controller"

var stripFinalizers = mergePatch(`{"metadata":{"finalizers":null}}`)

// actors is what the user, another controller and the mover are in the middle of.
type actors struct {
	deleted    bool
	recreate   bool
	interfered bool
	paused     Fault // Pause, PauseCluster or empty.
	moved      int   // How many of the mover's steps are done.
}

// can reports whether an actor's fault would do anything now.
func (r *run) can(fault Fault) bool {
	a := r.actors
	switch {
	case a.moved > 0, len(r.remaining()) == 0:
		return false
	case fault == DeleteEarly:
		return !a.deleted
	case fault == Recreate:
		return !a.recreate
	case fault == Interfere:
		return !a.interfered
	case fault == PauseCluster:
		return a.paused == "" && len(r.clusters()) > 0
	case fault == Pause:
		return a.paused == ""
	}
	return fault == Move
}

// begin starts an actor's fault.
func (r *run) begin(fault Fault) {
	switch fault {
	case DeleteEarly, Recreate:
		r.actors.recreate = r.actors.recreate || fault == Recreate
		r.deleteObjects()
	case Interfere:
		r.interfere()
	case Pause, PauseCluster:
		r.actors.paused = fault
		r.setPaused(true)
	default:
		r.move()
	}
}

// act takes the next step after the controllers have settled, if one is left.
func (r *run) act() bool {
	switch a := &r.actors; {
	case a.moved > 0:
		return r.move()
	case !a.deleted:
		r.deleteObjects()
	case a.paused != "":
		r.setPaused(false)
		a.paused = ""
		r.recreateIfDue()
	case a.interfered:
		a.interfered = false
		for _, obj := range r.remaining() {
			if rest := slices.DeleteFunc(slices.Clone(obj.GetFinalizers()), isForeign); len(rest) < len(obj.GetFinalizers()) {
				r.note("the other controller lets go of %s", r.identify(obj))
				r.patch(obj, finalizersPatch(rest))
			}
		}
	default:
		return false
	}
	return true
}

func isForeign(finalizer string) bool { return finalizer == foreignFinalizer }

func (r *run) deleteObjects() {
	if r.actors.deleted {
		return
	}
	r.actors.deleted = true
	for _, obj := range r.remaining() {
		r.note("the user deletes %s", r.identify(obj))
		r.remove(obj)
	}
}

func (r *run) recreateIfDue() {
	if a := &r.actors; a.recreate && a.paused == "" && a.moved == 0 && len(r.remaining()) == 0 && !r.over() {
		a.recreate, a.deleted = false, false
		r.note("the user creates the objects again")
		r.create(r.objects)
	}
}

func (r *run) interfere() {
	r.actors.interfered = true
	for _, obj := range r.remaining() {
		if object.Deleting(obj) {
			r.note("another controller labels %s", r.identify(obj))
			r.patch(obj, mergePatch(`{"metadata":{"labels":{"deletetest.example.com/touched":"yes"}}}`))
		} else {
			r.note("another controller adds its finalizer to %s", r.identify(obj))
			r.patch(obj, finalizersPatch(append(slices.Clone(obj.GetFinalizers()), foreignFinalizer)))
		}
	}
}

func (r *run) clusters() []client.Object {
	return slices.DeleteFunc(r.everything(), func(obj client.Object) bool {
		return r.kindOf(obj).GroupKind() != schema.GroupKind{Group: capi.Group, Kind: "Cluster"}
	})
}

// isPaused allows for a paused Cluster that has since gone.
func (r *run) isPaused() bool {
	return r.actors.paused == Pause || r.actors.paused == PauseCluster && len(r.clusters()) > 0
}

func (r *run) setPaused(paused bool) {
	targets, what, verb, value := r.everything(), "every object", "unpauses", "null"
	patch := `{"metadata":{"annotations":{"` + capi.PausedAnnotation + `":%s}}}`
	if paused {
		verb, value = "pauses", `"true"`
	}
	if r.actors.paused == PauseCluster {
		targets, what, patch, value = r.clusters(), "the Cluster", `{"spec":{"paused":%s}}`, fmt.Sprint(paused)
	}
	r.note("the user %s %s", verb, what)
	for _, obj := range targets {
		r.patch(obj, mergePatch(fmt.Sprintf(patch, value)))
	}
}

// move takes the mover's next step for every object, if one is left.
func (r *run) move() bool {
	steps := []string{"annotates", "deletes", "strips the finalizers of"}
	step := r.actors.moved
	if step == len(steps) {
		return false
	}
	r.actors.moved++
	r.note("clusterctl move %s every object", steps[step])
	for _, obj := range r.everything() {
		if _, ok := obj.GetAnnotations()[capi.MoveAnnotation]; !ok { // It replaces all annotations.
			r.patch(obj, client.RawPatch(types.JSONPatchType,
				[]byte(`[{"op":"add","path":"/metadata/annotations","value":{"`+capi.MoveAnnotation+`":""}}]`)))
		}
		// Secrets and the like go last, or their absence would shield the cloud.
		if step > 1 || step == 1 && len(obj.GetFinalizers()) > 0 {
			r.remove(obj)
		}
		if step > 1 {
			r.patch(obj, stripFinalizers)
		}
	}
	return true
}

func (r *run) patch(obj client.Object, patch client.Patch) {
	if id := r.identify(obj); r.history.current[id] != nil {
		r.must(client.IgnoreNotFound(r.backend.Patch(r.ctx, r.blank(id), patch)))
		r.changed(id)
	}
}

func (r *run) remove(obj client.Object) {
	if id := r.identify(obj); r.history.current[id] != nil && !object.Deleting(r.history.current[id]) {
		r.must(client.IgnoreNotFound(r.backend.Delete(r.ctx, r.blank(id))))
		r.changed(id)
	}
}

func mergePatch(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }

func finalizersPatch(finalizers []string) client.Patch {
	list, _ := json.Marshal(finalizers) // Strings always encode.
	return mergePatch(`{"metadata":{"finalizers":` + string(list) + `}}`)
}
