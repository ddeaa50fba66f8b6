// Lifecycles seed the global source of math/rand.
//go:debug randseednop=0

package sim_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/safedelete/safedelete/test/sim"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

func TestKnownFailuresStillFail(t *testing.T) {
	for _, k := range sim.KnownFailures {
		t.Run(fmt.Sprint(k.Seed, "_", k.Name, "_fails"), func(t *testing.T) {
			traits, err := trait.Parse(k.Shrunk)
			if err != nil {
				t.Fatal(err)
			}
			l := sim.Lifecycle{Seed: k.Seed, Traits: traits}
			if !sim.Generate(k.Seed).Traits.HasAll(traits.List()...) {
				t.Errorf("the seed does not generate %v", traits)
			}
			if got := l.Run(t).Symptom(); !k.Covers(l, got) {
				t.Errorf("the symptom is %q, and none of %q: if the fault is fixed, take it off the list", got, k.Symptoms)
			}
		})
	}
}

func TestASeedRepeats(t *testing.T) {
	for seed := range uint64(60) {
		l := sim.Generate(seed)
		if diff := cmp.Diff(l.Run(t).Timeline(), l.Run(t).Timeline()); diff != "" {
			t.Errorf("%s (-first +second):\n%s", l.Command(), diff)
		}
	}
}
