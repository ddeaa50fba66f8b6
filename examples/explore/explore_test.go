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
			report, err := deletetest.Explore(t.Context(), c.Config)
			testenv.Must(t, err)
			testenv.Must(t, c.Judge(report))
		})
	}
}

func BenchmarkMachineSweep(b *testing.B) {
	schedules := 0
	for b.Loop() {
		report, err := deletetest.Explore(b.Context(), explore.Examples()[0].Config)
		testenv.Must(b, err)
		schedules += report.Schedules
	}
	b.ReportMetric(float64(schedules)/b.Elapsed().Seconds(), "schedules/s")
}
