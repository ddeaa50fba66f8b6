package fakeapi

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// tracker sets what the fake client does not let its caller set.
type tracker struct {
	clienttesting.ObjectTracker
	now       func() time.Time
	uidPrefix string
	created   int
	deleting  bool // A Delete is in progress.
}

func newTracker(scheme *runtime.Scheme, now func() time.Time) *tracker {
	decoder := serializer.NewCodecFactory(scheme).UniversalDecoder()
	return &tracker{ObjectTracker: clienttesting.NewObjectTracker(scheme, decoder), now: now}
}

func (t *tracker) Create(gvr schema.GroupVersionResource, obj runtime.Object, ns string, opts ...metav1.CreateOptions) error {
	t.created++
	o := obj.(client.Object)
	o.SetUID(types.UID(fmt.Sprint(t.uidPrefix, t.created)))
	o.SetResourceVersion(fmt.Sprint(t.created * 1_000_000)) // No earlier object of that name had it.
	o.SetCreationTimestamp(metav1.NewTime(t.now().Truncate(time.Second)))
	if gvr.Group != "" {
		o.SetGeneration(1)
	}
	return t.ObjectTracker.Create(gvr, obj, ns, opts...)
}

func (t *tracker) Update(gvr schema.GroupVersionResource, obj runtime.Object, ns string, opts ...metav1.UpdateOptions) error {
	o := obj.(client.Object)
	if t.deleting {
		o.SetDeletionTimestamp(&metav1.Time{Time: t.now().Truncate(time.Second)})
		raiseGeneration(o)
	}
	return t.ObjectTracker.Update(gvr, obj, ns, opts...)
}

func raiseGeneration(obj client.Object) {
	if generation := obj.GetGeneration(); generation > 0 {
		obj.SetGeneration(generation + 1)
	}
}
