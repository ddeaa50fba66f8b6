package deletetest

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/safedelete/safedelete/internal/object"
)

const heartbeatCondition = "AnotherWritersHeartbeat"

func (r *run) startChurning() {
	r.actors.churning = true
	r.addToTimeline("another writer starts to change a condition during each pass")
}

func (r *run) objectsToChurn() []client.Object {
	return slices.DeleteFunc(r.existingObjects(), func(obj client.Object) bool {
		kind := r.setup.kindOf(obj)
		return !r.setup.withConditions.Has(kind) || !r.process.reconciles(kind)
	})
}

// churn is called at the first cloud call of a pass, which is where a pass spends its time.
func (r *run) churn() {
	const maxWhileNoTimePasses = 10 // Or the writer would be to blame for a loop.
	if !r.actors.churning || r.heartbeatsNow == maxWhileNoTimePasses {
		return
	}
	r.heartbeatsNow++
	r.actors.heartbeats++
	r.addToTimeline("  (the other writer changes the status)")
	for _, obj := range r.objectsToChurn() {
		id := r.setup.identify(obj)
		patch, err := heartbeatPatch(obj, r.actors.heartbeats, r.clock.start)
		if err == nil {
			err = r.backend.Status().Patch(r.ctx, r.setup.emptyObject(id), patch)
		}
		r.recordError(client.IgnoreNotFound(err))
		if before, after := r.recordChange(id); before != after {
			r.history.markLastAsHeartbeat()
		}
	}
}

// heartbeatPatch suits both metav1.Condition and Cluster API's legacy conditions.
func heartbeatPatch(obj client.Object, beat int, since time.Time) (client.Patch, error) {
	conditions, err := conditionsOf(obj)
	if err != nil {
		return nil, err
	}
	conditions = append(slices.DeleteFunc(conditions, isHeartbeat), map[string]any{
		"type": heartbeatCondition, "status": "True", "reason": "Heartbeat",
		"message": strconv.Itoa(beat), "lastTransitionTime": since.UTC().Format(time.RFC3339),
	})
	list, err := json.Marshal(conditions)
	return mergePatch(`{"status":{"conditions":` + string(list) + `}}`), err
}

func isHeartbeat(condition any) bool { return conditionField(condition, "type") == heartbeatCondition }

// keepsConditions reports whether obj's Go type has status.conditions.
func keepsConditions(obj client.Object) bool {
	probe := object.Blank(obj)
	content := `{"kind":"Probe","status":{"conditions":[{"type":"` + heartbeatCondition + `"}]}}`
	if json.Unmarshal([]byte(content), probe) != nil {
		return false
	}
	conditions, _ := conditionsOf(probe)
	return slices.ContainsFunc(conditions, isHeartbeat)
}
