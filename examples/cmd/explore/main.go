// Command explore prints what deletetest finds in the examples and in
// reconcilers with known bugs. It fails unless that is what it should find.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/examples/explore"
	"github.com/safedelete/safedelete/examples/memcloud"
)

const row = "%-52s %9v %10v %8v\n"

func main() {
	seed := flag.Uint64("seed", 0, "chooses the combinations of faults")
	combinations := flag.Int("combinations", 0, "how many combinations to run (default: each controller's own)")
	only := flag.String("only", "", "run just the controllers whose name has this text")
	flag.Parse()

	cases := slices.DeleteFunc(explore.All(), func(c explore.Case) bool {
		return !strings.Contains(c.Name, strings.ToLower(strings.TrimSpace(*only)))
	})
	if len(cases) == 0 {
		fmt.Fprintf(os.Stderr, "no controller's name has %q\n", *only)
		os.Exit(2)
	}
	fmt.Printf(row, "CONTROLLER", "SCHEDULES", "VIOLATIONS", "SECONDS")
	status := 0
	for _, c := range cases {
		c.Config.Seed, c.Config.Combinations = *seed, cmp.Or(*combinations, c.Config.Combinations)
		if err := run(c); err != nil {
			fmt.Printf("\nUNEXPECTED: %v\n\n", err)
			status = 1
		}
	}
	if *only == "" && !isRefused(explore.Unfinished()) {
		status = 1
	}
	os.Exit(status)
}

func isRefused(cfg deletetest.Config[*memcloud.Cloud]) bool {
	report, err := deletetest.Explore(context.Background(), cfg)
	fmt.Printf(row, "bug: provisioning never finishes", report.Schedules, len(report.Violations), "")
	if err == nil {
		fmt.Print("\nUNEXPECTED: it was not refused\n\n")
		return false
	}
	reason, _, _ := strings.Cut(err.Error(), "\n")
	fmt.Println("    " + reason)
	return true
}

func run(c explore.Case) error {
	start := time.Now()
	report, err := deletetest.Explore(context.Background(), c.Config)
	fmt.Printf(row, c.Name, report.Schedules, len(report.Violations), fmt.Sprintf("%.1f", time.Since(start).Seconds()))
	for _, v := range report.Violations {
		fmt.Println("    " + v.Cause)
	}
	return errors.Join(err, c.Judge(report))
}
