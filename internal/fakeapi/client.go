// Package fakeapi is controller-runtime's fake client, corrected where it
// differs from an API server in ways that matter to deletion: UIDs,
// generations, preconditions, finalizers on deleting objects, failed JSON
// patches, writes that change nothing, and server-side apply.
package fakeapi

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

// New returns an empty API server, for one caller at a time. Every kind whose
// Go type has a Status has a status subresource.
func New(scheme *runtime.Scheme, mapper meta.RESTMapper, now func() time.Time) client.Client {
	return NewWithUIDs("uid-", scheme, mapper, now)
}

// NewWithUIDs is New for one of several servers, whose UIDs must differ in their prefix.
func NewWithUIDs(prefix string, scheme *runtime.Scheme, mapper meta.RESTMapper, now func() time.Time) client.Client {
	t := newTracker(scheme, now)
	t.uidPrefix = prefix
	uncorrected := fake.NewClientBuilder().WithScheme(scheme).WithRESTMapper(mapper).WithObjectTracker(t).Build()
	return &api{Client: uncorrected, tracker: t, lastApplied: map[applier][]byte{}}
}

type api struct {
	client.Client
	tracker     *tracker
	lastApplied map[applier][]byte
}
