package plan

import (
	"context"
	"slices"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/safedelete/safedelete/finalize/internal/blocker"
)

// pollDeleting calls Observe alone, for the resources that the last run found on
// their way out. It blocks if they all still are. Any other answer is thrown
// away, since the earlier steps have not filled in the scope that Observe may need.
func (r *runner) pollDeleting(ctx context.Context, steps []Step) blocker.List {
	polled := stepsWithIDs(ctx, steps, r.memory.deleting)
	if len(polled) != len(r.memory.deleting) {
		return nil
	}
	var blockers blocker.List
	for _, s := range polled {
		if s.Observe == nil || r.standingCause(ctx, s) != "" || !r.isStillDeleting(ctx, s) {
			return nil
		}
		blockers = append(blockers, r.blockedBy(s, errDeleting)...)
	}
	return blockers
}

func stepsWithIDs(ctx context.Context, steps []Step, ids []stepID) []Step {
	if len(ids) == 0 {
		return nil
	}
	var found []Step
	for _, s := range Flatten(steps) {
		found = append(found, slices.DeleteFunc(s.parts(ctx), func(part Step) bool { return !slices.Contains(ids, idOf(part)) })...)
	}
	return found
}

func (r *runner) isStillDeleting(ctx context.Context, s Step) bool {
	quiet := log.IntoContext(ctx, logr.Discard()) // A panic here is no fault of the author's.
	ended := r.opts.Host.StepStarted(ctx, s.Name)
	defer ended()
	presence, err := CallValue(quiet, r.opts.Timeout, s.Observe)
	return err == nil && presence == Deleting
}
