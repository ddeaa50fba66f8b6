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
	"strings"
	"time"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/examples/explore"
)

func main() {
	seed := flag.Uint64("seed", 0, "chooses the combinations of faults")
	combinations := flag.Int("combinations", 0, "how many combinations to run (default: each controller's own)")
	flag.Parse()

	const row = "%-40s %9v %10v %8v  %s\n"
	fmt.Printf(row, "CONTROLLER", "SCHEDULES", "VIOLATIONS", "SECONDS", "FOUND")
	status := 0
	for _, c := range append(explore.Examples(), explore.Bugs()...) {
		c.Config.Seed, c.Config.Combinations = *seed, cmp.Or(*combinations, c.Config.Combinations)
		start := time.Now()
		report, err := deletetest.Explore(context.Background(), c.Config)
		var found []string
		for _, v := range report.Violations {
			found = append(found, fmt.Sprintf("\n      %s (%s)", v.Cause, v.Replay))
		}
		fmt.Printf(row, c.Name, report.Schedules, len(found), fmt.Sprintf("%.1f", time.Since(start).Seconds()), strings.Join(found, ", "))
		if err = errors.Join(err, c.Judge(report)); err != nil {
			fmt.Printf("\nUNEXPECTED: %v\n\n", err)
			status = 1
		}
	}
	os.Exit(status)
}
