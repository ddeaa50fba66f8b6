package leftover_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/leftover"
)

// run starts the Scanner in a manager, and returns that.
func (w *world) run(opts manager.Options) manager.Manager {
	w.T.Helper()
	opts.Scheme, opts.Metrics = scheme, metricsserver.Options{BindAddress: "0"}
	opts.Cache.DefaultNamespaces = map[string]cache.Config{w.Namespace: {}}
	mgr, err := manager.New(w.Config, opts)
	testenv.Must(w.T, err)
	cfg := w.config
	cfg.Manager, cfg.Client, cfg.Interval, cfg.CreateWindow = mgr, nil, 50*time.Millisecond, 50*time.Millisecond
	scanner, err := leftover.New(cfg)
	testenv.Must(w.T, err)
	testenv.Must(w.T, mgr.Add(scanner))
	w.Run(mgr)
	return mgr
}

func TestFindingsStandUntilTheyClear(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(w *world, token string){
		"deleted by hand": func(w *world, _ string) { w.cloud.remove("i-web") },
		"adopted": func(w *world, token string) {
			w.Add(&widget{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: "heir", Annotations: map[string]string{finalize.AnnotationToken: token}}})
		},
	} {
		t.Run(name+"/finding-clears", func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			web := w.provisioned("web")
			w.strip(web)
			w.run(manager.Options{})
			w.awaitMetric("unclaimed", 1)

			w.cloud.fail(errOutage)
			w.awaitScans("failed")
			w.awaitMetric("unclaimed", 1)
			w.Merge(w.cluster, `{"spec":{"paused":true}}`)
			w.awaitScans("paused")
			w.cloud.fail(nil)
			w.Merge(w.cluster, `{"spec":{"paused":false}}`)
			w.awaitScans("done")

			end(w, string(web.UID))
			w.awaitMetric("unclaimed", 0)
			testenv.Eventually(t, "one event", []string{"network: ResourcesLeftOver: no object claims i-web; the controller's log has the tokens"}, w.events)
		})
	}
}

func TestTheCacheIsNotAsked(t *testing.T) {
	t.Parallel()
	t.Run("failed-scan-reports-nothing/the cache is filtered", func(t *testing.T) {
		w := newWorld(t)
		w.provisioned("web")
		w.run(manager.Options{Cache: cache.Options{DefaultLabelSelector: labels.SelectorFromSet(labels.Set{"cached": "yes"})}})
		w.awaitScans("done")
		w.awaitMetric("unclaimed", 0)
	})
}

func TestOnlyTheLeaderScans(t *testing.T) {
	t.Parallel()
	leader, standby := newWorld(t), newWorld(t)
	election := manager.Options{LeaderElection: true, LeaderElectionID: "scans", LeaderElectionNamespace: leader.Namespace}
	<-leader.run(election).Elected()
	standby.run(election)
	leader.awaitScans("done")
	leader.awaitScans("done")
	testenv.Equal(t, "the scans of the standby", 0, testenv.Metric(t, "safedelete_leftover_scans_total", map[string]string{"scanner": standby.config.Name}))
}

func TestRetainedResources(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	web := w.provisioned("web")
	w.cloud.add(w.scope(), leftover.Resource{ID: "tagged-to-stay", Token: "gone", Retained: true})
	w.config.ReportUntagged = true
	w.MergeStatus(web, `{"id":"adopted"}`)
	w.cloud.add(w.scope(), leftover.Resource{ID: "adopted"})
	mgr := w.run(manager.Options{})
	w.awaitMetric("retained", 1)
	testenv.Must(t, mgr.GetCache().List(t.Context(), &widgets{}))
	w.awaitScans("done")

	w.Annotate(web, finalize.AnnotationDeletionPolicy, "retain")
	w.Remove(web)
	w.reconcile(web)
	w.awaitMetric("retained", 3)
	w.awaitMetric("unclaimed", 0)
}

func TestAwait(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*world){
		"until it is deleted":   func(w *world) { w.cloud.remove("lb-of-a-workload") },
		"until it is abandoned": func(w *world) { w.Annotate(w.parent, finalize.AnnotationAbandon, "workloads") },
	} {
		t.Run(name+"/parent-awaits-its-scope", func(t *testing.T) {
			t.Parallel()
			w, clock := newWorld(t), testenv.NewClock()
			scanner, err := leftover.New(w.config)
			testenv.Must(t, err)
			parents := w.guardParent(func(p *parent) []finalize.Step { return []finalize.Step{scanner.Await("workloads", p)} })
			pass := func() finalize.Outcome {
				clock.Sleep(time.Minute)
				return parents.Guard(clock.Context(t.Context()), testenv.Live(w.Kube, w.parent))
			}
			web := w.provisioned("web")
			w.cloud.add(w.scope(),
				leftover.Resource{ID: "network", Token: w.scope()},
				leftover.Resource{ID: "volume", Token: "gone", Retained: true},
				leftover.Resource{ID: "lb-of-a-workload"})
			w.Remove(w.parent)

			w.cloud.fail(errOutage)
			testenv.Equal(t, "the reason in an outage", finalize.ReasonStepFailed, pass().Reason())
			w.cloud.fail(nil)
			testenv.Equal(t, "the message", `step "workloads": no object claims lb-of-a-workload`, pass().Message())
			w.Annotate(web, finalize.AnnotationRecord, "corrupt")
			testenv.Contains(t, "the message while claims are in doubt", pass().Message(), "corrupt record may own lb-of-a-workload")
			end(w)
			testenv.Equal(t, "released", true, pass().Released())
		})
	}
}
