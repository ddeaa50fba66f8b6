package deletetest

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// newClient returns Env.Client. Newer controller-runtimes have Apply methods,
// whose types the oldest lacks, so they cannot be overridden. They are left to
// a real client, whose requests come back here as patches.
func (r *run) newClient() (client.Client, error) {
	c := &cachedClient{run: r}
	var err error
	c.Client, err = client.New(&rest.Config{Host: "deletetest.invalid", QPS: -1}, client.Options{
		Scheme:     r.setup.scheme,
		Mapper:     r.backend.RESTMapper(),
		HTTPClient: &http.Client{Transport: inProcess{applyHandler{c}}},
	})
	return c, err
}

// applyHandler serves requests for server-side apply.
type applyHandler struct{ client client.Client }

func (h applyHandler) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	applied, err := h.apply(req)
	if err == nil {
		_ = json.NewEncoder(w).Encode(applied) // It writes to memory.
		return
	}
	failure := apierrors.NewInternalError(err)
	errors.As(err, &failure)
	status := failure.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status)
}

func (h applyHandler) apply(req *http.Request) (client.Object, error) {
	if req.Header.Get("Content-Type") != string(types.ApplyPatchType) {
		return nil, apierrors.NewBadRequest("deletetest does not know this method of the client")
	}
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	obj := &unstructured.Unstructured{}
	if err := obj.UnmarshalJSON(body); err != nil {
		return nil, err
	}
	query := req.URL.Query()
	options := client.PatchOptions{FieldManager: query.Get("fieldManager"), DryRun: query["dryRun"]}
	if query.Get("force") == "true" {
		client.ForceOwnership.ApplyToPatch(&options)
	}
	patch := client.RawPatch(types.ApplyPatchType, body)
	if last := path.Base(req.URL.Path); last != obj.GetName() {
		return obj, h.client.SubResource(last).Patch(req.Context(), obj, patch, &client.SubResourcePatchOptions{PatchOptions: options})
	}
	return obj, h.client.Patch(req.Context(), obj, patch, &options)
}
