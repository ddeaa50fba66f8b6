package engine

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// acquired has a function for each dependency that cannot be released until that is called.
type acquired []func()

func (a *acquired) done() {
	for _, doneWithOne := range *a {
		doneWithOne()
	}
}

// AcquireHolds makes sure that each of user's dependencies is held, at least until done is called.
func (e *Engine) AcquireHolds(ctx context.Context, user client.Object) (done func(), _ error) {
	var all acquired
	for _, h := range e.Holds {
		doneWithOne, err := h.Acquire(ctx, user)
		if err != nil {
			return all.done, err
		}
		all = append(all, doneWithOne)
	}
	return all.done, nil
}

// findNewDependencies returns, by the finalizer of their Hold, those that are looked up and that the record
// does not have yet. It holds them first, since recording one lets go of the one before.
func (e *Engine) findNewDependencies(ctx context.Context, user client.Object, record Record) (found map[string]string, done func(), _ error) {
	if len(e.Holds) == 0 {
		return nil, func() {}, nil
	}
	var all acquired
	for _, h := range e.Holds {
		finalizer, name, err := h.LookUp(ctx, user)
		if err != nil {
			return nil, all.done, err
		}
		// A dependency that is no longer found stays, since the cleanup may need it.
		if recorded, isKnown := record.Own.Found[finalizer]; finalizer == "" || isKnown && (name == recorded || name == "") {
			continue
		}
		doneWithOne, err := h.AcquireFound(ctx, user, name)
		if err != nil {
			return nil, all.done, err
		}
		all = append(all, doneWithOne)
		if found == nil {
			found = map[string]string{}
		}
		found[finalizer] = name
	}
	return found, all.done, nil
}
