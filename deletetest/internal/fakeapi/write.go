package fakeapi

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

func (a *api) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return a.update(ctx, obj, false, (&client.UpdateOptions{}).ApplyOptions(opts).DryRun)
}

func (a *api) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return a.patch(ctx, obj, patch, false, (&client.PatchOptions{}).ApplyOptions(opts).DryRun)
}

func (a *api) Status() client.SubResourceWriter { return a.SubResource("status") }

func (a *api) SubResource(name string) client.SubResourceClient {
	if name != "status" {
		return a.Client.SubResource(name)
	}
	return status{a.Client.SubResource(name), a}
}

type status struct {
	client.SubResourceClient
	api *api
}

func (s status) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	return s.api.update(ctx, obj, true, (&client.SubResourceUpdateOptions{}).ApplyOptions(opts).DryRun)
}

func (s status) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	return s.api.patch(ctx, obj, patch, true, (&client.SubResourcePatchOptions{}).ApplyOptions(opts).DryRun)
}

func (a *api) update(ctx context.Context, obj client.Object, toStatus bool, dryRun []string) error {
	old, err := a.stored(obj)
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

func (a *api) patch(ctx context.Context, obj client.Object, patch client.Patch, toStatus bool, dryRun []string) error {
	old, err := a.stored(obj)
	if err != nil {
		return err
	}
	data, err := patch.Data(obj)
	if err != nil {
		return err
	}
	body, err := json.Marshal(old)
	if err != nil {
		return err
	}
	switch patch.Type() {
	case types.MergePatchType:
		body, err = jsonpatch.MergePatch(body, data)
	case types.StrategicMergePatchType:
		body, err = strategicpatch.StrategicMergePatch(body, data, old)
	case types.JSONPatchType:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(data); err == nil {
			body, err = operations.Apply(body)
		}
	default:
		return apierrors.NewBadRequest("deletetest has no server-side apply without Config.Server")
	}
	if err != nil {
		return invalid("the server rejected our request due to an error in our request")
	}
	return a.replace(ctx, obj, old, body, toStatus, dryRun)
}

// replace stores body in place of old, and puts the result in obj.
func (a *api) replace(ctx context.Context, obj, old client.Object, body []byte, toStatus bool, dryRun []string) error {
	sent := object.Blank(old)
	if err := json.Unmarshal(body, sent); err != nil {
		return invalid(err.Error())
	}
	switch uid, version := sent.GetUID(), sent.GetResourceVersion(); {
	case version != "" && version != old.GetResourceVersion():
		return conflict(old)
	case uid != "" && uid != old.GetUID():
		return invalid("metadata.uid is immutable")
	}
	next := merge(old, sent, toStatus)
	if object.Deleting(old) && slices.ContainsFunc(next.GetFinalizers(), func(f string) bool { return !slices.Contains(old.GetFinalizers(), f) }) {
		return invalid("no new finalizers can be added if the object is being deleted")
	}
	if len(dryRun) == 0 && !equality.Semantic.DeepEqual(old, next) {
		if err := a.Client.Update(ctx, next); err != nil {
			return err
		}
	}
	return object.Assign(obj, next)
}

// merge returns what the server stores when it is sent an object.
func merge(old, sent client.Object, toStatus bool) client.Object {
	if toStatus {
		next := object.Copy(old)
		copyStatus(next, sent)
		return next
	}
	copyStatus(sent, old)
	sent.GetObjectKind().SetGroupVersionKind(old.GetObjectKind().GroupVersionKind())
	sent.SetUID(old.GetUID())
	sent.SetResourceVersion(old.GetResourceVersion())
	sent.SetGeneration(old.GetGeneration())
	sent.SetCreationTimestamp(old.GetCreationTimestamp())
	sent.SetDeletionTimestamp(old.GetDeletionTimestamp())
	if !equality.Semantic.DeepEqual(withoutMetadata(old), withoutMetadata(sent)) {
		raiseGeneration(sent)
	}
	return sent
}

func withoutMetadata(obj client.Object) client.Object {
	obj = object.Copy(obj)
	if u, ok := obj.(*unstructured.Unstructured); ok {
		delete(u.Object, "metadata")
	} else {
		reflect.ValueOf(obj).Elem().FieldByName("ObjectMeta").SetZero()
	}
	return obj
}

// copyStatus works on two objects of one Go type.
func copyStatus(to, from client.Object) {
	if u, ok := to.(*unstructured.Unstructured); ok {
		if u.Object["status"] = from.(*unstructured.Unstructured).Object["status"]; u.Object["status"] == nil {
			delete(u.Object, "status")
		}
	} else if field := reflect.ValueOf(to).Elem().FieldByName("Status"); field.IsValid() {
		field.Set(reflect.ValueOf(from).Elem().FieldByName("Status"))
	}
}

func invalid(message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid, Message: message,
	}}
}
