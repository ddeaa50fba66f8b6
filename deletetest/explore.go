package deletetest

import (
	"cmp"
	"context"
	"fmt"
	"testing"
)

// Run explores, and fails the test for each problem found.
func Run[C any](t testing.TB, cfg Config[C]) {
	t.Helper()
	report, err := Explore(t.Context(), cfg)
	if len(report.Violations) > 0 {
		t.Error("deletetest has found these, the most harmful first:\n" + report.Summary())
	}
	for _, v := range report.Violations {
		t.Error(v)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("deletetest: %d schedules, %d problems", report.Schedules, len(report.Violations))
	for _, v := range report.Accepted {
		t.Logf("deletetest: accepted %q", v.Cause)
	}
	if len(report.NotSeen) > 0 && cfg.Replay == "" {
		t.Logf("deletetest: these causes in Accept did not occur: %q", report.NotSeen)
	}
	if len(report.NotTried) > 0 {
		t.Logf("deletetest: this Config has no place for the faults %v", report.NotTried)
	}
}

// Explore is [Run] for callers that want the report. An error means that the
// exploration could not be finished, as with a bad Config or a pass that hangs.
func Explore[C any](ctx context.Context, cfg Config[C]) (Report, error) {
	s, err := newSetup(ctx, cfg)
	if err != nil {
		return Report{}, fmt.Errorf("deletetest: %w", err)
	}
	e := newExplorer(s, cfg.Until)
	if cfg.Replay != "" {
		err = e.replay(ctx, cfg.Replay)
	} else {
		err = e.explore(ctx, cmp.Or(cfg.Combinations, 200), cfg.Seed)
	}
	if err != nil {
		return e.report(), fmt.Errorf("deletetest: %w", err)
	}
	return e.report(), nil
}
