package deletetest

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/safedelete/safedelete/internal/object"
)

func (r *run) forceRemove(label string) {
	obj := r.objectLabelled(label)
	r.actors.forced = true
	r.addToTimeline("someone strips the finalizers of %s", r.setup.identify(obj))
	r.patchObject(obj, finalizersPatch(nil))
}

// replace keeps the owner references, which their controllers would put back.
func (r *run) replace(label string) {
	current := r.objectLabelled(label)
	id := r.setup.identify(current)
	original := object.Copy(r.setup.originals[id])
	original.SetUID(current.GetUID())
	original.SetResourceVersion(current.GetResourceVersion())
	original.SetOwnerReferences(current.GetOwnerReferences())

	r.actors.replaced = true
	r.addToTimeline("the user replaces %s, which wipes its finalizers and annotations", id)
	err := r.backend.Update(r.ctx, original)
	if apierrors.IsInvalid(err) { // A real server may have made a field immutable.
		r.addToTimeline("the server refuses that")
		return
	}
	r.recordError(err)
	r.trackChange(id)
}
