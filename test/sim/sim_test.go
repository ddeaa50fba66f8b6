// Lifecycles seed the global source of math/rand.
//go:debug randseednop=0

package sim_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/safedelete/safedelete/test/sim"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

func TestASeedRepeats(t *testing.T) {
	for seed := range uint64(60) {
		l := sim.Generate(seed)
		if diff := cmp.Diff(l.Run(t).Timeline(), l.Run(t).Timeline()); diff != "" {
			t.Errorf("%s (-first +second):\n%s", l.Command(), diff)
		}
	}
}

func TestRareLifecycles(t *testing.T) {
	for name, tt := range map[string]struct {
		seed   uint64
		traits string
	}{
		"a replace wipes a member's finalizer during a teardown": {1009174, "around,siblings,label-link,orphan-plan,creates-by-hand,account,save-by-update,same-pass,several-objects,replace,add-to-spec,retain,delete-parent"},
		"a twin is deleted before the recorded resource shows":   {1008574, "siblings,cluster,declared-steps,workers,several-objects,retried-creates,lagging-reads,retain,delete-cluster"},
		"members fail by turns in their last looks":              {1010094, "around,existing-method,siblings,patch-helper,own-condition,rebuilt-conditions,several-objects,rate-limit,delete-parent"},
		"the shared steps use up the burst before each plan":     {1010490, "siblings,shared-keys,cluster,plan-from-listing,several-objects,rate-limit,delete-cluster"},
		"a retained parent loses its finalizer":                  {4002395, "siblings,pause,replace,retain,delete-parent"},
		"the reply that begins an operation is lost":             {4008204, "plan-from-status,operations,several-objects,slow-creates,lost-replies"},
		"a look fails after a create whose retry was refused":    {5103921, "declared-steps,refused-retries,errors"},
		"a copy is held after the last member has left":          {1004719, "siblings,hold,copy,missing-secret"},
		"a member of another account is given up on":             {1011131, "siblings,creates-by-hand,account,several-objects,other-account,delete-parent"},
	} {
		t.Run(name, func(t *testing.T) {
			traits, err := trait.Parse(tt.traits)
			if err != nil {
				t.Fatal(err)
			}
			if l := (sim.Lifecycle{Seed: tt.seed, Traits: traits}); l.Run(t).Violation != nil {
				t.Error(l.Explain(t))
			}
		})
	}
}
