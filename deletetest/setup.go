package deletetest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/deletetest/internal/cause"
	"github.com/safedelete/safedelete/internal/fakeapi"
)

// setup is what the runs of an exploration share. No run changes it.
type setup struct {
	scheme               *runtime.Scheme
	objects, given, late []client.Object
	objectIDs, givenIDs  []identity
	originals            map[identity]client.Object // All three, as the Config has them.
	statusPatches        map[identity]client.Patch
	namespaces           sets.Set[string]
	siblingNames         sets.Set[string]
	withConditions       sets.Set[schema.GroupVersionKind]
	faults               []Fault // Those to try.
	accepted             []string
	passTimeout          time.Duration
	newSystem            func(*Hook) system
	mapper               meta.RESTMapper // For the fake.
	server               client.Client   // Nil for the fake.
}

// system is the user's cloud and controllers, without their type.
type system struct {
	inventory      func() []string
	vanish         func(resource string) // May be nil.
	newControllers func(Env) ([]Controller, error)
}

func (c Config[C]) newSystem(hook *Hook) system {
	cloud := c.NewCloud(hook)
	s := system{
		inventory:      func() []string { return c.Inventory(cloud) },
		newControllers: func(env Env) ([]Controller, error) { return c.Controllers(env, cloud) },
	}
	if c.Vanish != nil {
		s.vanish = func(resource string) { c.Vanish(cloud, resource) }
	}
	return s
}

// newSetup validates cfg, and prepares its server if it has one.
func newSetup[C any](ctx context.Context, cfg Config[C]) (*setup, error) {
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	s := &setup{
		scheme:      cfg.Scheme,
		objects:     cfg.Objects,
		given:       cfg.Given,
		late:        cfg.Late,
		faults:      enabledFaults(cfg.AllFaults, cfg.Skip),
		accepted:    cfg.Accept,
		passTimeout: cmp.Or(cfg.PassTimeout, 30*time.Second),
		newSystem:   cfg.newSystem,
	}
	if err := s.indexObjects(); err != nil {
		return nil, err
	}
	if cfg.Server == nil {
		s.mapper = s.newMapper()
		return s, nil
	}
	server, err := client.New(cfg.Server, client.Options{Scheme: cfg.Scheme})
	if err != nil {
		return nil, err
	}
	s.server = server
	if err := s.ensureNamespaces(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *setup) indexObjects() error {
	s.originals = map[identity]client.Object{}
	s.statusPatches = map[identity]client.Patch{}
	s.namespaces = sets.New[string]()
	s.siblingNames = sets.New[string]()
	s.withConditions = sets.New[schema.GroupVersionKind]()
	for _, obj := range slices.Concat(s.allObjects(), s.late) {
		id := s.identify(obj)
		if s.originals[id] != nil {
			return fmt.Errorf("%s is there twice, in Objects, Given or Late", id)
		}
		patch, err := statusPatch(obj)
		if err != nil {
			return err
		}
		for other := range s.originals {
			if other.kind == id.kind {
				s.siblingNames.Insert(other.key.Name, id.key.Name)
			}
		}
		s.originals[id], s.statusPatches[id] = obj, patch
		if obj.GetNamespace() != "" {
			s.namespaces.Insert(obj.GetNamespace())
		}
		if keepsConditions(obj) {
			s.withConditions.Insert(id.kind)
		}
	}
	for _, obj := range s.objects {
		s.objectIDs = append(s.objectIDs, s.identify(obj))
	}
	for _, obj := range s.given {
		s.givenIDs = append(s.givenIDs, s.identify(obj))
	}
	return nil
}

func (s *setup) ensureNamespaces(ctx context.Context) error {
	for name := range s.namespaces {
		namespace := &unstructured.Unstructured{}
		namespace.SetGroupVersionKind(schema.GroupVersionKind{Version: "v1", Kind: "Namespace"})
		namespace.SetName(name)
		err := s.server.Create(ctx, namespace)
		if client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}

func (s *setup) allObjects() []client.Object { return slices.Concat(s.given, s.objects) }

// allObjectsWithout leaves out one object, and all that it owns.
func (s *setup) allObjectsWithout(id identity) []client.Object {
	rest, omitted := s.allObjects(), []client.Object{s.originals[id]}
	for i := 0; i < len(omitted); i++ {
		rest = slices.DeleteFunc(rest, func(obj client.Object) bool { return obj == omitted[i] })
		for _, obj := range rest {
			if s.owns(omitted[i], obj) {
				omitted = append(omitted, obj)
			}
		}
	}
	return rest
}

func (s *setup) tries(fault Fault) bool { return slices.Contains(s.faults, fault) }

func (s *setup) accepts(c cause.Cause) bool { return slices.ContainsFunc(s.accepted, c.HasName) }

func (s *setup) newBackend(now func() time.Time) client.Client {
	if s.server != nil {
		return s.server
	}
	return fakeapi.New(s.scheme, s.mapper, now)
}
