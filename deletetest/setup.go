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
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/safedelete/safedelete/internal/fakeapi"
)

// setup is what the runs of an exploration share. No run changes it.
type setup struct {
	scheme                    *runtime.Scheme
	objects, given, late      []client.Object
	objectIDs, givenIDs       []identity
	originals                 map[identity]client.Object // All three, as the Config has them.
	statusPatches             map[identity]client.Patch
	namespaces                sets.Set[string]
	siblingNames              sets.Set[string]
	withConditions            sets.Set[schema.GroupVersionKind]
	faults                    []Fault // Those to try.
	accepted                  []string
	edits                     map[identity]client.Patch
	core                      coreObjects
	servedKinds               map[schema.GroupVersion][]string
	httpFailure, httpThrottle HTTPReply
	// judgesPassesUnderWay asks more than Cluster API does, whose controllers look for a pause only at the start of a pass.
	judgesPassesUnderWay bool
	// isOldFleet says that the finalizers with which the Objects come are the controller's.
	isOldFleet bool
	// sharedManager has what no run needs its own of. It is nil without Config.Setup.
	sharedManager manager.Manager
	passTimeout   time.Duration
	newSystem     func(*Hook) system
	mapper        meta.RESTMapper // For the fake.
	server        client.Client   // Nil for the fake.
}

// system is the user's cloud and controllers, without their type.
type system struct {
	inventory   func() []string
	vanish      func(resource string) // May be nil.
	addExisting func()
	// One of these is nil.
	setUp          func(manager.Manager) error
	newControllers func(Env) ([]Controller, error)
}

func (c Config[C]) newSystem(hook *Hook) system {
	cloud := c.NewCloud(hook)
	s := system{inventory: func() []string { return c.Inventory(cloud) }, addExisting: func() {}}
	if c.Existing != nil {
		s.addExisting = func() { c.Existing(cloud) }
	}
	if c.Setup != nil {
		s.setUp = func(mgr manager.Manager) error { return c.Setup(mgr, cloud) }
	} else {
		s.newControllers = func(env Env) ([]Controller, error) { return c.Controllers(env, cloud) }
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
		scheme:               cfg.Scheme,
		objects:              cfg.Objects,
		given:                cfg.Given,
		late:                 cfg.Late,
		isOldFleet:           cfg.Existing != nil,
		judgesPassesUnderWay: slices.Contains(cfg.Also, PauseOne),
		faults:               enabledFaults(cfg.Skip, cfg.Also, clusterVersionIn(cfg.Scheme) != "" || slices.ContainsFunc(cfg.Given, isCluster)),
		httpFailure:          cfg.HTTPFailure,
		httpThrottle:         cfg.HTTPThrottle,
		accepted:             cfg.Accept,
		passTimeout:          cmp.Or(cfg.PassTimeout, 30*time.Second),
		newSystem:            cfg.newSystem,
	}
	if err := s.addClusterAPI(cfg.ClusterAPI); err != nil {
		return nil, fmt.Errorf("ClusterAPI: %w", err)
	}
	if err := s.indexObjects(); err != nil {
		return nil, err
	}
	if err := s.indexEdits(slices.Concat(cfg.Given, cfg.Objects), cfg.Edited); err != nil {
		return nil, fmt.Errorf("Edited: %w", err)
	}
	s.mapper = s.newMapper()
	if cfg.Setup != nil {
		var err error
		if s.sharedManager, err = s.newSharedManager(); err != nil {
			return nil, err
		}
	}
	if cfg.Server == nil {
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

// indexEdits keeps only what differs, so that an edit leaves alone what the controller has written.
func (s *setup) indexEdits(originals, edited []client.Object) error {
	s.edits = map[identity]client.Patch{}
	for _, obj := range edited {
		id := s.identify(obj)
		i := slices.IndexFunc(originals, func(original client.Object) bool { return s.identify(original) == id })
		if i < 0 || s.edits[id] != nil {
			return fmt.Errorf("%s is there twice, or is not in Objects or Given", id)
		}
		difference, err := client.MergeFrom(originals[i]).Data(obj)
		if err != nil {
			return err
		}
		if string(difference) == "{}" {
			return fmt.Errorf("%s is the same as its original: edit a deep copy", id)
		}
		s.edits[id] = mergePatch(string(difference))
	}
	return nil
}

func (s *setup) ensureNamespaces(ctx context.Context) error {
	names := sets.List(s.namespaces)
	for _, name := range slices.Clone(names) {
		if s.tries(Copy) {
			names = append(names, name+copySuffix)
		}
	}
	for _, name := range names {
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

// allObjectsWithout leaves out some objects, and all that they own.
func (s *setup) allObjectsWithout(ids ...identity) []client.Object {
	rest, omitted := s.allObjects(), []client.Object{}
	for _, id := range ids {
		omitted = append(omitted, s.originals[id])
	}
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

// accepts reports whether an entry of Config.Accept covers a finding.
func (s *setup) accepts(f *finding) bool { return slices.ContainsFunc(s.accepted, f.isCoveredBy) }

func (s *setup) newBackend(now func() time.Time) client.Client {
	if s.server != nil {
		return s.server
	}
	return fakeapi.New(s.scheme, s.mapper, now)
}
