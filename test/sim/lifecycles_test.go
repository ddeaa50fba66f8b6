package sim_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/safedelete/safedelete/internal/testenv"
	"github.com/safedelete/safedelete/test/sim"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// `make sim` sets these.
var (
	lifecycles = flag.Uint64("lifecycles", 600, "how many lifecycles to run; of a single one, the whole timeline is printed")
	seed       = flag.Uint64("seed", 0, "the first seed")
	traits     = flag.String("traits", "", "the traits of a single lifecycle, if they are not the seed's own")
	reportTo   = flag.String("report", "", "run in this process, and write the report to this file")
)

func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(1) // A lifecycle runs one goroutine at a time.
	debug.SetGCPercent(800)
	os.Exit(m.Run())
}

func TestLifecycles(t *testing.T) {
	switch {
	case *reportTo != "":
		runShare(t)
	case *lifecycles == 1:
		runOne(t)
	default:
		runAll(t)
	}
}

func runOne(t *testing.T) {
	l := sim.Generate(*seed)
	if *traits != "" {
		var err error
		l.Traits, err = trait.Parse(*traits)
		testenv.Must(t, err)
	}
	out := l.Run(t)
	t.Logf("%v\n%s", l.Traits, strings.Join(out.Timeline(), "\n"))
	if out.Violation != nil {
		t.Errorf("%s: %s", out.Symptom(), out.Violation.Detail)
	}
}

// runAll shares the seeds among one process for each core.
func runAll(t *testing.T) {
	began, shares, dir := time.Now(), uint64(runtime.NumCPU()), t.TempDir()
	reports := make([]sim.Report, shares)
	var processes errgroup.Group
	for i := range shares {
		first, next := *lifecycles*i/shares, *lifecycles*(i+1)/shares
		processes.Go(func() error {
			return startShare(t, *seed+first, next-first, filepath.Join(dir, fmt.Sprint(i)), &reports[i])
		})
	}
	testenv.Must(t, processes.Wait())

	total := sim.NewReport()
	for i := range reports {
		total.Add(&reports[i])
	}
	t.Logf("from seed %d, in %v: %v", *seed, time.Since(began).Round(time.Second), total)
	for _, kind := range slices.Sorted(maps.Keys(total.Explained)) {
		t.Error(total.Explained[kind])
	}
	for _, unused := range slices.DeleteFunc(trait.All(), func(t trait.Trait) bool { return total.Exercised[t] > 0 }) {
		if total.Chosen[unused] >= 20 {
			t.Errorf("%s was chosen %d times, and never took effect", unused, total.Chosen[unused])
		}
	}
}

func startShare(t *testing.T, first, count uint64, file string, report *sim.Report) error {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestLifecycles$",
		fmt.Sprint("-seed=", first), fmt.Sprint("-lifecycles=", count), "-report="+file)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, report)
}

// hangsAfter leaves time to shrink a failure. A lifecycle takes milliseconds.
const hangsAfter = 2 * time.Minute

func runShare(t *testing.T) {
	report := sim.NewReport()
	defer func() { t.Log("the last seed was", *seed+uint64(report.Lifecycles)) }() // For a panic.
	for i := range *lifecycles {
		// A loop that never waits stops virtual time, so no rule of the oracle would end it.
		watchdog := time.AfterFunc(hangsAfter, func() {
			debug.SetTraceback("all")
			panic(fmt.Sprint("the lifecycle does not end: make sim SEED=", *seed+i))
		})
		report.Run(t, *seed+i)
		watchdog.Stop()
	}
	data, err := json.Marshal(report)
	testenv.Must(t, err)
	testenv.Must(t, os.WriteFile(*reportTo, data, 0o600))
}
