package deletetest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/internal/testenv"
)

const (
	narrowLeak   = "leak with no finalizer: w; after delete"
	neverRetried = "leak with no finalizer: w; after failed update Widget"
)

// protectsOnlyWhenItCreates has two bugs. Its finalizer comes after the server,
// and if that write fails, the ID is saved all the same and nothing tries again.
func protectsOnlyWhenItCreates(ctx context.Context, p widgetPass) error {
	if p.deleting() {
		return keepServer(ctx, p)
	}
	if p.widget.Status.ID != "" {
		return nil
	}
	if err := p.cloud.PutServer(p.widget.Name); err != nil {
		return err
	}
	_ = p.protect(ctx)
	return p.saveID(ctx, "id")
}

// forgetsItsDisk leaks in the clean run, and takes any failure to delete for success.
func forgetsItsDisk(ctx context.Context, p widgetPass) error {
	if p.deleting() {
		_ = p.cloud.DeleteServer(p.widget.Name)
		return p.release(ctx)
	}
	if err := keepServer(ctx, p); err != nil {
		return err
	}
	return p.cloud.PutServer("disk")
}

// keepsOneVolume leaves that on purpose, and the other if its delete fails.
func keepsOneVolume(ctx context.Context, p widgetPass) error {
	if p.deleting() {
		_ = p.cloud.DeleteServer("volume 2")
		return p.release(ctx)
	}
	if err := p.protect(ctx); err != nil {
		return err
	}
	return errors.Join(p.cloud.PutServer("volume 1"), p.cloud.PutServer("volume 2"))
}

func causes(violations []deletetest.Violation) (names []string) {
	for _, v := range violations {
		names = append(names, v.Cause)
	}
	return names
}

func TestCauses(t *testing.T) {
	for name, tt := range map[string]struct {
		pass           func(context.Context, widgetPass) error
		accept         []string
		want, accepted []string
	}{
		"a narrow leak hides no other": {pass: protectsOnlyWhenItCreates, want: []string{neverRetried, narrowLeak}},
		"one is accepted, as typed": {
			pass: protectsOnlyWhenItCreates, accept: []string{"  LEAK with no finalizer: w;  after delete\n"},
			want: []string{neverRetried}, accepted: []string{narrowLeak},
		},
		"a part of a name accepts nothing": {pass: protectsOnlyWhenItCreates, accept: []string{"leak"}, want: []string{neverRetried, narrowLeak}},
		"a failing clean run is not the end": {
			pass: forgetsItsDisk, want: []string{"leak: disk", "leak: w; after failed cloud: delete server in the deletion"},
		},
		"nor a second of the same sort": {
			pass: keepsOneVolume, accept: []string{"leak: volume *"},
			want: []string{"leak: another volume *; after failed cloud: delete server in the deletion"}, accepted: []string{"leak: volume *"},
		},
		"an accepted clean run hides no other": {
			pass: forgetsItsDisk, accept: []string{"leak: disk"},
			want: []string{"leak: w; after failed cloud: delete server in the deletion"}, accepted: []string{"leak: disk"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := skipping(byHand(noRequeue(tt.pass)), deletetest.Pause, deletetest.Move, deletetest.Interfere)
			cfg.Accept = tt.accept
			for seed := range uint64(3) {
				cfg.Seed, cfg.Combinations = seed, 50
				report := explore(t, cfg)
				testenv.Equal(t, "violations", tt.want, causes(report.Violations))
				testenv.Equal(t, "accepted", tt.accepted, causes(report.Accepted))
				for _, v := range report.Violations {
					replay := cfg
					replay.Replay = v.Replay
					testenv.Equal(t, "the cause of its replay", []string{v.Cause}, causes(explore(t, replay).Violations))
				}
			}
		})
	}
}

func TestAcceptingWhatEndsEveryRunIsAnError(t *testing.T) {
	cfg := before(func(context.Context, widgetPass) error { panic("oops") })
	cfg.Accept = causes(explore(t, cfg).Violations)
	_, err := deletetest.Explore(t.Context(), cfg)
	testenv.ErrorContains(t, err, `"panic: oops" ends every run`)
}

// output is a test that keeps what it is told.
type output struct {
	testing.TB
	failures, logs strings.Builder
}

func (o *output) Error(args ...any)               { fmt.Fprintln(&o.failures, args...) }
func (o *output) Logf(format string, args ...any) { fmt.Fprintf(&o.logs, format+"\n", args...) }

func TestRunSaysWhatItLetPassAndLeftOut(t *testing.T) {
	cfg := skipping(byHand(noRequeue(forgetsItsDisk)), deletetest.Pause, deletetest.Move)
	cfg.Accept = []string{"leak: disk", "a bug that has been fixed"}
	out := &output{TB: t}
	deletetest.Run(out, cfg)
	testenv.Contains(t, "the failures", out.failures.String(), `add to Accept: "leak: w; after failed cloud: delete server in the deletion"`)
	testenv.Equal(t, "an accepted cause fails", false, strings.Contains(out.failures.String(), `"leak: disk"`))
	testenv.Contains(t, "the log", out.logs.String(),
		`accepted "leak: disk"`, `did not occur: ["a bug that has been fixed"]`, "no place for the faults [vanish arrive-late edit]")
}

func TestAFailureBeginsWithATableOfMistakes(t *testing.T) {
	cfg := alsoTrying(byHand(noRequeue(protectsOnlyWhenItCreates)), deletetest.DeleteCRD)
	cfg.Skip = append(cfg.Skip, deletetest.Interfere)
	out := &output{TB: t}
	deletetest.Run(out, cfg)
	testenv.Equal(t, "the first lines", []string{
		"deletetest has found these, the most harmful first:",
		"PROBLEM                           WITH  AFTER",
		"deleted too much in an uninstall  w     delete-crd Widget",
		"leak with no finalizer            w     failed update Widget; delete",
	}, strings.Split(out.failures.String(), "\n")[:4])
	testenv.Contains(t, "the timeline", out.failures.String(), "reconcile Widget kit/w", "update Widget kit/w")
}

func TestAnAcceptListOutlivesOtherChanges(t *testing.T) {
	// It forgets its server if the delete fails, and its disk if that one does.
	careless := func(fixed bool) config {
		return byHand(noRequeue(func(ctx context.Context, p widgetPass) error {
			if !p.deleting() {
				if err := p.protect(ctx); err != nil {
					return err
				}
				return errors.Join(p.cloud.PutServer("w"), p.cloud.PutServer("disk"))
			}
			if err := p.cloud.DeleteServer("w"); err != nil && !fixed {
				return p.release(ctx)
			} else if err != nil {
				return err
			}
			_ = p.cloud.DeleteServer("disk")
			return p.release(ctx)
		}))
	}
	t.Run("when one of its mistakes is fixed", func(t *testing.T) {
		cfg := careless(true)
		cfg.Accept = causes(explore(t, careless(false)).Violations)
		report := explore(t, cfg)
		testenv.Equal(t, "violations, and accepted ones", []int{0, 1}, []int{len(report.Violations), len(report.Accepted)})
	})
	t.Run("when the seed changes", func(t *testing.T) {
		// It gives up on its server at the second failure of any call.
		failedBefore := map[*fakeCloud]bool{}
		cfg := byHand(noRequeue(func(ctx context.Context, p widgetPass) error {
			for _, name := range []string{"a", "b", "c", "d"} {
				if err := p.cloud.hook.Call(name, func() error { return nil }); err != nil && !failedBefore[p.cloud] {
					failedBefore[p.cloud] = true
					return err
				} else if err != nil && ctx.Err() == nil && p.deleting() {
					return p.release(ctx)
				}
			}
			return keepServer(ctx, p)
		}))
		cfg.Combinations = 150
		accept := causes(explore(t, cfg).Violations)
		for seed := range uint64(3) {
			cfg.Seed, cfg.Accept = seed+1, accept
			report := explore(t, cfg)
			testenv.Equal(t, "violations", nil, causes(report.Violations))
			testenv.Equal(t, "the seed shows other causes", true, len(report.Accepted) > 0 && !slices.Equal(accept, causes(report.Accepted)))
		}
	})
}
