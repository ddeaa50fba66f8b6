package deletetest

import (
	"strconv"

	"golang.org/x/time/rate"
)

// callsPerSecond is the quota of a cloud that throttles, and also its burst.
const callsPerSecond = 10

func (r *run) startThrottling() {
	r.addToTimeline("the cloud starts to allow only %d calls a second", callsPerSecond)
	r.actors.quota = rate.NewLimiter(callsPerSecond, callsPerSecond)
}

// isOverQuota counts a call against the quota, if there is one.
func (r *run) isOverQuota() bool {
	return r.actors.quota != nil && !r.actors.quota.AllowN(r.clock.Now(), 1)
}

func (r *run) vanish(place string) {
	resource := r.resourceAt(place)
	r.actors.spared = nil
	r.addToTimeline("%q vanishes from the cloud", resource)
	r.system.vanish(resource)
}

// resourceAt returns an entry of the sorted inventory, counted from 1, or "".
// A Replay cannot name the entry itself, which may have a random ID.
func (r *run) resourceAt(place string) string {
	resources := r.cloudResources()
	n, _ := strconv.Atoi(place)
	if n < 1 || n > len(resources) {
		return ""
	}
	return resources[n-1]
}
