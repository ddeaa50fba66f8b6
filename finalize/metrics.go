package finalize

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// No label names an object, so the number of series is bounded by the code.
var (
	duration = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "safedelete_deletion_duration_seconds",
		Help:    "Time from the deletion timestamp to the removal of the finalizer.",
		Buckets: []float64{1, 5, 15, 60, 300, 900, 3600, 6 * 3600, 24 * 3600},
	}, []string{"kind"})
	stepFailures = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "safedelete_step_failures_total",
		Help: "Failed attempts at cleanup steps, by class of error.",
	}, []string{"kind", "step", "class"})
	abandoned = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "safedelete_abandoned_total",
		Help: "Cleanup steps that were given up, whose resources may be left behind.",
	}, []string{"kind", "step", "cause"})
	inProgress = prometheus.NewDesc("safedelete_deletions_in_progress",
		"Deletions that a finalizer is holding.", []string{"kind", "step", "reason"}, nil)
	oldestAge = prometheus.NewDesc("safedelete_oldest_deletion_age_seconds",
		"Age of the oldest deletion that a finalizer is holding.", []string{"kind", "step", "reason"}, nil)

	deletions = &tracker{held: map[trackerKey]*tracked{}}
)

func init() { metrics.Registry.MustRegister(duration, stepFailures, abandoned, deletions) }

// Describe implements prometheus.Collector.
func (t *tracker) Describe(out chan<- *prometheus.Desc) {
	out <- inProgress
	out <- oldestAge
}

// Collect implements prometheus.Collector. Ages are those at the time of the scrape.
func (t *tracker) Collect(out chan<- prometheus.Metric) {
	now := time.Now()
	counts, ages := map[[3]string]float64{}, map[[3]string]float64{}
	t.mu.Lock()
	t.sweep(now)
	for key, d := range t.held {
		if d.reason != "" {
			labels := [3]string{key.kind.Kind, d.step, d.reason}
			counts[labels]++
			ages[labels] = max(ages[labels], now.Sub(d.since).Seconds())
		}
	}
	t.mu.Unlock()
	for labels, count := range counts {
		out <- prometheus.MustNewConstMetric(inProgress, prometheus.GaugeValue, count, labels[:]...)
		out <- prometheus.MustNewConstMetric(oldestAge, prometheus.GaugeValue, ages[labels], labels[:]...)
	}
}
