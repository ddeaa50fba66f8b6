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
		"a replace wipes a member's finalizer during a teardown":            {1009174, "around,siblings,label-link,orphan-plan,creates-by-hand,account,save-by-update,same-pass,several-objects,replace,add-to-spec,retain,delete-parent"},
		"a twin is deleted before the recorded resource shows":              {1008574, "siblings,cluster,declared-steps,workers,several-objects,retried-creates,lagging-reads,retain,delete-cluster"},
		"members fail by turns in their last looks":                         {1010094, "around,existing-method,siblings,patch-helper,own-condition,rebuilt-conditions,several-objects,rate-limit,delete-parent"},
		"the shared steps use up the burst before each plan":                {1010490, "siblings,shared-keys,cluster,plan-from-listing,several-objects,rate-limit,delete-cluster"},
		"a retained parent loses its finalizer":                             {4002395, "siblings,pause,replace,retain,delete-parent"},
		"the reply that begins an operation is lost":                        {4008204, "plan-from-status,operations,several-objects,slow-creates,lost-replies"},
		"a look fails after a create whose retry was refused":               {5103921, "declared-steps,refused-retries,errors"},
		"only the watch sees a parent's retain before its finalizer goes":   {6031910, "siblings,cluster,slow-deletes,replace,retain,delete-parent"},
		"the process restarts after a retained parent was stripped":         {6005894, "siblings,restart,retain,forced-removal,delete-parent"},
		"a parent whose retain has vanished is stripped":                    {6089831, "siblings,retain,retain-stripped,forced-removal,delete-parent"},
		"a retained parent goes in the middle of a member's pass":           {6072787, "siblings,orphan-plan,replace,retain,delete-parent"},
		"a retained member's link is mistyped":                              {6088800, "siblings,label-link,several-objects,slow-deletes,mistyped-parent,retain"},
		"a retained member has a stale owner reference":                     {6066131, "siblings,several-objects,restore,restored-with-old-owners"},
		"the account changes after a refused retry":                         {6007928, "hold,account,refused-retries,other-account"},
		"a refused create has made two resources":                           {6011864, "declared-steps,retried-creates,refused-retries,lagging-reads"},
		"an object moves during its create":                                 {6091088, "cluster,slow-creates,retried-creates,move"},
		"the sibling that must be told of a retain is paused":               {6057076, "siblings,orphan-plan,several-objects,pause,retain,forced-removal,delete-parent"},
		"a last member's own plan uses up the burst":                        {6050564, "siblings,shared-keys,no-observe,immediate,workers,several-objects,many-volumes,slow-creates,rate-limit,recreate"},
		"the shared steps use up the burst before each last look":           {6032866, "siblings,cluster,no-observe,immediate,drain,no-conditions,several-objects,rate-limit,delete-namespace"},
		"the parent of a restored member goes too":                          {7019283, "siblings,several-objects,restore,restored-with-old-owners,replace,abandon,delete-crd"},
		"an Ensure needs more calls than the burst":                         {7049243, "around,existing-method,plan-from-status,patch-helper,several-objects,many-volumes,rate-limit"},
		"a retained member is restored before its parent":                   {7083419, "siblings,label-link,same-pass,several-objects,slow-creates,restore,members-first,retain"},
		"a replace wipes the record that names a Secret":                    {7075767, "hold,hold-finds,cluster,strangers,replace,replace-drops-owners,missing-secret,delete-cluster"},
		"a teardown gives up on steps whose resources stay":                 {7086422, "siblings,denied,api-errors,abandon,delete-parent"},
		"the first status starts a pass on a stale cache":                   {7096937, "plan-from-status,creates-by-hand,lagging-reads"},
		"a lagging watch takes a release for a replace":                     {7103288, "siblings,label-link,hold,hold-finds,strangers,stale-cache,replace,missing-secret,delete-parent"},
		"heartbeats wake objects whose creates are throttled":               {11617, "workers,several-objects,many-volumes,rate-limit,heartbeat"},
		"a repeated call hangs":                                             {8072792, "siblings,cluster,workers,several-objects,rate-limit,hangs"},
		"objects that meet a stranger's resource use up the quota":          {8043326, "around,existing-method,plan-from-listing,finds-by-name,several-objects,many-volumes,strangers,rate-limit"},
		"a status follows a late finalizer":                                 {8049088, "around,cluster,plan-from-status,creates-by-hand,save-by-update,late-finalizer,lagging-reads"},
		"a heartbeat reopens a member whose last look is old":               {9015755, "siblings,shared-keys,declared-steps,slow-deletes,comes-back,heartbeat,delete-parent"},
		"the process dies just after a retained parent was stripped":        {9017946, "siblings,slow-creates,restart,retain,forced-removal,foreign-finalizer,delete-parent"},
		"a parent with no teardown controller is retained and replaced":     {9013806, "siblings,teardown-first,several-objects,slow-deletes,replace,retain,delete-parent"},
		"a member is replaced just after its release under a retain":        {9123865, "siblings,label-link,slow-deletes,restart,replace,retain,delete-parent"},
		"a member's last look ends in the pass of the shared steps":         {10072420, "siblings,cluster,declared-steps,many-volumes,attachment,comes-back,hangs,delete-cluster"},
		"a resource comes back while a last member's shared steps wait":     {281, "siblings,declared-steps,slow-deletes,comes-back"},
		"a wiped parent is retained just before it goes":                    {11086976, "siblings,cluster,generation-filter,replace,retain,missing-secret,delete-namespace"},
		"a retained orphan hands over to one that is leaving":               {11035418, "siblings,orphan-plan,cluster,workers,several-objects,retain,forced-removal,delete-cluster"},
		"a retained member's link is mistyped, and its parent is gone":      {13032800, "siblings,label-link,orphan-plan,several-objects,mistyped-parent,retain,forced-removal,delete-parent"},
		"a released member is replaced beside a retained one":               {13013423, "siblings,orphan-plan,declared-steps,several-objects,replace,retain,delete-parent"},
		"members are refused and fail by turns":                             {13033015, "around,existing-method,siblings,patch-helper,own-condition,rebuilt-conditions,several-objects,rate-limit,delete-parent"},
		"a replace wipes a member's record in its release under a retain":   {20093848, "siblings,shared-keys,hold,same-pass,no-conditions,several-objects,rate-limit,replace,replace-drops-owners,retain,scans-installation,delete-parent"},
		"a replace hides a retained member from a teardown's list":          {20112282, "siblings,cluster,replace,replace-drops-owners,retain,delete-parent"},
		"a last member waits for the lock of a teardown that hangs":         {20193066, "siblings,plan-from-spec,shared-scope,creates-by-hand,no-conditions,generation-filter,workers,several-objects,slow-deletes,lagging-reads,dependencies,hangs,replace,abandon,delete-parent"},
		"a look at the CRDs fails before the cache shows a begun cleanup":   {17021951, "siblings,hold,save-by-update,throttling,stale-cache,api-errors,scans-installation,delete-parent"},
		"a heartbeat makes the function's own save conflict for good":       {17085940, "around,siblings,plan-from-status,save-by-update,own-condition,no-conditions,many-volumes,strangers,heartbeat,delete-parent"},
		"only the watch sees the record of a restored object":               {17017403, "around,hold,hold-finds,generation-filter,stale-cache,restore,replace"},
		"a retained parent is stripped while its member is paused":          {18056826, "siblings,slow-deletes,restart,pause,retain,forced-removal,delete-parent"},
		"a twin takes the entry before the recorded resource shows":         {19079203, "declared-steps,finds-by-name,no-conditions,retried-creates,lagging-reads,strangers"},
		"a Secret is restored before the parent that alone uses it":         {19042153, "siblings,hold,hold-finds,account,restore,restored-with-old-owners,delete-namespace"},
		"a new member leaves beside restored ones that are held":            {21055389, "siblings,several-objects,restore,restored-with-old-owners"},
		"a replace wipes the finalizer just before a move leaves it behind": {22023797, "cluster,move,left-behind,replace"},
		"a retained orphan comes back under another account":                {22077353, "siblings,label-link,account,mistyped-parent,retain,retain-stripped,other-account"},
		"a resource comes back while a changing object waits":               {22099639, "around,siblings,shared-keys,cluster,plan-from-listing,shared-scope,no-observe,id-lists,creates-by-hand,own-condition,no-watch,workers,several-objects,lagging-reads,comes-back,rate-limit,api-errors,drop-from-spec,change-key,scans-installation,scans-by-parent,foreground"},
		"a Secret waits for a wiped parent whose Cluster is paused":         {23052093, "siblings,hold,hold-finds,cluster,cluster-pause,replace,missing-secret"},
		"a replace wipes the record that names a Secret before its backup":  {24106321, "around,hold,hold-finds,generation-filter,replace,delete-namespace"},
		"a replace wipes the record that names a Secret just after a move":  {24004913, "hold,hold-finds,cluster,stale-cache,move,replace,missing-secret"},
		"a released parent is replaced, and the process restarts":           {24207204, "siblings,hold,restart,replace,missing-secret"},
		"the looks beside a throttled create use up the quota":              {25010275, "around,existing-method,several-objects,many-volumes,dependencies,rate-limit,denied,heartbeat"},
		"a last member's own plan takes the turn of its shared steps":       {25044427, "around,existing-method,siblings,shared-keys,hold,hold-finds,plan-from-status,creates-by-hand,same-pass,clears-ids,no-conditions,several-objects,many-volumes,slow-deletes,lost-replies,attachment,rate-limit,missing-parameter,change-key"},
		"the account returns just after the look for an untagged resource":  {24403987, "cluster,declared-steps,finds-by-name,untagged,operations,account,stock-rate-limiter,several-objects,slow-creates,strangers,cluster-pause,other-account"},
		"creates by hand use up the quota of a loop by hand":                {24404658, "around,existing-method,creates-by-hand,several-objects,many-volumes,rate-limit,heartbeat"},
		"a copy is held after the last member has left":                     {1004719, "siblings,hold,copy,missing-secret"},
		"a member of another account is given up on":                        {1011131, "siblings,creates-by-hand,account,several-objects,other-account,delete-parent"},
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
