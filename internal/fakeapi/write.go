package fakeapi

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	builtin "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

func (a *api) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	next := object.Copy(obj)
	copyStatus(next, object.Blank(obj))
	if next.GetName() == "" && next.GetGenerateName() != "" { // Not at random, so that runs repeat.
		next.SetName(fmt.Sprintf("%s%05d", next.GetGenerateName(), a.tracker.created))
	}
	if err := a.Client.Create(ctx, next, opts...); err != nil {
		return err
	}
	options := (&client.CreateOptions{}).ApplyOptions(opts)
	if len(options.DryRun) > 0 {
		return nil
	}
	return a.Get(ctx, client.ObjectKeyFromObject(next), obj)
}

func (a *api) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	old, err := a.getStored(obj)
	if err != nil {
		return err
	}
	preconditions := (&client.DeleteOptions{}).ApplyOptions(opts).Preconditions
	if preconditions != nil && preconditions.UID != nil && *preconditions.UID != old.GetUID() {
		return conflict(old)
	}
	if object.Deleting(old) {
		return nil
	}
	a.tracker.deleting = true
	defer func() { a.tracker.deleting = false }()
	return a.Client.Delete(ctx, obj, opts...)
}

func (a *api) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return a.update(ctx, obj, false, (&client.UpdateOptions{}).ApplyOptions(opts).DryRun)
}

func (a *api) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return a.patch(ctx, obj, patch, false, (&client.PatchOptions{}).ApplyOptions(opts).AsPatchOptions())
}

func (a *api) update(ctx context.Context, obj client.Object, toStatus bool, dryRun []string) error {
	old, err := a.getStored(obj)
	if err != nil {
		return err
	}
	if uid := obj.GetUID(); uid != "" && uid != old.GetUID() {
		return conflict(old)
	}
	if obj.GetResourceVersion() == "" && old.GetGeneration() > 0 {
		return invalid("metadata.resourceVersion must be specified for an update")
	}
	body, err := json.Marshal(obj)
	if err != nil {
		return err
	}
	return a.replace(ctx, obj, old, body, toStatus, dryRun)
}

func (a *api) patch(ctx context.Context, obj client.Object, patch client.Patch, toStatus bool, options *metav1.PatchOptions) error {
	if patch.Type() == types.ApplyPatchType {
		return a.apply(ctx, obj, patch, toStatus, options)
	}
	old, err := a.getStored(obj)
	if err != nil {
		return err
	}
	data, err := patch.Data(obj)
	if err != nil {
		return err
	}
	if patch.Type() == types.MergePatchType {
		sent, err := mergePatched(old, data)
		if err != nil {
			return invalid(err.Error())
		}
		return a.save(ctx, obj, old, sent, toStatus, options.DryRun)
	}
	body, err := json.Marshal(old)
	if err != nil {
		return err
	}
	switch patch.Type() {
	case types.StrategicMergePatchType:
		body, err = strategicpatch.StrategicMergePatch(body, data, old)
	case types.JSONPatchType:
		body, err = applyJSONPatch(body, data)
	default:
		return apierrors.NewBadRequest("unknown patch type " + string(patch.Type()))
	}
	if err != nil {
		return invalid("the server rejected our request due to an error in our request")
	}
	return a.replace(ctx, obj, old, body, toStatus, options.DryRun)
}

func applyJSONPatch(body, patch []byte) ([]byte, error) {
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		return nil, err
	}
	return operations.Apply(body)
}

// replace stores body in place of old, and puts the result in obj.
func (a *api) replace(ctx context.Context, obj, old client.Object, body []byte, toStatus bool, dryRun []string) error {
	sent := object.Blank(old)
	if err := json.Unmarshal(body, sent); err != nil {
		return invalid(err.Error())
	}
	return a.save(ctx, obj, old, sent, toStatus, dryRun)
}

func (a *api) save(ctx context.Context, obj, old, sent client.Object, toStatus bool, dryRun []string) error {
	if version := sent.GetResourceVersion(); version != "" && version != old.GetResourceVersion() {
		return conflict(old)
	}
	if uid := sent.GetUID(); uid != "" && uid != old.GetUID() {
		return invalid("metadata.uid is immutable")
	}
	next := merge(old, sent, toStatus)
	if object.Deleting(old) && addsFinalizer(old, next) {
		return invalid("no new finalizers can be added if the object is being deleted")
	}
	if len(dryRun) == 0 && !equality.Semantic.DeepEqual(old, next) {
		if err := a.store(ctx, next, toStatus); err != nil {
			return err
		}
	}
	return reply(obj, next)
}

// store allows for the fake client's own status subresource, which only some built-in kinds have.
func (a *api) store(ctx context.Context, next client.Object, toStatus bool) error {
	if gvk, _ := a.GroupVersionKindFor(next); toStatus && builtin.Scheme.Recognizes(gvk) {
		err := a.Client.Status().Update(ctx, next)
		if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return a.Client.Update(ctx, next)
}

// reply puts the stored object in obj, which keeps its Kind as it does with a real client.
func reply(obj, stored client.Object) error {
	defer obj.GetObjectKind().SetGroupVersionKind(obj.GetObjectKind().GroupVersionKind())
	return object.Assign(obj, stored)
}

func addsFinalizer(old, next client.Object) bool {
	return slices.ContainsFunc(next.GetFinalizers(), func(finalizer string) bool {
		return !slices.Contains(old.GetFinalizers(), finalizer)
	})
}
