package fakeapi

import (
	"context"
	"errors"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

// applier is one field manager of one object, or of its status.
type applier struct {
	uid      types.UID
	manager  string
	toStatus bool
}

// apply stands in for server-side apply. It creates a missing object, and
// otherwise merges in three ways, so what a manager no longer sends is removed.
// Managers never conflict.
func (a *api) apply(ctx context.Context, obj client.Object, patch client.Patch, toStatus bool, options *metav1.PatchOptions) error {
	if options.FieldManager == "" {
		return invalid("fieldManager is required for an apply patch")
	}
	data, err := patch.Data(obj)
	if err != nil {
		return err
	}
	sent, err := yaml.ToJSON(data)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	old, err := a.getStored(obj)
	switch {
	case apierrors.IsNotFound(err) && !toStatus:
		err = a.createFrom(ctx, obj, sent, options.DryRun)
	case err == nil:
		err = a.mergeInto(ctx, obj, old, sent, toStatus, options)
	}
	if err == nil && len(options.DryRun) == 0 {
		a.lastApplied[applier{obj.GetUID(), options.FieldManager, toStatus}] = sent
	}
	return err
}

func (a *api) createFrom(ctx context.Context, obj client.Object, sent []byte, dryRun []string) error {
	created := object.Blank(obj)
	if err := json.Unmarshal(sent, created); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	if created.GetUID() != "" { // It is meant for an object that has gone.
		return conflict(created)
	}
	created.SetNamespace(obj.GetNamespace())
	created.SetResourceVersion("")
	if err := a.Create(ctx, created, &client.CreateOptions{DryRun: dryRun}); err != nil {
		return err
	}
	return reply(obj, created)
}

func (a *api) mergeInto(ctx context.Context, obj, old client.Object, sent []byte, toStatus bool, options *metav1.PatchOptions) error {
	last := a.lastApplied[applier{old.GetUID(), options.FieldManager, toStatus}]
	sent, err := withEmptiedFields(last, sent)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	body, err := mergeThreeWays(old, last, sent)
	if err != nil {
		return invalid(err.Error())
	}
	return a.replace(ctx, obj, old, body, toStatus, options.DryRun)
}

// withEmptiedFields gives sent an empty map or list for each that it no longer
// has. The merge then removes this manager's entries, and not everybody's.
func withEmptiedFields(last, sent []byte) ([]byte, error) {
	if last == nil {
		return sent, nil
	}
	var before, now map[string]any
	if err := errors.Join(json.Unmarshal(last, &before), json.Unmarshal(sent, &now)); err != nil {
		return nil, err
	}
	addEmptiedFields(before, now)
	return json.Marshal(now)
}

func addEmptiedFields(before, now map[string]any) {
	for key, value := range before {
		switch value := value.(type) {
		case []any:
			if now[key] == nil {
				now[key] = []any{}
			}
		case map[string]any:
			inner, _ := now[key].(map[string]any)
			if inner == nil {
				inner = map[string]any{}
			}
			addEmptiedFields(value, inner)
			now[key] = inner
		}
	}
}

// mergeThreeWays merges lists such as finalizers item by item, if old has a Go type that says so.
func mergeThreeWays(old client.Object, last, sent []byte) ([]byte, error) {
	current, err := json.Marshal(old)
	if err != nil {
		return nil, err
	}
	if object.Generic(old) {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(last, sent, current)
		if err != nil {
			return nil, err
		}
		return jsonpatch.MergePatch(current, patch)
	}
	lists, err := strategicpatch.NewPatchMetaFromStruct(old)
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(last, sent, current, lists, true)
	if err != nil {
		return nil, err
	}
	return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(current, patch, lists)
}
