package provider

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/safedelete/safedelete/finalize"
	"github.com/safedelete/safedelete/retry"
	"github.com/safedelete/safedelete/test/sim/internal/cloud"
	"github.com/safedelete/safedelete/test/sim/internal/kube"
	"github.com/safedelete/safedelete/test/sim/internal/trait"
)

// plan gives a machine's removals to the library.
func (r *reconciler) plan(ctx context.Context, m *kube.Machine) ([]finalize.Step, error) {
	r.planned.Store(m.UID, time.Now())
	if r.uses(trait.DeclaredSteps) {
		return r.declaredSteps(), nil
	}
	all, err := r.removalsOf(ctx, m)
	if err != nil {
		return nil, err
	}
	var steps []finalize.Step
	if all.prepare != nil {
		steps = append(steps, finalize.Func("describe", all.prepare))
	}
	if r.uses(trait.Drain) {
		steps = append(steps, drain(all.server))
	}
	server, volumes := []finalize.Step{r.step(all.server)}, r.volumeSteps(all.volumes)
	if r.uses(trait.Independent) {
		steps = append(steps, finalize.Independent(server, volumes))
	} else {
		steps = slices.Concat(steps, server, volumes)
	}
	return append(steps, r.step(all.vpc)), nil
}

func (r *reconciler) declaredSteps() []finalize.Step {
	server, volumes, vpc := r.declared[cloud.Server].Step(), r.declared[cloud.Volume].Step(), r.declared[cloud.VPC].Step()
	volumes.BestEffort = r.uses(trait.BestEffort)
	if r.uses(trait.Independent) {
		return []finalize.Step{finalize.Independent([]finalize.Step{server}, []finalize.Step{volumes}), vpc}
	}
	return []finalize.Step{server, volumes, vpc}
}

func (r *reconciler) step(removal removal) finalize.Step {
	step := finalize.Step{Name: removal.name, Delete: r.deleter(removal), Immediate: r.stage.Has(trait.Immediate)}
	if !r.uses(trait.NoObserve) {
		step.Observe = removal.observe
	}
	return step
}

func (r *reconciler) deleter(removal removal) func(context.Context) error {
	return func(ctx context.Context) error {
		err := removal.delete(ctx, time.Now())
		if !r.uses(trait.Immediate) || err != nil && !isGone(err) {
			return err
		}
		presence, err := removal.observe(ctx)
		if err == nil && presence != finalize.Absent {
			return retry.Wait(0, "it is going")
		}
		return err
	}
}

func (r *reconciler) volumeSteps(volumes []removal) []finalize.Step {
	var steps []finalize.Step
	// A step gives up on a declared resource only if it has that one's name.
	if r.uses(trait.IDLists) || r.stage.Has(trait.BestEffort) && !r.createsByHand() {
		steps = append(steps, r.each(volumes))
	} else {
		for _, volume := range volumes {
			steps = append(steps, r.step(volume))
		}
	}
	for i := range steps {
		steps[i].BestEffort = r.uses(trait.BestEffort)
	}
	return steps
}

func (r *reconciler) each(volumes []removal) finalize.Step {
	var ids []string
	for _, volume := range volumes {
		ids = append(ids, volume.id)
	}
	deleteOne := func(ctx context.Context, id string) error { return r.deleter(volumes[slices.Index(ids, id)])(ctx) }
	observeOne := func(ctx context.Context, id string) (finalize.Presence, error) {
		return volumes[slices.Index(ids, id)].observe(ctx)
	}
	if !r.stage.Has(trait.NoObserve) {
		return finalize.EachObserved(volumesStep, ids, deleteOne, observeOne)
	}
	step := finalize.Each(volumesStep, ids, deleteOne)
	step.Immediate = r.stage.Has(trait.Immediate)
	return step
}

// drain needs the server, which the next step deletes.
func drain(server removal) finalize.Step {
	return finalize.Step{Name: "drain", Once: true, Deadline: 2 * time.Minute, Immediate: true, Delete: func(ctx context.Context) error {
		presence, err := server.observe(ctx)
		if err == nil && presence != finalize.Present {
			return errors.New("the server does not answer")
		}
		return err
	}}
}
