package leftover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/report"
	"github.com/safedelete/safedelete/pause"
	"github.com/safedelete/safedelete/retry"
)

// ErrPaused is in the error of a scan that a pause or a move has voided.
var ErrPaused = errors.New("a move may be under way")

// listTimeout bounds one call of the author's function.
const listTimeout = 5 * time.Minute

// Scanner finds resources that no object claims. It is safe for concurrent use.
type Scanner struct {
	cfg      Config
	live     client.Reader
	recorder report.Recorder

	mu sync.Mutex
	// retained has the tokens and IDs of the retained objects that have been seen to go. Nothing tells when one is in no scope any more, so they stay.
	retained sets.Set[string]
}

// Finding is a resource that no object claims.
type Finding struct {
	Resource
	// Parent is that of the scope. It is zero for an installation.
	Parent client.ObjectKey
}

// New returns a Scanner, or an error that names what is wrong with cfg.
func New(cfg Config) (_ *Scanner, err error) {
	var live client.Reader = cfg.Client
	if !object.IsNil(cfg.Manager) {
		cfg.Client, live = cfg.Manager.GetClient(), cfg.Manager.GetAPIReader()
	}
	cfg.CreateWindow, cfg.Interval = cmp.Or(cfg.CreateWindow, time.Minute), cmp.Or(cfg.Interval, 10*time.Minute)
	if err := cfg.validate(); err != nil {
		return nil, fmt.Errorf("leftover: %w", err)
	}
	if cfg.Pause == nil {
		cfg.Pause, err = pause.New(pause.Config{Client: cfg.Client, APIReader: live})
	}
	return &Scanner{cfg: cfg, live: live, recorder: report.Recorder{Core: report.RecorderOf(cfg.Manager, cfg.Name)}, retained: sets.New[string]()}, err
}

// Scan returns what is left over now. If it finds anything, it waits for the create window and looks
// again. It returns an error for each scope whose scan is void, beside the findings of the others.
// It leaves no metric, log line or event.
func (s *Scanner) Scan(ctx context.Context) ([]Finding, error) {
	scopes, err := s.scan(ctx)
	var findings []Finding
	for _, scope := range scopes {
		err = errors.Join(err, scope.void)
		for _, r := range scope.unclaimed {
			findings = append(findings, Finding{Resource: r, Parent: scope.key()})
		}
	}
	return findings, err
}

// Await returns a step that holds a parent until its scope has only what is claimed or retained, and names
// the rest, token or not. Put it before the step for the network that those resources would keep in use.
func (s *Scanner) Await(stepName string, parent client.Object) finalize.Step {
	return finalize.Func(stepName, func(ctx context.Context) error {
		if s.cfg.Scope.parent == nil {
			return retry.Wait(0, "the controller has a bug: Await needs a Scope from InParent")
		}
		resources, err := s.listCloud(ctx, parent)
		if err != nil || len(resources) == 0 {
			return err
		}
		claims, err := s.readClaims(ctx)
		if err != nil {
			return err
		}
		awaited := slices.DeleteFunc(resources, func(r Resource) bool { return r.Retained || claims.cover(r) })
		if len(awaited) == 0 {
			return nil
		}
		if claims.doubtAbout(parent) != nil {
			return retry.Wait(0, "an object that is paused, moving or has a corrupt record may own "+named(awaited))
		}
		return retry.Wait(0, "no object claims "+named(awaited))
	})
}

// scanned is one scope's result. It has no resources if it is void.
type scanned struct {
	parent    client.Object
	unclaimed []Resource
	void      error
}

func (s scanned) key() client.ObjectKey {
	if s.parent == nil {
		return client.ObjectKey{}
	}
	return client.ObjectKeyFromObject(s.parent)
}

// scan returns an error only if it cannot tell which scopes there are.
func (s *Scanner) scan(ctx context.Context) ([]*scanned, error) {
	var scopes []*scanned
	if s.cfg.Scope.parent == nil {
		scopes = append(scopes, &scanned{})
	} else if err := s.visit(ctx, s.cfg.Scope.parent, func(parent client.Object) {
		scopes = append(scopes, &scanned{parent: object.Copy(parent)})
	}); err != nil {
		return nil, err
	}
	s.look(ctx, scopes)

	suspects := slices.DeleteFunc(slices.Clone(scopes), func(scope *scanned) bool { return len(scope.unclaimed) == 0 })
	if len(suspects) == 0 {
		return scopes, nil
	}
	first := make([]sets.Set[Resource], len(suspects))
	for i, scope := range suspects {
		first[i] = sets.New(scope.unclaimed...)
	}
	clock.Sleep(ctx, s.cfg.CreateWindow)
	s.look(ctx, suspects)
	for i, scope := range suspects {
		scope.unclaimed = slices.DeleteFunc(scope.unclaimed, func(r Resource) bool { return !first[i].Has(r) })
	}
	return scopes, nil
}

// look lists the cloud and then the objects. In the other order, a new object's resource would seem unclaimed.
func (s *Scanner) look(ctx context.Context, scopes []*scanned) {
	for _, scope := range scopes {
		scope.unclaimed = nil
		scope.void = cmp.Or(ctx.Err(), s.checkScope(ctx, scope.parent))
		if scope.void == nil {
			scope.unclaimed, scope.void = s.listCloud(ctx, scope.parent)
		}
	}
	claims, err := s.readClaims(ctx)
	for _, scope := range scopes {
		scope.void = cmp.Or(scope.void, err, claims.doubtAbout(scope.parent), claims.missing(scope.parent))
		scope.unclaimed = slices.DeleteFunc(scope.unclaimed, func(r Resource) bool {
			return scope.void != nil || claims.cover(r) || r.Token == "" && !s.cfg.ReportUntagged
		})
		if scope.void != nil && scope.parent != nil {
			scope.void = fmt.Errorf("the scope of %s: %w", scope.key(), scope.void)
		}
	}
}

// listCloud returns each resource once, in the order of the IDs.
func (s *Scanner) listCloud(ctx context.Context, parent client.Object) (_ []Resource, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil { // A scan must not end the controller.
			err = fmt.Errorf("listing the cloud: panic: %v", cause)
		}
	}()
	listed, err := s.cfg.Scope.list(ctx, parent)
	if err != nil {
		return nil, fmt.Errorf("listing the cloud: %w", err)
	}
	resources := slices.SortedFunc(slices.Values(listed), func(a, b Resource) int { return strings.Compare(a.ID, b.ID) })
	if len(resources) > 0 && resources[0].ID == "" {
		return nil, errors.New("listing the cloud: a resource has no ID")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, r := range resources {
		resources[i].Retained = r.Retained || r.Token != "" && s.retained.Has(r.Token) || s.retained.Has(r.ID)
	}
	return slices.Compact(resources), nil
}

func named(resources []Resource) string {
	ids := make([]string, len(resources))
	for i, r := range resources {
		ids[i] = r.ID
	}
	return report.JoinFirst(ids, ", ")
}
