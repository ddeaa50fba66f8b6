package explore_test

import (
	"testing"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/examples/explore"
	"github.com/safedelete/safedelete/internal/testenv"
)

func TestSweep(t *testing.T) {
	for _, c := range explore.All() {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			c.Config.Until = c.IsShownBy
			report, err := deletetest.Explore(t.Context(), c.Config)
			testenv.Must(t, err)
			testenv.Must(t, c.Judge(report))
		})
	}
}

func TestAnUnfinishedHarnessIsRefused(t *testing.T) {
	_, err := deletetest.Explore(t.Context(), explore.Unfinished())
	testenv.ErrorContains(t, err, "never finished provisioning", "no load balancers")
}

func BenchmarkMachineSweep(b *testing.B) {
	cfg, schedules := explore.Examples()[0].Config, 0
	for b.Loop() {
		report, err := deletetest.Explore(b.Context(), cfg)
		testenv.Must(b, err)
		schedules = report.Schedules
	}
	b.ReportMetric(float64(schedules), "schedules")
	b.ReportMetric(float64(schedules*b.N)/b.Elapsed().Seconds(), "schedules/s")
}
