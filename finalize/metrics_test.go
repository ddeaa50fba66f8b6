package finalize_test

import (
	"context"
	"testing"
	"time"

	"k8s.io/client-go/tools/record"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/retry"
)

func TestMetricsAndEvents(t *testing.T) {
	const step = `100% "odd" {name}`
	k, events, failure := fakeKube(t), record.NewFakeRecorder(99), errOutage
	metric := func(name string, more ...string) float64 {
		labels := map[string]string{"kind": "Widget", "step": step}
		if more != nil {
			labels[more[0]] = more[1]
		}
		return testenv.Metric(t, "safedelete_"+name, labels)
	}
	finished := func() float64 {
		return testenv.Metric(t, "safedelete_deletion_duration_seconds", map[string]string{"kind": "Widget"})
	}
	counters := func() []float64 {
		return []float64{metric("step_failures_total", "class", "Transient"), metric("abandoned_total", "cause", "abandon"), finished()}
	}
	before := counters()

	cfg := config{Recorder: events, Client: &rejecting{k, errOutage}}
	f := build(k, cfg, finalize.Step{Name: step, Immediate: true, Delete: func(context.Context) error { return failure }})
	w := deleted(k, newWidget(k, "w", ours))
	for range 3 {
		f.Guard(t.Context(), w)
	}
	testenv.Equal(t, "failing", 1, metric("deletions_in_progress", "reason", "StepFailed"))
	failure = retry.Wait(0, "slow")
	for range 3 {
		f.Guard(t.Context(), w)
	}
	testenv.Equal(t, "held, waiting", []float64{1, 1}, []float64{metric("deletions_in_progress"), metric("deletions_in_progress", "reason", "Waiting")})
	testenv.Equal(t, "events", []string{
		`Warning StepFailed step "100% \"odd\" {name}": Transient (Down)`, `Normal Waiting step "100% \"odd\" {name}": slow`,
	}, recorded(events, ""))

	k.Annotate(w, abandon, step)
	for range 2 { // The release fails, and giving up is not counted again.
		requireHeld(t, f.Guard(t.Context(), w), "APIError")
	}
	cfg.Client.(*rejecting).err = nil
	requireReleased(t, f.Guard(t.Context(), w))
	testenv.Equal(t, "events of giving up", 1, len(recorded(events, "Abandoned")))
	testenv.Equal(t, "held", 0, metric("deletions_in_progress"))
	testenv.Equal(t, "failures, abandoned, finished", []float64{before[0] + 3, before[1] + 1, before[2] + 1}, counters())
}

func TestAnObjectThatStopsComingRoundIsForgotten(t *testing.T) {
	for step, tt := range map[string]struct {
		lastPass time.Duration
		want     float64
	}{"recent": {-20 * time.Minute, 1}, "long ago": {-31 * time.Minute, 0}} {
		k := fakeKube(t)
		build(k, config{}, returns(step, errOutage)).Guard(later(t, tt.lastPass), deleted(k, newWidget(k, "w", ours)))
		testenv.Equal(t, step, tt.want, testenv.Metric(t, "safedelete_deletions_in_progress", map[string]string{"step": step}))
	}
}
