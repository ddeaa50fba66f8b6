package oracle

import (
	"time"

	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
)

// Rule 5. A poll every five seconds that looks three times, and is refused once before each, makes 72 calls.
const (
	// sameCallsPerMinute bounds how often the cleanup of one object makes one call.
	sameCallsPerMinute = 90
	writesPerMinute    = 70
)

// rates counts within the current minute.
type rates struct {
	minute time.Time
	counts map[string]int
}

func (r *rates) add(what string) int {
	if minute := time.Now().Truncate(time.Minute); !minute.Equal(r.minute) {
		*r = rates{minute: minute, counts: map[string]int{}}
	}
	r.counts[what]++
	return r.counts[what]
}

// Called implements cloud.Witness. How often a provider provisions is its own affair.
func (o *Oracle) Called(caller *cloud.Caller, call string) {
	if caller.CleansUp {
		w := o.instances[caller.Object].owner
		w.planned, w.lastCalled = caller.Connected, time.Now()
	}
	if caller.CleansUp && o.rates.add(string(caller.Object)+call) > sameCallsPerMinute {
		o.report(HotLoop, "%s makes one call too often: %s", o.instances[caller.Object], text(call))
	}
}

// Wrote implements kube.Witness.
func (o *Oracle) Wrote(key kube.Key) {
	if o.rates.add(key.String()) > writesPerMinute {
		o.report(HotLoop, "%s is written too often", key)
	}
}
