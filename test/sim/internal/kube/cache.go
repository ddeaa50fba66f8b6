package kube

import (
	"context"
	"reflect"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// processCache trails the server, by a lag of its own for each kind. It has
// only the methods that controllers call.
type processCache struct {
	cache.Cache
	process *Process
	objects map[Key]client.Object
	indexes map[string]client.IndexerFunc
	// lastDue is, by kind, when the newest change arrives.
	lastDue  map[string]time.Time
	handlers map[string][]handler
}

type handler struct {
	toolscache.ResourceEventHandler
	like client.Object
}

// receive is told of each change when it is stored.
func (c *processCache) receive(change Change) {
	if c.process.ctx.Err() != nil {
		return
	}
	s, key := c.process.server.stage, KeyOf(change.Last())
	lag := s.Duration("watch "+key.Name, 300*time.Microsecond, 20*time.Millisecond)
	if most := c.process.server.faults.Lag; most > 0 && s.Use(trait.StaleCache) {
		lag = s.Duration("lag "+key.Name, most/10, most)
	}
	lag = max(lag, time.Until(c.lastDue[key.Kind])+time.Microsecond)
	c.lastDue[key.Kind] = time.Now().Add(lag)
	s.Go(func() {
		if s.Pass(c.process.ctx, lag) == nil {
			c.deliver(key, change)
		}
	})
}

func (c *processCache) deliver(key Key, change Change) {
	if change.New == nil {
		delete(c.objects, key)
	} else {
		c.objects[key] = change.New
	}
	handlers := c.handlers[key.Kind]
	c.process.server.stage.Unlocked(func() {
		for _, h := range handlers {
			switch {
			case change.Old == nil:
				h.OnAdd(shapedLike(h.like, change.New), false)
			case change.New == nil:
				h.OnDelete(shapedLike(h.like, change.Old))
			default:
				h.OnUpdate(shapedLike(h.like, change.Old), shapedLike(h.like, change.New))
			}
		}
	})
}

// shapedLike returns obj, or its metadata alone if that is what like has.
func shapedLike(like runtime.Object, obj client.Object) client.Object {
	switch like.(type) {
	case *metav1.PartialObjectMetadata, *metav1.PartialObjectMetadataList:
		metadata := meta.AsPartialObjectMetadata(obj)
		metadata.SetGroupVersionKind(Versions[KindOf(obj)].WithKind(KindOf(obj)))
		return metadata
	}
	return obj
}

func (c *processCache) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	s, kind := c.process.server.stage, KindOf(obj)
	s.Lock()
	defer s.Unlock()
	cached := c.objects[Key{Kind: kind, Namespace: key.Namespace, Name: key.Name}]
	if cached == nil {
		return apierrors.NewNotFound(schema.GroupResource{Group: Versions[kind].Group, Resource: kind}, key.Name)
	}
	reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(Copy(shapedLike(obj, cached))).Elem())
	return nil
}

func (c *processCache) List(_ context.Context, list client.ObjectList, opts ...client.ListOption) error {
	gvk, err := c.process.server.api.GroupVersionKindFor(list)
	if err != nil {
		return err
	}
	kind, options := strings.TrimSuffix(gvk.Kind, "List"), (&client.ListOptions{}).ApplyOptions(opts)
	s := c.process.server.stage
	s.Lock()
	defer s.Unlock()
	var items []runtime.Object
	for _, obj := range sorted(c.objects, func(key Key) bool { return key.Kind == kind }) {
		if c.matches(obj, options) {
			items = append(items, Copy(shapedLike(list, obj)))
		}
	}
	return meta.SetList(list, items)
}

func (c *processCache) matches(obj client.Object, options *client.ListOptions) bool {
	if options.FieldSelector != nil {
		for _, wanted := range options.FieldSelector.Requirements() {
			if !sets.New(c.indexes[wanted.Field](obj)...).Has(wanted.Value) {
				return false
			}
		}
	}
	inNamespace := options.Namespace == "" || options.Namespace == obj.GetNamespace()
	return inNamespace && (options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(obj.GetLabels())))
}

// IndexField is called at set-up, which has the stage's lock.
func (c *processCache) IndexField(_ context.Context, _ client.Object, field string, values client.IndexerFunc) error {
	c.indexes[field] = values
	return nil
}

func (c *processCache) WaitForCacheSync(context.Context) bool { return true }

func (c *processCache) GetInformer(_ context.Context, like client.Object, _ ...cache.InformerGetOption) (cache.Informer, error) {
	return informer{cache: c, like: like}, nil
}

type informer struct {
	cache.Informer
	cache *processCache
	like  client.Object
}

func (i informer) AddEventHandlerWithOptions(h toolscache.ResourceEventHandler, _ toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	s, kind := i.cache.process.server.stage, KindOf(i.like)
	s.Lock()
	i.cache.handlers[kind] = append(i.cache.handlers[kind], handler{ResourceEventHandler: h, like: i.like})
	existing := sorted(i.cache.objects, func(key Key) bool { return key.Kind == kind })
	s.Unlock()
	for _, obj := range existing {
		h.OnAdd(shapedLike(i.like, obj), true)
	}
	return synced{}, nil
}

type synced struct {
	toolscache.ResourceEventHandlerRegistration
}

func (synced) HasSynced() bool { return true }
