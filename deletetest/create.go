package deletetest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

// createOwnersFirst creates objects, owners first.
func (r *run) createOwnersFirst(objects []client.Object) {
	todo := slices.Clone(objects)
	for len(todo) > 0 && r.err == nil {
		i := r.nextToCreate(todo)
		r.createObject(todo[i])
		todo = slices.Delete(todo, i, i+1)
	}
}

// nextToCreate returns the index of the first object that has no owner in todo.
// If owners form a cycle and there is none, it returns 0.
func (r *run) nextToCreate(todo []client.Object) int {
	for i, obj := range todo {
		ownsObj := func(owner client.Object) bool { return r.setup.owns(owner, obj) }
		if !slices.ContainsFunc(todo, ownsObj) {
			return i
		}
	}
	return 0
}

// owns goes by name and kind, since the objects of a Config have no UIDs.
func (s *setup) owns(owner, obj client.Object) bool { return s.ownerReferenceIndex(owner, obj) >= 0 }

// ownerReferenceIndex returns the place of owner among the owner references of obj, or -1.
func (s *setup) ownerReferenceIndex(owner, obj client.Object) int {
	for i, ref := range obj.GetOwnerReferences() {
		isNear := owner.GetNamespace() == "" || owner.GetNamespace() == obj.GetNamespace()
		if isNear && ref.Name == owner.GetName() && ref.Kind == s.kindOf(owner).Kind {
			return i
		}
	}
	return -1
}

func (r *run) createObject(template client.Object) {
	id := r.setup.identify(template)
	obj := object.Copy(template)
	obj.SetResourceVersion("")
	refs := obj.GetOwnerReferences()
	for _, owner := range r.existingObjects() {
		if i := r.setup.ownerReferenceIndex(owner, obj); i >= 0 {
			refs[i].UID = owner.GetUID()
		}
	}
	obj.SetOwnerReferences(refs)
	if err := r.backend.Create(r.ctx, obj); err != nil {
		r.recordError(fmt.Errorf("creating %s: %w", id, err))
		return
	}
	original := id
	if r.setup.originals[id] == nil { // It is a copy, whose Given are as ready as the original's.
		original.key.Namespace = strings.TrimSuffix(id.key.Namespace, copySuffix)
	}
	if status := r.setup.statusPatches[original]; status != nil { // Create drops it.
		err := r.backend.Status().Patch(r.ctx, obj, status)
		r.recordError(err)
	}
	r.recordChange(id)
}

// statusPatch returns the patch that gives an object the status of template, or nil if that is empty.
func statusPatch(template client.Object) (client.Patch, error) {
	status, err := statusJSON(template)
	if err != nil {
		return nil, err
	}
	emptyStatus, err := statusJSON(object.Blank(template))
	if err != nil {
		return nil, err
	}
	if status == emptyStatus {
		return nil, nil
	}
	return mergePatch(`{"status":` + status + `}`), nil
}

func statusJSON(obj client.Object) (string, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return "", err
	}
	status, err := json.Marshal(content["status"])
	return string(status), err
}
