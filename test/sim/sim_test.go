// Lifecycles seed the global source of math/rand.
//go:debug randseednop=0

package sim_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/safedelete/safedelete/test/sim"
)

func TestASeedRepeats(t *testing.T) {
	for seed := range uint64(60) {
		l := sim.Generate(seed)
		if diff := cmp.Diff(l.Run(t).Timeline(), l.Run(t).Timeline()); diff != "" {
			t.Errorf("%s (-first +second):\n%s", l.Command(), diff)
		}
	}
}
