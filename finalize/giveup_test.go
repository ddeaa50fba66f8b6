package finalize_test

import (
	"cmp"
	"context"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/record"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/internal/clock"
	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/retry"
)

const (
	policy  = "safedelete/deletion-policy"
	abandon = "safedelete/abandon"
)

// shifted is a clock that is off by a fixed amount.
type shifted time.Duration

func (s shifted) Now() time.Time    { return time.Now().Add(time.Duration(s)) }
func (shifted) Sleep(time.Duration) {}

func later(t testing.TB, by time.Duration) context.Context {
	return clock.With(t.Context(), shifted(by))
}

// recorded empties the recorder, and returns the events that contain part.
func recorded(r *record.FakeRecorder, part string) (events []string) {
	for len(r.Events) > 0 {
		if event := <-r.Events; strings.Contains(event, part) {
			events = append(events, event)
		}
	}
	return events
}

func TestGivingUp(t *testing.T) {
	noPlan := func(context.Context, *widget) ([]finalize.Step, error) { return nil, errNoSecret }
	says := func(value string) func(*widget) string { return func(*widget) string { return value } }
	for name, tt := range map[string]struct {
		cfg        config
		key, value string
		after      time.Duration
		bestEffort bool
		failure    error // Of the first step. Default: an outage.
		lastRuns   bool
		left       string // Or else:
		reason     string
		message    string
	}{
		"nothing said":          {after: 9000 * time.Hour, reason: "StepFailed"},
		"retain":                {key: policy, value: " Retain\n", left: "Load Balancer (retain), disk (retain)"},
		"retain by field":       {cfg: config{DeletionPolicy: says("RETAIN")}, key: policy, value: "delete", left: "Load Balancer (retain), disk (retain)"},
		"retain with no plan":   {cfg: config{Plan: noPlan}, key: policy, value: "retain", left: "all (retain)"},
		"delete":                {key: policy, value: "Delete", reason: "StepFailed"},
		"misspelt policy":       {key: policy, value: "retian", reason: "InvalidValue", message: `is "retian": want "retain", "delete" or "destroy"`},
		"empty policy":          {key: policy, reason: "InvalidValue"},
		"misspelt field":        {cfg: config{DeletionPolicy: says("keep")}, reason: "InvalidValue", message: `"keep"`},
		"a typo beats deadline": {cfg: config{Deadline: time.Hour}, after: 2 * time.Hour, key: policy, value: "x", reason: "InvalidValue"},
		"abandon one":           {key: abandon, value: " load BALANCER ,", lastRuns: true, left: "Load Balancer (abandon)"},
		"abandon a wait":        {key: abandon, value: "load balancer", failure: retry.Wait(0, "slow"), lastRuns: true, left: "Load Balancer (abandon)"},
		"abandon another":       {key: abandon, value: "disk", reason: "StepFailed"},
		"abandon all":           {key: abandon, value: "ALL", lastRuns: true, left: "Load Balancer (abandon)"},
		"abandon all, no plan":  {cfg: config{Plan: noPlan}, key: abandon, value: "all", left: "all (abandon)"},
		"abandon one, no plan":  {cfg: config{Plan: noPlan}, key: abandon, value: "disk", reason: "PlanFailed"},
		"abandon no such step":  {key: abandon, value: "true", reason: "InvalidValue", message: `names "true": want "all" or one of ["load balancer" "disk"]`},
		"abandon nothing":       {key: abandon, value: " , ", reason: "InvalidValue"},
		"before the deadline":   {cfg: config{Deadline: time.Hour}, after: 50 * time.Minute, reason: "StepFailed"},
		"after the deadline":    {cfg: config{Deadline: time.Hour}, after: time.Hour, lastRuns: true, left: "Load Balancer (deadline)"},
		"paused after it":       {cfg: config{Deadline: time.Hour}, after: time.Hour, key: paused, reason: "Paused"},
		"best effort":           {bestEffort: true, lastRuns: true, left: "Load Balancer (best-effort)"},
		"best effort waits":     {bestEffort: true, failure: retry.Wait(0, "slow"), reason: "Waiting"},
	} {
		t.Run(name, func(t *testing.T) {
			k, events, lastRan := fakeKube(t), record.NewFakeRecorder(9), false
			w := newWidget(k, "w", ours)
			if tt.key != "" {
				k.Annotate(w, tt.key, tt.value)
			}
			first := returns("Load Balancer", cmp.Or(tt.failure, errOutage))
			first.BestEffort, tt.cfg.Recorder = tt.bestEffort, events
			out := build(k, tt.cfg, first, does("disk", func() { lastRan = true })).Guard(later(t, tt.after), deleted(k, w))

			var want []string
			if tt.left == "" {
				requireHeld(t, out, tt.reason, tt.message)
			} else {
				requireReleased(t, out)
				want = []string{"Warning ResourcesAbandoned left behind: " + tt.left}
			}
			testenv.Equal(t, "events", want, recorded(events, "Abandoned"))
			testenv.Equal(t, "the last step ran", tt.lastRuns, lastRan)
		})
	}
}

func TestGivingUpNeedsNoRecorder(t *testing.T) {
	k := fakeKube(t)
	step := returns("unrecorded", errOutage)
	step.BestEffort = true
	abandoned := func() float64 {
		return testenv.Metric(t, "safedelete_abandoned_total", map[string]string{"step": step.Name})
	}
	before := abandoned()
	requireReleased(t, build(k, config{Deadline: time.Hour}, step).Guard(t.Context(), deleted(k, newWidget(k, "w", ours))))
	testenv.Equal(t, "the metric", before+1, abandoned())
}

func TestAShutdownIsNoReasonToGiveUp(t *testing.T) {
	k, events := fakeKube(t), record.NewFakeRecorder(9)
	ctx, cancel := context.WithCancel(t.Context())
	step := does("server", cancel)
	step.BestEffort = true
	requireHeld(t, build(k, config{Recorder: events}, step).Guard(ctx, deleted(k, newWidget(k, "w", ours))), "StepFailed")
	testenv.Equal(t, "events", nil, recorded(events, "Abandoned"))
}

func TestOrdersOnAParent(t *testing.T) {
	for name, tt := range map[string]struct {
		key, value, reason string
		did, left          []string
	}{
		"retain covers members": {policy, "retain", "DeletionCompleted", []string{"write a", "write p"}, []string{"cloud (retain)", "cloud (retain)"}},
		"so does abandon all":   {abandon, "all", "DeletionCompleted", []string{"clean a", "clean shared", "write a", "write p"}, []string{"cloud (abandon)"}},
		"a name does not":       {abandon, "cloud", "StepFailed", []string{"clean a"}, nil},
		"a typo protects them":  {policy, "retian", "InvalidValue", nil, nil},
		"an unknown step":       {abandon, "nope", "InvalidValue", nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFamily(fakeKube(t), serial)
			f.provisioned("a")
			f.during = failing("a")
			f.Annotate(f.parent, tt.key, tt.value)
			testenv.Equal(t, "the reason", tt.reason, f.teardown().Reason())
			f.did(tt.did...)
			var left []string
			for _, event := range recorded(f.events, "Abandoned") {
				left = append(left, strings.TrimPrefix(event, "Warning ResourcesAbandoned left behind: "))
			}
			testenv.Equal(t, "left", tt.left, left)
		})
	}
}
