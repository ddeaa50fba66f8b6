package deletetest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (c cachedClient) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	return c.run.interceptWrite(ctx, "create", obj, func() error {
		if err := c.run.checkNamespaceIsOpen(obj); err != nil {
			return err
		}
		return c.run.backend.Create(ctx, obj, opts...)
	})
}

func (c cachedClient) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return c.run.interceptWrite(ctx, "update", obj, func() error { return c.run.backend.Update(ctx, obj, opts...) })
}

func (c cachedClient) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return c.run.interceptWrite(ctx, "patch", obj, func() error {
		creates := patch.Type() == types.ApplyPatchType && c.run.history.current[c.run.setup.identify(obj)] == nil
		if err := c.run.checkNamespaceIsOpen(obj); creates && err != nil {
			return err
		}
		return c.run.backend.Patch(ctx, obj, patch, opts...)
	})
}

func (c cachedClient) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	return c.run.interceptWrite(ctx, "delete", obj, func() error {
		c.run.noteDeleteOptions(obj, opts)
		return c.run.backend.Delete(ctx, obj, opts...)
	})
}

func (c cachedClient) DeleteAllOf(ctx context.Context, obj client.Object, opts ...client.DeleteAllOfOption) error {
	deleteAll := apiCall(toServer, "delete all", c.run.setup.kindOf(obj), client.ObjectKey{}, "")
	deleteAll.writes = true
	deleteAll.afterCall = c.run.trackAllChanges
	return c.run.intercept(ctx, deleteAll, func(Fault) error { return c.run.backend.DeleteAllOf(ctx, obj, opts...) })
}

func (c cachedClient) Status() client.SubResourceWriter { return c.SubResource("status") }

func (c cachedClient) SubResource(name string) client.SubResourceClient {
	return subResource{SubResourceClient: c.Client.SubResource(name), run: c.run, name: name}
}

type subResource struct {
	client.SubResourceClient
	run  *run
	name string
}

func (s subResource) backend() client.SubResourceClient { return s.run.backend.SubResource(s.name) }

func (s subResource) Get(ctx context.Context, obj, body client.Object, opts ...client.SubResourceGetOption) error {
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	return s.backend().Get(ctx, obj, body, opts...)
}

func (s subResource) Create(ctx context.Context, obj, body client.Object, opts ...client.SubResourceCreateOption) error {
	return s.run.interceptWrite(ctx, "create "+s.name+" of", obj, func() error { return s.backend().Create(ctx, obj, body, opts...) })
}

func (s subResource) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	return s.run.interceptWrite(ctx, "update "+s.name+" of", obj, func() error { return s.backend().Update(ctx, obj, opts...) })
}

func (s subResource) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	return s.run.interceptWrite(ctx, "patch "+s.name+" of", obj, func() error { return s.backend().Patch(ctx, obj, patch, opts...) })
}

// interceptWrite makes a reconciler's write to obj, and checks what it did.
func (r *run) interceptWrite(ctx context.Context, verb string, obj client.Object, do func() error) error {
	c := apiCall(toServer, verb, r.setup.kindOf(obj), client.ObjectKey{Namespace: obj.GetNamespace(), Name: cmp.Or(obj.GetGenerateName(), obj.GetName())}, "")
	c.writes = true
	c.afterCall = func() { r.afterWrite(obj) }
	return r.intercept(ctx, c, func(Fault) error {
		err := do()
		if apierrors.IsConflict(err) { // A retry may sleep, in which time a real cache catches up.
			r.process.laggingPasses = 0
		}
		return err
	})
}

func (r *run) afterWrite(obj client.Object) {
	id := r.setup.identify(obj)
	if id.kind.Empty() || id.key.Name == "" {
		return // The write has failed, and says why.
	}
	before, after := r.recordChange(id)
	if before != after {
		r.process.lastWrite = len(r.history.changes) - 1
	}
	if before != nil && after != nil && !slices.Equal(before.GetFinalizers(), after.GetFinalizers()) {
		r.addToTimeline("    finalizers are now %q", after.GetFinalizers())
	}
	r.checkForeignFinalizerKept(id, before, after)
	if before != nil && after == nil {
		r.handleRemoval(id)
	}
}

// checkNamespaceIsOpen returns what a server answers to a create in a namespace that is being deleted.
func (r *run) checkNamespaceIsOpen(obj client.Object) error {
	if !r.actors.namespaceGone || obj.GetNamespace() == "" {
		return nil
	}
	why := fmt.Errorf("unable to create new content in namespace %s because it is being terminated", obj.GetNamespace())
	err := apierrors.NewForbidden(schema.GroupResource{}, obj.GetName(), why)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause, Field: "metadata.namespace"}}
	return err
}
