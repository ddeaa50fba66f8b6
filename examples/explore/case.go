package explore

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/safedelete/safedelete/deletetest"
	"github.com/safedelete/safedelete/examples/memcloud"
)

// Case is a controller, and what an exploration of it must find.
type Case struct {
	Name   string
	Config deletetest.Config[*memcloud.Cloud]
	// Want is the problem that must be found, or empty if none may be.
	Want deletetest.Problem
	// By is a part of the shortest schedule that shows it.
	By string
}

// Unfinished returns a harness whose controller fails on every pass, which an exploration must refuse.
func Unfinished() deletetest.Config[*memcloud.Cloud] { return carefulConfig(neverFinishes, 1) }

// IsShownBy reports whether a violation is the one that must be found.
func (c Case) IsShownBy(v deletetest.Violation) bool {
	return v.Problem == c.Want && strings.Contains(v.Replay, c.By)
}

// Judge returns an error if the report is not what the case calls for.
func (c Case) Judge(report deletetest.Report) error {
	var errs []error
	for _, v := range report.Violations {
		if c.IsShownBy(v) {
			return nil
		}
		errs = append(errs, errors.New(v.String()))
	}
	if c.Want != "" {
		errs = append(errs, fmt.Errorf("found no %q by %q", c.Want, c.By))
	}
	return errors.Join(errs...)
}

// All returns the examples, and then the hand-written reconcilers.
func All() []Case { return slices.Concat(Examples(), Bugs(), SubtleBugs()) }
