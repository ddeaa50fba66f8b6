package leftover

import (
	"context"
	"errors"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/object"
	"github.com/safedelete/safedelete/internal/sources"
)

// ReasonResourcesLeftOver is that of the Warning event on a parent.
const ReasonResourcesLeftOver = "ResourcesLeftOver"

var (
	resourcesMetric = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "safedelete_leftover_resources",
		Help: "Cloud resources that no object claims, by whether they are known to be retained.",
	}, []string{"scanner", "state"})
	scansMetric = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "safedelete_leftover_scans_total",
		Help: "Scans of one scope, by result: done, paused or failed.",
	}, []string{"scanner", "result"})
)

func init() { metrics.Registry.MustRegister(resourcesMetric, scansMetric) }

// NeedLeaderElection makes a manager run the Scanner only in the leader.
func (*Scanner) NeedLeaderElection() bool { return true }

// Start scans until ctx ends; mgr.Add(scanner) has the manager call it. Each finding is in the metric for as long as
// it stands, and leaves a log line and an event on its parent when it is new. A void scan changes no finding.
func (s *Scanner) Start(ctx context.Context) error {
	if err := s.watchRetained(ctx); err != nil {
		return err
	}
	defer resourcesMetric.DeletePartialMatch(prometheus.Labels{"scanner": s.cfg.Name})
	var standing findingsByScope
	wait.UntilWithContext(ctx, func(ctx context.Context) { standing = s.scanAndReport(ctx, standing) }, s.cfg.Interval)
	return nil
}

type findingsByScope map[client.ObjectKey]sets.Set[Resource]

// scanAndReport returns the findings that stand afterwards.
func (s *Scanner) scanAndReport(ctx context.Context, before findingsByScope) findingsByScope {
	scopes, err := s.scan(ctx)
	if ctx.Err() != nil {
		return before
	}
	if err != nil {
		s.countScan(ctx, err)
		return before
	}
	standing, counts := findingsByScope{}, map[bool]float64{}
	for _, scope := range scopes {
		key := scope.key()
		standing[key] = before[key]
		if scope.void == nil {
			standing[key] = sets.New(scope.unclaimed...)
			s.announce(ctx, scope.parent, slices.DeleteFunc(scope.unclaimed, before[key].Has))
		}
		for r := range standing[key] {
			counts[r.Retained]++
		}
	}
	resourcesMetric.WithLabelValues(s.cfg.Name, "unclaimed").Set(counts[false])
	resourcesMetric.WithLabelValues(s.cfg.Name, "retained").Set(counts[true])
	for _, scope := range scopes {
		s.countScan(ctx, scope.void)
	}
	return standing
}

func (s *Scanner) countScan(ctx context.Context, void error) {
	result := "done"
	if errors.Is(void, ErrPaused) {
		result = "paused"
		log.FromContext(ctx).Info("Not scanning for leftover resources", "scanner", s.cfg.Name, "cause", void.Error())
	} else if void != nil {
		result = "failed"
		log.FromContext(ctx).Error(void, "The scan for leftover resources failed", "scanner", s.cfg.Name)
	}
	scansMetric.WithLabelValues(s.cfg.Name, result).Inc()
}

func (s *Scanner) announce(ctx context.Context, parent client.Object, news []Resource) {
	for _, r := range news {
		log.FromContext(ctx).Info("No object claims a resource", "scanner", s.cfg.Name, "id", r.ID, "token", r.Token, "retained", r.Retained)
	}
	unmeant := slices.DeleteFunc(news, func(r Resource) bool { return r.Retained })
	if parent != nil && len(unmeant) > 0 {
		s.recorder.Event(parent, corev1.EventTypeWarning, ReasonResourcesLeftOver, "Scan", "no object claims "+named(unmeant)+"; the controller's log has the tokens")
	}
}

// watchRetained notes the claims of retained objects when they go, after which nothing else tells of them.
func (s *Scanner) watchRetained(ctx context.Context) error {
	if object.IsNil(s.cfg.Manager) {
		return nil
	}
	for _, owner := range s.cfg.Owners {
		note := handler.Funcs{DeleteFunc: func(_ context.Context, gone event.DeleteEvent, _ sources.Queue) { s.noteGone(owner, gone.Object) }}
		if err := source.Kind(s.cfg.Manager.GetCache(), owner.kind, note).Start(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scanner) noteGone(owner Owner, obj client.Object) {
	claims, _ := finalize.ClaimsOf(obj) // A corrupt record retains nothing.
	marks := slices.Concat(claims.Tokens, claims.IDs, owner.ids(obj))
	s.mu.Lock()
	defer s.mu.Unlock()
	if claims.Retained {
		s.retained.Insert(marks...)
	} else {
		s.retained.Delete(marks...) // The object may have taken retained resources back.
	}
}
